"""Carries an object's mask from key frames to the frames between them."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes

from semaug.masks.appearance import Appearance
from semaug.masks.colour import tones
from semaug.masks.motion import origins
from semaug.masks.shapes import close_gaps, grow, without_specks
from semaug.masks.track import Track
from semaug.video import CHUNK, Mask, Pixels, Video

# The most that light changes a pixel's tones between two frames.
DRIFT = 0.3


def carry(video: Video, keys: Mapping[int, Mask], look: Appearance) -> Track:
    """Forwards and backwards from each key frame; where the two meet, the better mask wins."""
    length = video.shape[0]
    track, merit = Track(*video.shape[:3]), np.zeros(length)
    ends = [-1, *sorted(keys), length]
    for before, key, after in zip(ends, ends[1:], ends[2:], strict=False):
        track[key], merit[key] = keys[key], np.inf
        for steps in (range(key, after), range(key, before, -1)):
            mask = keys[key]
            for (_, old), (step, new) in pairwise(_frames(video, steps)):
                moved, steady = _warp(old, new, mask)
                now = look.lately(new[steady])
                mask = _follow(new, mask, moved, now)
                # Errors add up, so the nearer key frame is trusted a little more.
                score = _merit(new, mask, look) * (1 - 0.2 * abs(step - key) / len(steps))
                if score > merit[step]:
                    track[step], merit[step] = mask, score
                if not mask.any():
                    break
    return track


def _merit(frame: Pixels, mask: Mask, look: Appearance) -> float:
    """Above 0 even for colours that have drifted far, so that any mask beats none."""
    return (0.01 + look.likeness(frame, mask) ** 0.25) * (0.1 + look.fit(frame, mask))


def _frames(video: Video, steps: range) -> Iterator[tuple[int, Pixels]]:
    for start in range(0, len(steps), CHUNK):
        some = steps[start : start + CHUNK]
        yield from zip(some, video.read(some), strict=True)


def _follow(new: Pixels, mask: Mask, moved: Mask, look: Appearance) -> Mask:
    """Optical flow says roughly where it went, and its colours say which pixels are its own."""
    belonging = look.belonging(new)
    clear = (belonging > 0.6) & grow(moved | mask, 2 * look.radius)
    _, parts = cv2.connectedComponents(clear.astype(np.uint8))
    touched = np.isin(parts, parts[clear & moved])
    if touched.sum() < 0.2 * mask.sum() and clear.any():
        # Flow loses a small object that moves further than its own size.
        touched = parts == np.bincount(parts[clear]).argmax()
    if touched.sum() > 1.5 * max(mask.sum(), look.area):
        touched &= grow(moved, 1)
    kept = touched | (moved & (belonging > 0.3) & grow(touched, look.radius // 2))
    kept = binary_fill_holes(close_gaps(kept, 1)) & ~look.foreign(new)
    return without_specks(kept, max(3, look.area / 50))


def _warp(old: Pixels, new: Pixels, mask: Mask) -> tuple[Mask, Mask]:
    """Where the mask went, and its inner pixels that nothing has come in front of."""
    came_from = origins(old, new)
    moved = cv2.remap(mask.astype(np.uint8), came_from, None, cv2.INTER_NEAREST) > 0
    change = np.abs(tones(cv2.remap(old, came_from, None, cv2.INTER_NEAREST)) - tones(new))
    return moved, grow(moved, -2) & (change.max(-1) < DRIFT)
