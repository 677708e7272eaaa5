"""A cheap baseline: the hue is shifted inside the mask, and no model is used."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from semaug.editors.base import Change, Clip
from semaug.editors.small.vocabulary import COLOURS
from semaug.errors import Rejected
from semaug.language.task_diff import words
from semaug.video import Floats, Pixels, spread

# Below this saturation, a colour has no hue to shift.
GREY = 0.15
# How far a variant's shade may be from the named colour: in degrees of hue, and as a share.
HUE_RANGE, SHADE_RANGE = 10, 0.15


class HueEditor:
    """Gives the masked pixels the colour that the prompt names, or else a random one.

    Saturation and brightness are scaled too, or nothing could become black or stop being white.
    Shape, print and shading stay.
    """

    def describe(self) -> dict[str, Any]:
        return {"name": "hue", "version": 1}

    def edit(self, clips: Sequence[Clip], change: Change) -> list[Pixels]:
        if change.mode not in ("repaint", "surface"):
            raise Rejected("a shift of hue makes no new shape. Use a swap with reshape=false.")
        rng = np.random.default_rng(change.seed)
        named = (COLOURS[word] for word in words(change.new) if word in COLOURS)
        new = _hsv(np.array([[next(named, rng.integers(256, size=3))]]))[0, 0]
        new[0] += rng.uniform(-HUE_RANGE, HUE_RANGE)
        new[1:] *= rng.uniform(1 - SHADE_RANGE, 1 + SHADE_RANGE, 2)
        return [_shifted(clip, new) for clip in clips]


def _shifted(clip: Clip, new: Floats) -> Pixels:
    """One shift for all frames, from the masked pixels' median colour to the new one (H, S, V)."""
    frames, shown = clip.frames, [step for step in clip.steps if clip.masks[step].any()]
    if not (steps := [shown[place] for place in spread(len(shown), 8)]):
        return frames
    pixels = np.concatenate([frames[step][clip.masks[step]] for step in steps])
    old = _hsv(np.median(pixels, axis=0)[None, None])[0, 0]
    hsv = _hsv(np.concatenate(list(frames)))
    if old[1] < GREY:
        hsv[..., :2] = new[:2]
    else:
        hsv[..., 0] += new[0] - old[0]
        hsv[..., 1] *= new[1] / old[1]
    hsv[..., 2] *= new[2] / max(old[2], 0.02)
    hsv[..., 0], hsv[..., 1:] = hsv[..., 0] % 360, hsv[..., 1:].clip(0, 1)
    shifted = 255 * cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)
    return shifted.round().astype(np.uint8).reshape(frames.shape)


def _hsv(picture: np.ndarray) -> Floats:
    return cv2.cvtColor(picture.astype(np.float32) / 255, cv2.COLOR_RGB2HSV)
