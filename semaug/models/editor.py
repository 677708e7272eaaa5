"""Training of the small editor."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from semaug.editors import small_network
from semaug.editors.loop import inpainting_channels
from semaug.language.encoder import MINILM, sentence_encoder
from semaug.models.base import Model, Optimiser


class EditorTraining(Model):
    """Denoising, with the inputs that the denoising loop will give the UNet."""

    kind = "editor"

    def __init__(
        self,
        widths: Sequence[int] = (48, 96),
        text_encoder: str = MINILM,
        optimiser: Optimiser | None = None,
    ) -> None:
        super().__init__({"widths": list(widths), "text_encoder": text_encoder}, optimiser)
        self.text = sentence_encoder(text_encoder)
        self.unet = small_network.build_unet(list(widths), self.text.width)
        self.unet.to(memory_format=torch.channels_last)
        self.scheduler = small_network.build_scheduler()

    def training_step(self, batch: dict[str, Any], batch_idx: int) -> Tensor:
        source, mask, space = batch["source"], batch["mask"], small_network.Patches()
        clean = space.encode(batch["target"])
        noise = torch.randn_like(clean)
        # Colour and pattern are settled in the noisiest steps, so those are drawn most often.
        level = torch.rand(len(clean), device=self.device).sqrt()
        time = (level * 1.05 * len(self.scheduler)).long().clamp(max=len(self.scheduler) - 1)
        inputs = [
            self.scheduler.add_noise(clean, noise, time),
            inpainting_channels(space, source, mask),
            small_network.hints(source, mask),
        ]
        text = self.text.tokens(batch["caption"], small_network.TOKENS).to(self.device)
        predicted = self.unet(torch.cat(inputs, dim=1), time, text).sample
        error = F.mse_loss(
            predicted.float(), self.scheduler.get_velocity(clean, noise, time), reduction="none"
        )
        # Only the inside of the mask is ever used; the outside just has to stay sane.
        weight = space.encode((mask + 0.1).expand_as(source))
        loss = ((error * weight).sum((1, 2, 3)) / weight.sum((1, 2, 3))).mean()
        self.log("train/loss", loss, prog_bar=True)
        return loss

    def export(self, path: Path) -> None:
        """Writes the file that `editor.weights` takes."""
        settings = {**self.settings, "text_width": self.text.width}
        small_network.save_weights(self.unet, settings, path)
