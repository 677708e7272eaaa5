"""Carries a surface's mask from key frames to every frame of a fixed camera.

The key frames vote on where the surface is and what it looks like when bare. In any frame, it
then shows wherever the picture still looks like that, give or take a shadow. So the arm and
whatever it moves are protected in each frame without being recognised.
"""

import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes

from semaug.masks.colour import PEDESTAL, roughness, smooth_tones
from semaug.masks.shapes import close_gaps, grow, without_specks
from semaug.video import Floats, Mask, Pixels


class BareSurface:
    """
    Args:
        frames: The key frames (N, H, W, 3).
        masks: Where the surface shows in each (N, H, W).
    """

    def __init__(self, frames: Pixels, masks: Mask) -> None:
        self.unit = max(frames.shape[1:]) / 320
        looks = np.stack([smooth_tones(frame) for frame in frames])
        # A frame can only vouch for a pixel that looks the same in it.
        alike = np.stack([np.abs(looks - look).max(-1) < 0.15 for look in looks])
        support = (alike & masks).sum(1) / alike.sum(1)
        bare = (support >= 0.5) & (masks | (support > 0.5))
        # One frame against all the others is more often an arm taken for the table than a glimpse.
        votes = bare.sum(0)
        agreed = 2 * votes > len(frames)
        usual = _fill(np.median(looks, axis=0), agreed, 6 * self.unit)
        bare &= agreed | (np.abs(looks - usual) < (0.45, 0.12, 0.15)).all(-1)
        self.extent = without_specks(bare.any(0), 30 * self.unit**2)
        # Of a pixel's bare looks, the brighter ones are those without a shadow.
        order = np.argsort(np.where(bare, -looks[..., 0], np.inf), axis=0)
        pick = np.take_along_axis(order, bare.sum(0, keepdims=True) // 3, 0)
        self.look = np.take_along_axis(looks, pick[..., None], 0)[0]

    def covered(self, frame: Pixels) -> Mask:
        """Where (H, W) something is in front of the surface."""
        change = smooth_tones(frame) - self.look
        # Automatic exposure shifts the whole picture when a white arm enters it.
        change -= np.median(change[self.extent][::7], axis=0)
        light, hue = change[..., 0], np.maximum(abs(change[..., 1]), abs(change[..., 2]))
        level = np.exp(self.look[..., 0])
        dimmed = (level * np.exp(light) - PEDESTAL + 4) / (level - PEDESTAL + 4)
        sharp = roughness(change, 0.7 * self.unit) > 0.045 / self.unit
        # A shadow is soft, keeps the hue and leaves some light.
        sure = (
            (light > 0.25) | (hue > 0.13 + 0.25 * np.abs(light)) | ((dimmed < 0.4) & (light < -0.3))
        )
        likely = sure | (sharp & ((np.abs(light) > 0.12) | (hue > 0.08)))
        covered = without_specks(sure & self.extent, 3 * self.unit**2)
        covered |= without_specks(likely & (light < -0.2) & self.extent, 25 * self.unit**2)
        for _ in range(round(4 * self.unit)):
            covered |= grow(covered, 1) & likely
        covered = close_gaps(covered, round(2 * self.unit))
        holes = binary_fill_holes(covered) & ~covered
        return covered | (holes & ~without_specks(holes, 150 * self.unit**2))


def _fill(values: Floats, known: Mask, reach: float) -> Floats:
    """What the known values (H, W, 3) nearby suggest for each place."""
    weight = known[..., None].astype(np.float32)
    total = cv2.GaussianBlur(values * weight, (0, 0), reach)
    return total / (cv2.GaussianBlur(weight, (0, 0), reach)[..., None] + 1e-9)
