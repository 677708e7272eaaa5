"""Masks for the frames that a tracker skipped."""

from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np

from semaug.masks.motion import origins
from semaug.masks.track import Track
from semaug.threads import threaded
from semaug.video import Floats, Mask, Video


def fill_between(video: Video, tracks: Sequence[Track], known: Iterable[int]) -> None:
    """Moves the masks of the known steps on either side along the optical flow, and blends them.

    Args:
        known: Each lies before or after all earlier ones. A tracker may still be working on more.
    """

    def fill(gap: range) -> None:
        first, last, (start, *skipped, end) = gap[0], gap[-1], video.read(gap)
        for step, frame in enumerate(skipped, first + 1):
            late = (step - first) / (last - first)
            back, ahead = (origins(known, frame, hasty=True) for known in (start, end))
            sides = (first, back, 1 - late), (last, ahead, late)
            for track in tracks:
                votes = sum(share * _moved(track[side], flow) for side, flow, share in sides)
                track[step] = np.greater_equal(votes, 0.5)

    list(threaded(fill, (gap for gap in _gaps(iter(known)) if len(gap) > 2)))


def _gaps(known: Iterator[int]) -> Iterator[range]:
    low = high = next(known)
    for step in known:
        yield range(high, step + 1) if step > high else range(step, low + 1)
        low, high = min(low, step), max(high, step)


def _moved(mask: Mask, came_from: Floats) -> Floats:
    # What enters the picture continues whatever lay at its edge.
    return cv2.remap(
        mask.astype(np.float32), came_from, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
