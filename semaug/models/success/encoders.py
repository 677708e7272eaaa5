"""The detector's encoders, which give pictures and texts as unit vectors of one space."""

import gc
from collections.abc import Mapping, Sequence
from typing import Any

import timm
import torch.nn.functional as F
from pydantic import NonNegativeInt, PositiveInt
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn
from transformers import AutoConfig

from semaug.errors import SemaugError
from semaug.language.encoder import SentenceEncoder, sentence_encoder
from semaug.models.success.contrastive import CONTRASTIVE, ContrastiveEncoders, normalised, sizes
from semaug.store.pretrained import Pretrained
from semaug.utils.validation import check_value

SMALL = "resnet18+minilm"
ADVICE = f"Set model.clip to the id or folder of a CLIP or a SigLIP, or to {SMALL}."


class SmallEncoders(nn.Module):
    """Three stages of an ImageNet ResNet-18, and a head on the frozen sentence encoder.

    Unlike CLIP's, its two halves start unaligned, so it knows only what it is trained on.
    """

    image_size, width, words = 96, 256, 32
    usual_cosine = 0.25

    def __init__(self, settings: Mapping[str, Any], pretrained: bool = False) -> None:
        super().__init__()
        stages = {"features_only": True, "out_indices": [3]}
        self.resnet = timm.create_model("resnet18.a1_in1k", pretrained, **stages)
        self.see = nn.Sequential(nn.LayerNorm(self.width), nn.Linear(self.width, self.width))
        self.text = SentenceEncoder.unpack(settings["text"])
        # It reads each word's vector, since their mean hardly tells "a on b" from "b on a".
        self.read = nn.Sequential(
            nn.Flatten(),
            nn.Linear(self.words * self.text.width, self.width),
            nn.GELU(),
            nn.Linear(self.width, self.width),
        )

    def forward(self, frames: Tensor, texts: Sequence[str]) -> tuple[Tensor, Tensor]:
        (features,) = self.resnet(normalised(frames, IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD))
        # The maximum, since what decides success is a small part of the picture.
        seen = self.see(features.amax((2, 3)))
        read = self.read(self.text.tokens(texts, self.words).to(frames.device))
        return F.normalize(seen, dim=-1), F.normalize(read, dim=-1)


def encoders_of(settings: Mapping[str, Any]) -> ContrastiveEncoders | SmallEncoders:
    """Builds encoders from a checkpoint's settings, for weights to be loaded into."""
    if settings["name"] == SMALL:
        return SmallEncoders(settings)
    return CONTRASTIVE[settings.get("kind", "clip")](settings)


def pretrained_encoders(
    name: str, image_size: int | None = None, trained_layers: int | None = None
) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """The settings for `encoders_of`, and the weights to start from."""
    check_value("model.image_size", image_size, PositiveInt | None)
    check_value("model.trained_layers", trained_layers, NonNegativeInt | None)
    source = Pretrained(name, ADVICE)
    if name == SMALL:
        if image_size or trained_layers is not None:
            raise SemaugError(f"With {SMALL}, set model.image_size and trained_layers to null.")
        with source.explained():
            small = {"name": name, "text": sentence_encoder().packed}
            return small, SmallEncoders(small, pretrained=True).state_dict()
    config = source.load(AutoConfig, trust_remote_code=False)
    if (kind := CONTRASTIVE.get(config.model_type)) is None:
        raise SemaugError(f"{name!r} is a model of the type {config.model_type!r}. {ADVICE}")
    text, vision = sizes(config.text_config.to_dict()), sizes(config.vision_config.to_dict())
    settings = {"name": name, "text": text, "vision": vision, **kind.own_settings(source, config)}
    if image_size:
        if image_size % (patch := vision["patch_size"]):
            raise SemaugError(f"Set model.image_size to a multiple of {patch}, a patch's side.")
        settings["image_size"] = image_size
    if trained_layers is not None:
        if trained_layers > (layers := vision["num_hidden_layers"]):
            raise SemaugError(f"Set model.trained_layers to at most {layers}, or to null for all.")
        settings |= {"trained_layers": trained_layers, "weights": source.fingerprint()}
    # A sweep's earlier detectors linger in reference cycles, at nearly a gigabyte each.
    gc.collect()
    return settings, source.load(kind.architecture).state_dict(prefix="clip.")
