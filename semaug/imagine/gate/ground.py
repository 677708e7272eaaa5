"""Judges new things in a moving camera, by the ground that they hide.

They travel, grow and leave the view by rights, so their own area and colours say nothing.
"""

from collections.abc import Callable

import cv2
import numpy as np

from semaug.geometry.morphology import grow
from semaug.imagine.gate.rule import RARE
from semaug.imagine.gate.sampled_frames import COARSE, SampledFrames
from semaug.video import Mask, Pixels, Video

# In levels of `tones`, how far a surface strays from its median. Shade darkens it by up to half.
DARKER, LIGHTER, OTHER_HUE = 60, 25, 12
# An edge has this much contrast, on top of so many times the surface's usual.
EDGE, GRAIN = 20, 3
# A smooth patch is the surface if this share of it has the surface's tones.
OWN = 0.3
# The share of a frame that new things may hide of anything else.
MOST_HIDDEN = 0.002


def hiding_step(
    video: Video, hidden: Callable[[int], Mask], ground: Callable[[int], Mask]
) -> int | None:
    """The worst step, if they stand on something that the ground's mask has taken in by mistake."""
    # Brightened any further, a grey table would be as light as a white thing on it.
    sampled = SampledFrames(video, COARSE, white=150)
    if not (bare := sampled.masks(ground) > 0).any():
        return None
    usual = np.median(sampled.tones[:, bare], axis=1)
    maps = sampled.masks(hidden) > 0, bare, sampled.tones, sampled.contrast
    frames = zip(*(np.moveaxis(one, -1, 0) for one in maps), strict=True)
    shares = [
        np.mean(under & _foreign(mask, tones, contrast, usual)) if under.any() else 0
        for under, mask, tones, contrast in frames
    ]
    hides = sorted(shares)[-1 - int(RARE * len(shares))] > MOST_HIDDEN
    return sampled.steps[np.argmax(shares)] if hides else None


def _foreign(ground: Mask, tones: Pixels, contrast: Pixels, usual: np.ndarray) -> Mask:
    """What has other tones than the ground, and an edge around it. Glare and shade have none."""
    if not ground.any():
        return ground
    # The exposure changes from frame to frame, but one frame's mask may be mostly the floor.
    alike = _near(tones, np.median(tones[:, ground], axis=1)) | _near(tones, usual)
    smooth = ground & (contrast < EDGE + GRAIN * np.median(contrast[ground]))
    count, patches = cv2.connectedComponents(smooth.astype(np.uint8), connectivity=4)
    own = np.bincount(patches[alike], None, count) > OWN * np.bincount(patches.ravel())
    # Every mask takes in a thin rim of its neighbours.
    return grow(grow(ground & ~alike & ~(smooth & own[patches]), -1), 1)


def _near(tones: Pixels, middle: np.ndarray) -> Mask:
    light, *hues = tones - middle[:, None, None]
    return np.asarray((light > -DARKER) & (light < LIGHTER) & (np.abs(hues).max(0) < OTHER_HUE))
