"""CLIP and SigLIP, whose two encoders are aligned before any training here."""

import string
from abc import ABC, abstractmethod
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from einops import rearrange
from sentencepiece import SentencePieceProcessor
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import (
    CLIPConfig,
    CLIPModel,
    CLIPTokenizer,
    SiglipConfig,
    SiglipModel,
    SiglipTokenizer,
)
from transformers.initialization import no_init_weights
from transformers.utils.constants import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from semaug.models.success.frozen import FEATURES
from semaug.store.keys import key_of
from semaug.store.pretrained import Pretrained

# A checkpoint may set only these keys of a tower's config, since others can name code to download.
SIZES = {
    *("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads"),
    *("hidden_act", "layer_norm_eps", "image_size", "patch_size", "vocab_size"),
    *("max_position_embeddings", "bos_token_id", "eos_token_id", "pad_token_id"),
}


class ContrastiveEncoders(nn.Module, ABC):
    """An image encoder and a text encoder. Each is a transformer with a head.

    With `trained_layers` in the settings, only the heads and so many of the image encoder's last
    layers are trained, and what the rest makes of a frame or a text is worked out only once.

    Attributes:
        usual_cosine: About where the pretrained model's matches begin.
    """

    architecture: ClassVar[Any]
    usual_cosine: ClassVar[float]

    def __init__(self, settings: Mapping[str, Any]) -> None:
        super().__init__()
        text, vision = (sizes(settings[tower]) for tower in ("text", "vision"))
        # Weights are always loaded next, and drawing random ones would take seconds.
        with no_init_weights():
            self.clip = self.architecture(self._config(text, vision, settings["width"]))
        self.image_size = settings.get("image_size", vision["image_size"])
        self._trained_layers = trained = settings.get("trained_layers")
        layers = self.clip.vision_model.encoder.layers
        self._first_trained = 0 if trained is None else len(layers) - trained
        self._frozen_key = key_of(settings.get("weights"), self._first_trained)
        # The detector has an offset and a scale of its own.
        self.clip.requires_grad_(False)
        towers = [self.clip.vision_model, self.clip.text_model]
        for part in [
            *self._heads(),
            *(towers if trained is None else layers[self._first_trained :]),
        ]:
            part.requires_grad_(True)

    def forward(self, frames: Tensor, texts: Sequence[str]) -> tuple[Tensor, Tensor]:
        """(B, D) for uint8 frames (B, H, W, 3), and (N, D) for the texts."""
        if self._trained_layers is None:
            patches, words = self._patches(frames), self._words(texts)
        else:
            model = self._frozen_key, torch.is_autocast_enabled(frames.device.type)
            keys = [key_of(model, frame) for frame in frames.cpu().numpy()]
            patches = FEATURES.get(keys, lambda new: self._lower_layers(frames[new]))
            keys = [key_of(model, text) for text in texts]
            words = FEATURES.get(keys, lambda new: self._words([texts[n] for n in new]))
        patches = patches.to(frames.device)
        for layer in self.clip.vision_model.encoder.layers[self._first_trained :]:
            patches = layer(patches, None)
        seen, read = self._pooled(patches), self._heads()[-1](words.to(frames.device))
        return F.normalize(seen, dim=-1), F.normalize(read, dim=-1)

    def _lower_layers(self, frames: Tensor) -> Tensor:
        patches = self._patches(frames)
        for layer in self.clip.vision_model.encoder.layers[: self._first_trained]:
            patches = layer(patches, None)
        return patches

    def _embedded(self, frames: Tensor, mean: Sequence[float], spread: Sequence[float]) -> Tensor:
        pixels = normalised(frames, mean, spread)
        return self.clip.vision_model.embeddings(pixels, interpolate_pos_encoding=True)

    @staticmethod
    @abstractmethod
    def own_settings(source: Pretrained, config: Any) -> dict[str, Any]:
        """The embeddings' width and the tokenizer, as plain values."""

    @abstractmethod
    def _config(self, text: dict[str, Any], vision: dict[str, Any], width: int) -> Any: ...

    @abstractmethod
    def _heads(self) -> list[nn.Module]:
        """What follows the transformers. The last is the text's."""

    @abstractmethod
    def _patches(self, frames: Tensor) -> Tensor:
        """The first layer's input (B, patches, D)."""

    @abstractmethod
    def _pooled(self, patches: Tensor) -> Tensor:
        """The embeddings (B, D), from the last layer's output."""

    @abstractmethod
    def _words(self, texts: Sequence[str]) -> Tensor:
        """The input (N, D) of the text's head."""


