"""Keeps failed edits out of training."""

import numpy as np

from semaug.errors import Rejected
from semaug.imagine.base import EditedVideo, Painted
from semaug.video import spread

FRAMES = 12
# In levels of 255. Encoding alone moves pixels by about one.
LEAST_CHANGE = 3.0


def check(painted: Painted) -> None:
    """Raises Rejected, with the reason, unless the episode visibly changed."""
    videos = [video for video in painted.values() if isinstance(video, EditedVideo)]
    if not videos:
        raise Rejected("; ".join(dict.fromkeys(map(str, painted.values()))))
    for video in videos:
        _check_camera(video)


def _check_camera(video: EditedVideo) -> None:
    found = video.found

    def target(step: int) -> np.ndarray:
        return found.target[step] & found.editable(step)

    shown = [step for step in range(video.shape[0]) if target(step).any()]
    if not shown:
        raise Rejected("all of the region is protected")
    steps = [shown[place] for place in spread(len(shown), FRAMES)]
    masks = np.stack([target(step) for step in steps])
    before, after = video.source.read(steps), video.read(steps)
    # Half-precision overflows and safety checkers both show as pure black.
    for old, new, mask in zip(before, after, masks, strict=True):
        if mask.sum() > 16 and old[mask].any() and not new[mask].any():
            raise Rejected("the editor's output is blank")
    if np.abs(after[masks].astype(int) - before[masks]).mean() < LEAST_CHANGE:
        raise Rejected("the editor changed nothing")
