"""Draws a frame as its camera would have seen it from a slightly different pose."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import cos, radians, sin, tan
from random import Random

import cv2
import numpy as np

from semaug.geometry.pinhole import to_pixels
from semaug.video import Pixels

# An edge's colours are averaged in so many cells, which reach this share of the side inwards.
CELLS, DEPTH = 32, 0.03
_WITHOUT_RIM = np.array([[1.0, 0, -1], [0, 1, -1], [0, 0, 1]])


@dataclass(frozen=True)
class MovedCamera:
    """A Layer that turns and moves the camera as its seed chooses. `Viewpoint` has the settings."""

    seed: int
    degrees: float
    move: float
    field_of_view: float
    pitch: float

    @cached_property
    def pose(self) -> tuple[np.ndarray, np.ndarray]:
        """The new camera's axes, as columns (3, 3), and its place (3,), in the old camera's frame.

        That frame's axes point right, down and ahead, and the table is 1 away along the last.
        """
        rng = Random(self.seed)
        turn, place = _in_ball(rng, radians(self.degrees)), _in_ball(rng, self.move)
        return cv2.Rodrigues(turn)[0], place

    def homography(self, shape: Sequence[int]) -> np.ndarray:
        """From the old pixels of a frame of this (H, W) to the new ones."""
        (axes, place), pitch = self.pose, radians(self.pitch)
        # Its product with any point on the table is 1, so the move is a linear map of those points.
        table = np.array([0, cos(pitch) / sin(pitch), 1])
        lens, inverse = _lens(*shape, self.field_of_view)
        return np.asarray(lens @ axes.T @ (inverse - place[:, None] * (table @ inverse)))

    def draw(self, step: int, frame: Pixels) -> Pixels:
        shape = frame.shape[:2]
        matrix, beyond = self.homography(shape) @ _WITHOUT_RIM, cv2.BORDER_REPLICATE
        return cv2.warpPerspective(_rimmed(frame), matrix, shape[::-1], borderMode=beyond)


def _rimmed(frame: Pixels) -> Pixels:
    """The frame inside a rim of one pixel, whose colours go on into what the camera never saw.

    They are the blurred colours along each edge. A mirror would show a second robot, and the
    edge's own pixels would draw a speck or a video's black line out into a bar.
    """
    rimmed = cv2.copyMakeBorder(frame, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    (height, width), deep = rimmed.shape[:2], max(1, round(DEPTH * max(frame.shape)))
    for row, band in ((0, frame[:deep]), (-1, frame[-deep:])):
        cells = cv2.resize(band, (CELLS, 1), interpolation=cv2.INTER_AREA)
        rimmed[row] = cv2.resize(cells, (width, 1))[0]
    for column, band in ((0, frame[:, :deep]), (-1, frame[:, -deep:])):
        cells = cv2.resize(band, (1, CELLS), interpolation=cv2.INTER_AREA)
        rimmed[:, column] = cv2.resize(cells, (1, height))[:, 0]
    return rimmed


def _in_ball(rng: Random, radius: float) -> np.ndarray:
    """Any vector (3,) of at most this length, each as likely as another."""
    while True:
        x, y, z = rng.uniform(-1, 1), rng.uniform(-1, 1), rng.uniform(-1, 1)
        if x * x + y * y + z * z <= 1:
            return np.array([radius * x, radius * y, radius * z])


@lru_cache(64)
def _lens(height: int, width: int, field_of_view: float) -> tuple[np.ndarray, np.ndarray]:
    """The matrix (3, 3) from directions to pixels, and its inverse."""
    focal = 0.5 / tan(radians(field_of_view) / 2)
    lens = to_pixels((height, width)) @ np.diag([focal, focal, 1])
    return lens, np.linalg.inv(lens)