class ClipEncoders(ContrastiveEncoders):
    architecture, usual_cosine = CLIPModel, 0.25

    def __init__(self, settings: Mapping[str, Any]) -> None:
        super().__init__(settings)
        self.tokenizer = Tokenizer.from_str(settings["tokenizer"])
        self.tokenizer.enable_truncation(settings["text"]["max_position_embeddings"])
        self.tokenizer.enable_padding(pad_id=settings["pad"])

    @staticmethod
    def own_settings(source: Pretrained, config: Any) -> dict[str, Any]:
        tokenizer = source.load(CLIPTokenizer)
        packed = tokenizer.backend_tokenizer.to_str()
        return {"width": config.projection_dim, "tokenizer": packed, "pad": tokenizer.pad_token_id}

    def _config(self, text: dict[str, Any], vision: dict[str, Any], width: int) -> Any:
        return CLIPConfig(text_config=text, vision_config=vision, projection_dim=width)

    def _heads(self) -> list[nn.Module]:
        clip = self.clip
        return [clip.vision_model.post_layernorm, clip.visual_projection, clip.text_projection]

    def _patches(self, frames: Tensor) -> Tensor:
        embedded = self._embedded(frames, OPENAI_CLIP_MEAN, OPENAI_CLIP_STD)
        return self.clip.vision_model.pre_layrnorm(embedded)

    def _pooled(self, patches: Tensor) -> Tensor:
        return self.clip.visual_projection(self.clip.vision_model.post_layernorm(patches[:, 0]))

    def _words(self, texts: Sequence[str]) -> Tensor:
        encoded = [(one.ids, one.attention_mask) for one in self.tokenizer.encode_batch([*texts])]
        ids, mask = torch.tensor(encoded, device=self.clip.device).unbind(1)
        return self.clip.text_model(ids, mask).pooler_output


class SiglipEncoders(ContrastiveEncoders):
    architecture, usual_cosine = SiglipModel, 0.1

    def __init__(self, settings: Mapping[str, Any]) -> None:
        super().__init__(settings)
        self.tokenizer = SentencePieceProcessor(model_proto=b64decode(settings["tokenizer"]))
        self._length, self._pad = settings["text"]["max_position_embeddings"], settings["pad"]

    @staticmethod
    def own_settings(source: Pretrained, config: Any) -> dict[str, Any]:
        tokenizer = source.load(SiglipTokenizer)
        packed = b64encode(Path(tokenizer.vocab_file).read_bytes()).decode()
        width = config.text_config.projection_size
        return {
            "kind": "siglip",
            "width": width,
            "tokenizer": packed,
            "pad": tokenizer.pad_token_id,
        }

    def _config(self, text: dict[str, Any], vision: dict[str, Any], width: int) -> Any:
        # It uses no token's id, and its config's defaults for them draw a warning.
        text |= {"projection_size": width, "bos_token_id": None, "eos_token_id": None}
        return SiglipConfig(text_config=text, vision_config=vision)

    def _heads(self) -> list[nn.Module]:
        vision = self.clip.vision_model
        return [vision.post_layernorm, vision.head, self.clip.text_model.head]

    def _patches(self, frames: Tensor) -> Tensor:
        return self._embedded(frames, [0.5] * 3, [0.5] * 3)

    def _pooled(self, patches: Tensor) -> Tensor:
        return self.clip.vision_model.head(self.clip.vision_model.post_layernorm(patches))

    def _words(self, texts: Sequence[str]) -> Tensor:
        ids = torch.tensor([*map(self._tokens, texts)], device=self.clip.device)
        return self.clip.text_model(ids).last_hidden_state[:, -1]

    def _tokens(self, text: str) -> list[int]:
        """As in its pretraining: lower case, no punctuation, and always padded to full length."""
        bare = " ".join(text.lower().translate(str.maketrans("", "", string.punctuation)).split())
        ids = [*self.tokenizer.encode(bare)[: self._length - 1], self.tokenizer.eos_id()]
        return ids + [self._pad] * (self._length - len(ids))


# By the `model_type` of a pretrained model's config.
CONTRASTIVE: dict[str, type[ContrastiveEncoders]] = {"clip": ClipEncoders, "siglip": SiglipEncoders}


def sizes(config: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in config.items() if name in SIZES}


def normalised(frames: Tensor, mean: Sequence[float], deviation: Sequence[float]) -> Tensor:
    centre, scale = torch.tensor([mean, deviation], device=frames.device)
    return rearrange((frames / 255 - centre) / scale, "b h w c -> b c h w")
