"""Colours in a form where shade and hue lie on separate axes."""

import cv2
import numpy as np

from semaug.video import Floats, Mask, Pixels

# Keeps sensor noise in dark pixels from looking like a large ratio.
PEDESTAL = 20.0


def tones(frame: Pixels | Floats) -> Floats:
    """(..., 3): log brightness, then log red and log blue against green.

    A shadow moves the first alone.
    """
    red, green, blue = np.moveaxis(np.log(frame.astype(np.float32) + PEDESTAL), -1, 0)
    return np.stack([0.3 * red + 0.59 * green + 0.11 * blue, red - green, blue - green], -1)


def roughness(tone: Floats, reach: float) -> Floats:
    """How much a picture (H, W, 3) changes within about `reach` pixels of each place: (H, W)."""
    edges = np.hypot(cv2.Sobel(tone, -1, 1, 0), cv2.Sobel(tone, -1, 0, 1)).sum(-1) / 8
    return cv2.GaussianBlur(edges, (0, 0), reach)


def replaced(tone: Floats, usual: Floats) -> Mask:
    """Where (H, W) two pictures' tones differ by more than a shadow in either would explain."""
    change = np.abs(tone - usual)
    light, hue = change[..., 0], np.maximum(change[..., 1], change[..., 2])
    return (hue > 0.1 + 0.2 * light) | (light > 0.9)


def smooth_tones(frame: Pixels) -> Floats:
    """The tones of a frame (H, W, 3) without its sensor's noise."""
    return tones(cv2.GaussianBlur(frame, (0, 0), 0.6 * max(frame.shape) / 320))
