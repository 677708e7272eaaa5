"""Scenes are diffused once, on a clean view, and laid under all that moves, with its shadows."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from semaug.editors.base import Editor, Layer
from semaug.editors.per_frame import PerFrame, SurfaceAnew
from semaug.video import Floats, Mask, Pixels, Video, spread

VIEWS = 15


@dataclass(frozen=True)
class NewSurface:
    """
    Attributes:
        old: The clean view (H, W, 3).
        new: The same, resurfaced.
    """

    masks: Sequence[Mask]
    old: Pixels
    new: Pixels

    def draw(self, step: int, frame: Pixels) -> Pixels:
        mask, reach = self.masks[step], max(frame.shape) / 200
        light = (brightness(frame, mask, reach) + 10) / (brightness(self.old, mask, reach) + 10)
        lit = np.clip(self.new * light.clip(0.25, 1.15)[..., None], 0, 255)
        return np.where(mask[..., None], lit.round().astype(np.uint8), frame)


def resurface(editor: Editor, video: Video, masks: Sequence[Mask], prompt: str, seed: int) -> Layer:
    """Another surface wherever the masked one shows, for a camera that doesn't move."""
    if isinstance(editor, PerFrame):
        return SurfaceAnew(editor, masks, prompt, seed)
    view, ever = clean_view(video, masks)
    return NewSurface(masks, view, editor.resurface(view, ever, prompt, seed))


def clean_view(video: Video, masks: Sequence[Mask]) -> tuple[Pixels, Mask]:
    """The scene with as much of the surface bare as the episode ever shows, and where that is."""
    steps = spread(len(masks), VIEWS)
    frames, bare = video.read(steps), np.stack([masks[step] for step in steps])
    counted = bare | ~bare.any(0)
    # The median of the frames that count: the others are sorted to the end.
    order = np.argsort(np.where(counted, frames.sum(-1, dtype=np.int16), 1000), axis=0)
    middle = np.take_along_axis(order, counted.sum(0, keepdims=True) // 2, 0)
    view, ever = np.take_along_axis(frames, middle[..., None], 0)[0], np.asarray(bare.any(0))
    seen = ever.copy()
    for mask in masks:
        ever |= mask
    return cv2.inpaint(view, (ever & ~seen).astype(np.uint8), 3, cv2.INPAINT_TELEA), ever


def brightness(image: Pixels, mask: Mask, reach: float) -> Floats:
    """(H, W), averaged over the masked pixels nearby, so that objects cast no halo."""
    weight = mask.astype(np.float32)
    total = cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) * weight, (0, 0), reach)
    return total / (cv2.GaussianBlur(weight, (0, 0), reach) + 1e-6)
