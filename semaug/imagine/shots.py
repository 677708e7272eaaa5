"""A few frames of one camera, and the colours by which the gate knows things in them."""

from collections.abc import Callable
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from semaug.masks.motion import is_fixed
from semaug.video import ArrayVideo, Mask, Pixels, Video, read_apart, spread

FRAMES = 32
HUES, GREYS = 36, 5
# Saturations, in levels of 255, that part pale from strong and strong from vivid.
VIVID = (130, 190)
COLOURS = 3 * HUES + GREYS

Counts = NDArray[np.int64]


class Shots:
    """Frames spread over a video, and thinned, so that neither its length nor its size costs much.

    Attributes:
        frames: (T, H, W, 3), with this class's own T, H and W.
    """

    def __init__(self, video: Video, longest_side: int) -> None:
        self._steps = spread(video.shape[0], FRAMES)
        self._stride = -(-max(video.shape[1:3]) // longest_side)
        frames = read_apart(video, self._steps)
        self.frames: Pixels = frames[:, :: self._stride, :: self._stride].copy()

    def masks(self, at: Callable[[int], Mask]) -> Mask:
        """(T, H, W), from the mask of a step."""
        return np.stack([at(step)[:: self._stride, :: self._stride] for step in self._steps])

    @cached_property
    def fixed(self) -> bool:
        return is_fixed(ArrayVideo(self.frames))

    @cached_property
    def colours(self) -> Pixels:
        """(T, H, W): a number below COLOURS for a grey, or for a hue and its strength.

        Shading changes a thing's brightness far more than it does these.
        """
        rows = self.frames.reshape(-1, *self.frames.shape[2:])
        hue, saturation, value = cv2.split(cv2.cvtColor(rows, cv2.COLOR_RGB2HSV))
        grey = (saturation < 60) | (cv2.multiply(saturation, value, scale=1 / 255) < 25)
        # Pure red lies in the middle of a hue, and not where the circle closes.
        hues = ((np.arange(256) * HUES / 180).round() % HUES).astype(np.uint8)
        strengths = (HUES * np.digitize(range(256), VIVID)).astype(np.uint8)
        coloured = cv2.LUT(hue, hues) + cv2.LUT(saturation, strengths)
        numbers = np.where(grey, COLOURS - GREYS + value // (256 // GREYS + 1), coloured)
        return numbers.reshape(self.frames.shape[:3])

    def count(self, where: Mask) -> Counts:
        """Pixels of each colour in each frame (T, COLOURS)."""
        pairs = zip(self.colours, where, strict=True)
        return np.stack([np.bincount(one[mask], minlength=COLOURS) for one, mask in pairs])


def areas(masks: Mask) -> Counts:
    return np.array([np.count_nonzero(mask) for mask in masks])


def apart(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The largest difference in any channel between colours (..., 3), in levels of 255."""
    gaps = np.maximum(one, other) - np.minimum(one, other)
    return np.maximum(np.maximum(gaps[..., 0], gaps[..., 1]), gaps[..., 2])


def solid(masks: Mask) -> Mask:
    """Without specks and thin rims, which blur and compression leave along every outline."""
    return _each(masks, cv2.MORPH_OPEN)


def grown(masks: Mask) -> Mask:
    return _each(masks, cv2.MORPH_DILATE)


def _each(masks: Mask, operation: int) -> Mask:
    kernel = np.ones((3, 3), np.uint8)
    return np.stack([cv2.morphologyEx(one.view(np.uint8), operation, kernel) for one in masks]) > 0
