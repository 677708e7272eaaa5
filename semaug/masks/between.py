"""Masks for the frames that a tracker skipped."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from semaug.masks.motion import origins
from semaug.masks.track import Track
from semaug.video import Video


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
                votes = sum(
                    weight * cv2.remap(track[side].astype(np.float32), flow, None, cv2.INTER_LINEAR)
                    for side, flow, weight in sides
                )
                track[step] = np.greater_equal(votes, 0.5)
