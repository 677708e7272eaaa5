"""The editor that ships with semaug. It recolours objects and paints table surfaces."""

import logging
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from semaug.editors import small_network
from semaug.editors.base import Crops
from semaug.editors.loop import Denoiser, to_pixels, to_tensors
from semaug.editors.tiling import spread_swatch
from semaug.editors.vocabulary import unknown_words
from semaug.language.encoder import SentenceEncoder, sentence_encoder
from semaug.store.keys import file_key
from semaug.store.pretrained import best_device
from semaug.video import Floats, Mask, Pixels

log = logging.getLogger(__name__)


class SmallEditor:
    """
    Args:
        weights: A file from `experiment=editor`, or None for the shipped one.
        steps: Denoising steps.
    """

    follows_prompt = True

    def __init__(
        self,
        weights: str | None = None,
        steps: int = 2,
        shared_noise: bool = True,
        anchors: int = 1,
        batch_size: int = 64,
        device: str | None = None,
    ) -> None:
        self.weights = small_network.SHIPPED if weights is None else Path(weights).expanduser()
        self.steps, self.device = steps, device
        self.crops = Crops(small_network.SIZES, 0, True, shared_noise, anchors, batch_size)
        self._warned: set[str] = set()

    def describe(self) -> dict[str, Any]:
        self.load()
        weights = file_key(self.weights)
        return {"name": "small", "weights": weights, "steps": self.steps, **self.crops.describe()}

    def load(self) -> None:
        _ = self._models

    def inpaint(
        self, images: Pixels, masks: Mask, prompt: str, seeds: Sequence[int], anchors: int = 0
    ) -> Pixels:
        self._check(prompt, surface=False)
        return self._paint(images, masks, prompt, seeds, anchors)

    def insert(
        self, images: Pixels, holes: Mask, prompt: str, seeds: Sequence[int], anchors: int = 0
    ) -> tuple[Pixels, Floats]:
        return self.inpaint(images, holes, prompt, seeds, anchors), holes.astype(np.float32)

    def resurface(
        self,
        view: Pixels,
        mask: Mask,
        prompt: str,
        seed: int,
        like: tuple[Pixels, Mask] | None = None,
    ) -> Pixels:
        self._check(prompt, surface=True)
        return spread_swatch(self.swatch(prompt, seed), view, mask, seed)

    def swatch(self, prompt: str, seed: int) -> Pixels:
        """A square of the material, which repeats without a seam. A whole scene is beyond it."""
        blank = np.zeros((1, *[small_network.SIZES[-1]] * 2, 3), np.uint8)
        return self._paint(blank, np.ones(blank.shape[:3], bool), prompt, [seed], 0)[0]

    def _paint(
        self, images: Pixels, masks: Mask, prompt: str, seeds: Sequence[int], anchors: int
    ) -> Pixels:
        denoise, encoder = self._models
        source, holes = to_tensors(images, masks)
        text = encoder.tokens([prompt], small_network.TOKENS)
        hints = small_network.hints(source, holes)
        return to_pixels(denoise(source, holes, text, seeds, hints=hints, anchors=anchors))

    def _check(self, prompt: str, surface: bool) -> None:
        if prompt not in self._warned and (unknown := unknown_words(prompt, surface)):
            self._warned.add(prompt)
            log.warning(
                "editor=small doesn't know %s in %r, and may not paint that. It knows colours "
                "and, for surfaces, patterns (docs/editors.md). editor=sd15 takes any prompt.",
                ", ".join(map(repr, unknown)),
                prompt,
            )

    @cached_property
    def _models(self) -> tuple[Denoiser, SentenceEncoder]:
        unet, settings = small_network.load_weights(self.weights)
        scheduler = small_network.build_scheduler()
        denoise = Denoiser(
            unet.to(best_device(self.device)), small_network.Patches(), scheduler, self.steps
        )
        return denoise, sentence_encoder(settings["text_encoder"])
