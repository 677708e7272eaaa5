"""Masks for the frames that a tracker skipped."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from semaug.masks.motion import origins
from semaug.masks.track import Track
from semaug.video import Floats, Mask, Video


def fill_between(video: Video, tracks: Sequence[Track], known: Sequence[int]) -> None:
    """Moves the masks of the known steps on either side along the optical flow, and blends them."""
    for first, last in pairwise(known):
        if last - first < 2:
            continue
        start, *skipped, end = video.read(range(first, last + 1))
        for step, frame in enumerate(skipped, first + 1):
            late = (step - first) / (last - first)
            sides = (first, origins(start, frame), 1 - late), (last, origins(end, frame), late)
            for track in tracks:
                votes = sum(share * _moved(track[side], flow) for side, flow, share in sides)
                track[step] = np.greater_equal(votes, 0.5)


def _moved(mask: Mask, came_from: Floats) -> Floats:
    # What enters the picture continues whatever lay at its edge.
    return cv2.remap(
        mask.astype(np.float32), came_from, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
