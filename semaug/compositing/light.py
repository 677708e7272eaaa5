"""Draws a frame in another light.

A camera stores about the 2.2th root of the light that it gets, so multiplying that light is
multiplying the stored levels, by the root of the factor. One 8-bit product does it.
"""

from dataclasses import dataclass
from functools import cached_property
from math import cos, sin, tau
from random import Random

import cv2
import numpy as np

from semaug.video import Pixels

GAMMA = 2.2
# All in stops of linear light, at a strength of 1. Warmth raises red, and lowers blue as much.
EXPOSURE, WARMTH, TINT = (-1.5, 1.1), 0.35, 0.12
GRADIENT, SPOT, SHADOW = 0.6, 1.0, 1.6
# The largest change of the power to which brightness is raised, about a middle level.
CONTRAST, MIDDLE = 0.25, 118
# The least and the most that a level is multiplied by, if colours must keep their names.
FAITHFUL = (0.78, 1.2)
# A gain is stored in a byte, in which ONE stands for no change. It is worked out on a grid.
ONE, GRID = 128, 32

_LEVELS = np.arange(256, dtype=np.float32).clip(1)
_FROM_MIDDLE = np.log2(_LEVELS.clip(24) / MIDDLE)
_CEILING = (ONE * 255 / _LEVELS).clip(max=255).astype(np.uint8)
_Y, _X = (2 * np.indices((GRID, GRID), np.float32).reshape(2, -1) + 1) / GRID - 1
_TERMS = np.stack([np.ones_like(_X), _X, _Y, _X * _X, _X * _Y, _Y * _Y])


@dataclass(frozen=True)
class Light:
    """A Layer that shows every frame in the light that its seed chooses.

    Attributes:
        even: It has no gradient, spot or shadows, which would travel with a moving camera.
        faithful: It stays so near the old light that white isn't grey, nor orange brown.
    """

    seed: int
    strength: float = 1.0
    even: bool = False
    faithful: bool = False

    def draw(self, step: int, frame: Pixels) -> Pixels:
        cast, contrast, grid = self._chosen
        red, green, blue = channels = cv2.split(frame)
        brightest = cv2.max(cv2.max(red, green), blue)
        gain = cv2.resize(grid, frame.shape[1::-1])
        gain = cv2.multiply(gain, cv2.LUT(brightest, contrast), scale=1 / ONE)
        if self.faithful:
            gain = cv2.min(cv2.max(gain, int(ONE * FAITHFUL[0])), int(ONE * FAITHFUL[1]))
        # A pixel's channels share one gain that clips none of them, or orange would turn yellow.
        gain = cv2.min(gain, cv2.LUT(brightest, _CEILING))
        pairs = zip(channels, cast, strict=True)
        return cv2.merge([cv2.multiply(one, gain, scale=share / ONE) for one, share in pairs])

    @cached_property
    def _chosen(self) -> tuple[list[float], Pixels, Pixels]:
        """Each channel's factor, the gain (256,) of each brightness, and that of each place."""
        rng, power = Random(self.seed), self.strength / GAMMA
        colour = 0.5 * min(self.strength, 1) / GAMMA if self.faithful else power
        warmth, tint = rng.uniform(-WARMTH, WARMTH), rng.uniform(-TINT, TINT)
        cast = [2 ** (colour * stops) for stops in (warmth, tint, -warmth)]
        contrast = np.exp2(_FROM_MIDDLE * (self.strength * rng.uniform(-CONTRAST, CONTRAST)))
        exposure = rng.uniform(*EXPOSURE)
        pattern = np.zeros_like(_X) if self.even else _pattern(rng)
        grid = np.exp2((pattern + exposure) * power).reshape(GRID, GRID)
        most = max(cast)
        return (
            [one / most for one in cast],
            cv2.convertScaleAbs(contrast[None], alpha=ONE),
            cv2.convertScaleAbs(grid, alpha=ONE * (1 if self.faithful else most)),
        )


def _pattern(rng: Random) -> np.ndarray:
    """Stops at each place of the grid. Their mean is 0, so all cameras get the same exposure.

    Each part of it is a soft step across the outline of a quadratic, whose factors are a row.
    """
    angle = rng.uniform(0, tau)
    rows = [[0, cos(angle), sin(angle), 0, 0, 0], _oval(rng, (0.6, 1.3), (0.6, 1.3), 1)]
    stops = [rng.uniform(0, GRADIENT), rng.uniform(0, SPOT) / 2]
    for _ in range(int(3 * rng.random())):
        rows.append(_oval(rng, (0.15, 0.6), (0.4, 2), rng.uniform(1, 4)))
        stops.append(-rng.uniform(0.3, 1) * SHADOW / 2)
    pattern = np.array(stops, np.float32) @ np.tanh(np.array(rows, np.float32) @ _TERMS)
    return np.asarray(pattern - pattern.sum() / GRID**2)


def _oval(
    rng: Random, widths: tuple[float, float], lengths: tuple[float, float], sharpness: float
) -> list[float]:
    """The factors of a quadratic that is positive within an ellipse somewhere in the frame."""
    x, y, angle = rng.uniform(-1, 1), rng.uniform(-1, 1), rng.uniform(0, tau)
    across, along = (sharpness / rng.uniform(*sides) ** 2 for sides in (widths, lengths))
    c, s = cos(angle), sin(angle)
    xx, yy = across * c * c + along * s * s, across * s * s + along * c * c
    xy = (across - along) * c * s
    linear = [2 * (xx * x + xy * y), 2 * (xy * x + yy * y)]
    return [sharpness - (linear[0] * x + linear[1] * y) / 2, *linear, -xx, -2 * xy, -yy]
