"""What the small editor learns from: an endless supply of drawn stills, and no episode."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from einops import rearrange
from lightning import LightningDataModule
from torch.utils.data import DataLoader, Dataset

from semaug.data.resume import BatchNumbers
from semaug.data.solids import recolouring
from semaug.data.swatches import swatch
from semaug.editors.small_network import SIZES
from semaug.video import Floats, Mask


class Stills(Dataset[dict[str, Any]]):
    """Whole batches, each a pure function of the seed, its number and the rank."""

    def __init__(self, batch_size: int, seed: int, rank: int = 0) -> None:
        self.batch_size, self.seed, self.rank = batch_size, seed, rank

    def __getitem__(self, number: int) -> dict[str, Any]:
        rng = np.random.default_rng([self.seed, number, self.rank])
        before, after, masks, captions = zip(*self._draw(number, rng), strict=True)
        source, target = (
            rearrange(torch.from_numpy(np.stack(images)), "b h w c -> b c h w") * 2 - 1
            for images in (before, after)
        )
        mask = torch.from_numpy(np.stack(masks))[:, None].float()
        return {"source": source, "target": target, "mask": mask, "caption": list(captions)}

    def _draw(
        self, number: int, rng: np.random.Generator
    ) -> Iterator[tuple[Floats, Floats, Mask, str]]:
        size = SIZES[number % len(SIZES)]
        # Swatches are only ever painted at the largest size.
        swatches = 3 * self.batch_size // 4 if size == SIZES[-1] else 0
        for _ in range(swatches):
            image, caption = swatch(size, rng)
            yield np.zeros_like(image), image, np.ones((size, size), bool), caption
        for _ in range(self.batch_size - swatches):
            yield recolouring(size, rng)


class StillsDataModule(LightningDataModule):
    def __init__(self, batch_size: int = 32, seed: int = 0, workers: int = 0) -> None:
        super().__init__()
        self.batch_size, self.seed, self.workers = batch_size, seed, workers

    def train_dataloader(self) -> DataLoader[dict[str, Any]]:
        assert self.trainer is not None
        return DataLoader(
            Stills(self.batch_size, self.seed, self.trainer.global_rank),
            batch_size=None,
            sampler=BatchNumbers(self.trainer),
            num_workers=self.workers,
        )
