"""Crops and colour jitter, which treat real and imagined samples alike."""

from dataclasses import dataclass

import cv2
import numpy as np

from semaug.errors import SemaugError
from semaug.video import Pixels

GREY = np.array([0.299, 0.587, 0.114])


@dataclass(frozen=True)
class Jitter:
    """Hue is left alone, because instructions name colours.

    Attributes:
        crop: The largest shift, as a share of the side.
        colour: The largest change of brightness, contrast and saturation, as a share.
    """

    crop: float = 0.05
    colour: float = 0.15

    def __post_init__(self) -> None:
        if not (0 <= self.crop < 0.5 and 0 <= self.colour < 1):
            raise SemaugError("data.jitter needs a crop from 0 to 0.5 and a colour from 0 to 1.")

    def __call__(self, frames: Pixels, rng: np.random.Generator) -> Pixels:
        """One draw for all of a camera's frames (T, H, W, 3), or it would look like motion."""
        length, height, width, _ = frames.shape
        y, x = (
            np.clip(np.arange(side) + round(side * rng.uniform(-self.crop, self.crop)), 0, side - 1)
            for side in (height, width)
        )
        if self.crop:
            frames = frames.take(y, axis=1).take(x, axis=2)
        brightness, contrast, saturation = rng.uniform(1 - self.colour, 1 + self.colour, 3)
        mixing = contrast * (saturation * np.eye(3) + (1 - saturation) * GREY)
        affine = brightness * np.column_stack([mixing, np.full(3, 128 * (1 - contrast))])
        return cv2.transform(frames.reshape(length * height, width, 3), affine).reshape(
            frames.shape
        )
