"""CLIP, fine-tuned to say whether a frame shows an instruction carried out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
import torch.nn.functional as F
from einops import rearrange, reduce
from tokenizers import Tokenizer
from torch import Tensor, nn
from torchmetrics.classification import BinaryAUROC, MulticlassAccuracy
from transformers import CLIPConfig, CLIPModel, CLIPTokenizer
from transformers.utils.constants import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from semaug.episode import Episode
from semaug.models.base import EpisodeModel, Optimiser
from semaug.spec import Spec
from semaug.store.pretrained import Pretrained
from semaug.windows import Ends

# Other keys of a config can name code to fetch, so a checkpoint supplies only these.
SIZES = {
    *("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads"),
    *("hidden_act", "layer_norm_eps", "image_size", "patch_size", "vocab_size"),
    *("max_position_embeddings", "bos_token_id", "eos_token_id", "pad_token_id"),
}
# Pretrained CLIP's cosines lie close around the first; the second spreads them out.
USUAL_COSINE, SHARPNESS = 0.25, 30.0
OTHER_INSTRUCTIONS = 64


class SuccessDetector(EpisodeModel):
    """An episode's last frames are positives for its own instruction, unless it is marked failed.

    Its early frames, and all its frames under another instruction, are negatives. Each pair is
    judged alone, since CLIP's own loss can't cope with a batch that repeats a caption.
    """

    kind = "success_detector"

    def __init__(self, settings: Mapping[str, Any], optimiser: Optimiser | None = None) -> None:
        super().__init__(settings, optimiser)
        self.spec = Spec(**settings["spec"])
        text, vision = (
            {name: value for name, value in settings[tower].items() if name in SIZES}
            for tower in ("text", "vision")
        )
        config = CLIPConfig(
            text_config=text, vision_config=vision, projection_dim=settings["width"]
        )
        self.clip = CLIPModel(config)
        self.clip.logit_scale.requires_grad_(False)
        self.offset = nn.Parameter(torch.tensor(USUAL_COSINE))
        self.window = Ends(vision["image_size"])
        self.tokenizer = Tokenizer.from_str(settings["tokenizer"])
        self.tokenizer.enable_truncation(text["max_position_embeddings"])
        self.tokenizer.enable_padding(pad_id=settings["pad"])
        self.val_accuracy = MulticlassAccuracy(2, average="macro")
        self.val_auroc = BinaryAUROC()

    @classmethod
    def for_episodes(
        cls,
        episodes: Sequence[Episode],
        clip: str = "openai/clip-vit-base-patch32",
        optimiser: Optimiser | None = None,
        imagined_instructions: Sequence[str] = (),
    ) -> "SuccessDetector":
        """
        Args:
            clip: The model to start from, by Hugging Face id or folder.
            imagined_instructions: Those that training will add to the episodes' own.
        """
        source = Pretrained(clip, "Set model.clip to another CLIP's id or to a folder.")
        start, tokenizer = source.load(CLIPModel), source.load(CLIPTokenizer)
        towers = {"text": start.config.text_config, "vision": start.config.vision_config}
        instructions = list(
            dict.fromkeys([*(one.instruction for one in episodes), *imagined_instructions])
        )
        settings = {
            **{
                tower: {name: value for name, value in config.to_dict().items() if name in SIZES}
                for tower, config in towers.items()
            },
            "width": start.config.projection_dim,
            "tokenizer": tokenizer.backend_tokenizer.to_str(),
            "pad": tokenizer.pad_token_id,
            "spec": replace(Spec.of(episodes[0]), state_names=()).to_dict(),
            "instructions": instructions[:OTHER_INSTRUCTIONS],
            # Many datasets have a success column that nobody filled in.
            "labelled": any(episode.success for episode in episodes),
        }
        model = cls(settings, optimiser)
        model.clip.load_state_dict(start.state_dict())
        return model

    def forward(self, frames: Tensor, texts: Sequence[str]) -> Tensor:
        """Logits (B, T, texts) for frames (B, T, K, H, W, 3), as the mean over the cameras."""
        mean, deviation = torch.tensor([OPENAI_CLIP_MEAN, OPENAI_CLIP_STD], device=self.device)
        pixels = rearrange((frames / 255 - mean) / deviation, "b t k h w c -> (b t k) c h w")
        encoded = self.tokenizer.encode_batch(list(texts))
        ids, mask = torch.tensor([(one.ids, one.attention_mask) for one in encoded]).unbind(1)
        output = self.clip(ids.to(self.device), pixels, mask.to(self.device))
        batch, length = frames.shape[:2]
        cosines = output.image_embeds @ output.text_embeds.T
        cosines = reduce(cosines, "(b t k) n -> b t n", "mean", b=batch, t=length)
        return SHARPNESS * (cosines.float() - self.offset)

    def training_step(self, batch: dict[str, Any], batch_idx: int) -> Tensor:
        texts = list(dict.fromkeys(batch["instruction"]))
        labels, _ = self._labels(batch, texts)
        losses = F.binary_cross_entropy_with_logits(
            self(batch["frames"], texts), labels.float(), reduction="none"
        )
        # Negatives outnumber positives by as much as there are instructions.
        means = [(losses * kind).sum() / kind.sum().clamp(min=1) for kind in (labels, ~labels)]
        loss = torch.stack(means).mean()
        self.log("train/loss", loss, prog_bar=True)
        return loss

    def validation_step(self, batch: dict[str, Any], batch_idx: int) -> None:
        chances, labels = self.judge(batch)
        self.val_accuracy.update((chances > 0.5).long(), labels)
        self.val_auroc.update(chances, labels)
        self.log("val/balanced_accuracy", self.val_accuracy, prog_bar=True)
        self.log("val/auroc", self.val_auroc)

    def judge(self, batch: Mapping[str, Any]) -> tuple[Tensor, Tensor]:
        """Chances of success and true labels (N,), for each frame under each instruction."""
        # The same other instructions for every sample, so that the batch size changes no score.
        others = self.settings["instructions"]
        texts = list(dict.fromkeys([*others, *batch["instruction"]]))
        labels, own = self._labels(batch, texts)
        is_other = torch.arange(len(texts), device=self.device) < len(others)
        counted = (own | is_other).expand_as(labels)
        return self(batch["frames"], texts).sigmoid()[counted], labels[counted].long()

    def _labels(self, batch: Mapping[str, Any], texts: Sequence[str]) -> tuple[Tensor, Tensor]:
        """Whether each frame shows each text done (B, 2, texts), and is its own (B, 1, texts)."""
        own = [[[text == instruction for text in texts]] for instruction in batch["instruction"]]
        is_own = torch.tensor(own, device=self.device)
        done = ~(batch["failed"] & self.settings["labelled"])
        return is_own & torch.stack([torch.zeros_like(done), done], dim=1)[..., None], is_own
