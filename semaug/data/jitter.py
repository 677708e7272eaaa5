"""Crops and colour jitter, which treat real and imagined samples alike."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from semaug.utils.validation import ShareBelowOne, check_value
from semaug.video import Pixels

GREY = np.array([0.299, 0.587, 0.114])


@dataclass(frozen=True)
class Jitter:
    """Random shifts and colour changes. Hue is left alone, because instructions name colours.

    Attributes:
        crop: The largest shift, as a share of the side.
        colour: The largest change of brightness, contrast and saturation, as a share.
    """

    crop: float = 0.05
    colour: float = 0.15

    def __post_init__(self) -> None:
        check_value("data.jitter.crop", self.crop, Annotated[float, Field(ge=0, lt=0.5)])
        check_value("data.jitter.colour", self.colour, ShareBelowOne)

    def __call__(self, frames: Pixels, rng: np.random.Generator) -> Pixels:
        """Changes all of a camera's frames (T, H, W, 3) alike, or it would look like motion."""
        length, height, width, _ = frames.shape
        for axis, side in ((1, height), (2, width)):
            if shift := round(side * rng.uniform(-self.crop, self.crop)):
                frames = frames.take(np.arange(shift, side + shift), axis, mode="clip")
        brightness, contrast, saturation = rng.uniform(1 - self.colour, 1 + self.colour, 3)
        if not self.colour:
            return frames
        mixing = contrast * (saturation * np.eye(3) + (1 - saturation) * GREY)
        affine = brightness * np.column_stack([mixing, np.full(3, 128 * (1 - contrast))])
        stacked = frames.reshape(length * height, width, 3)
        return cv2.transform(stacked, affine).reshape(frames.shape)

    def changes(self) -> list[str]:
        """What it does to a sample, in words for a report."""
        amounts = {"crops": self.crop, "colour changes": self.colour}
        return [f"{what} of up to {100 * most:g}%" for what, most in amounts.items() if most]

    def contents(self) -> Iterator[tuple[str, str]]:
        """A name and a hash for any files that it reads, which a resumed run must have too."""
        return iter(())
