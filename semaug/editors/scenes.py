"""Scenes are diffused once, on a clean view, and laid under all that moves, with its shadows."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from semaug.editors.base import Editor, Layer
from semaug.editors.canvas import Canvas
from semaug.editors.per_frame import SurfaceAnew
from semaug.video import Floats, Mask, Pixels


@dataclass(frozen=True)
class StillScene:
    """For a fixed camera, where a shadow is whatever has darkened since the clean view.

    Attributes:
        old: The clean view (H, W, 3).
        new: The same, repainted.
    """

    masks: Sequence[Mask]
    old: Pixels
    new: Pixels

    def draw(self, step: int, frame: Pixels) -> Pixels:
        mask = self.masks[step]
        light = relight(frame, self.old, mask, max(frame.shape) / 200)
        return _lit(frame, mask, self.new, light)


@dataclass(frozen=True)
class MovingSurface:
    """Glare and exposure change as a camera moves, so all of its light is the frame's own.

    Attributes:
        new: The surface all over the canvas, evenly lit.
    """

    canvas: Canvas
    new: Pixels

    def draw(self, step: int, frame: Pixels) -> Pixels:
        if not (mask := self.canvas.masks[step]).any():
            return frame
        light = shading(frame, mask, max(frame.shape) / 150)
        return _lit(frame, mask, self.canvas.off(step, self.new, endless=True), light)


def resurface(editor: Editor, canvases: Sequence[Canvas], prompt: str, seed: int) -> list[Layer]:
    """One new surface, wherever the old one shows in each camera."""
    if not editor.crops.shared_noise:
        return [SurfaceAnew(editor, canvas.masks, prompt, seed) for canvas in canvases]
    views = [_blank(one) if one.places is not None else one.clean_view() for one in canvases]
    # A real view tells an editor more than a blank one does.
    first = views[int(np.argmax([canvas.places is None for canvas in canvases]))]
    layers: list[Layer] = []
    for canvas, view in zip(canvases, views, strict=True):
        new = editor.resurface(*view, prompt, seed, None if view is first else first)
        still = canvas.places is None
        layers += [StillScene(canvas.masks, view[0], new) if still else MovingSurface(canvas, new)]
    return layers


def relight(frame: Pixels, old: Pixels, mask: Mask, reach: float) -> Floats:
    """How much lighter (H, W) the frame is than an old view of the same place."""
    light = (brightness(frame, mask, reach) + 10) / (brightness(old, mask, reach) + 10)
    return light.clip(0.25, 1.15)


def shading(image: Pixels, mask: Mask, reach: float) -> Floats:
    """How light each place (H, W) is, beside the masked surface where it is well lit."""
    light = brightness(image, mask, reach) + 25
    return ((light / np.quantile(light[mask], 0.75)) ** 0.8).clip(0.3, 1.1)


def brightness(image: Pixels, mask: Mask, reach: float) -> Floats:
    """(H, W), averaged over the masked pixels nearby, so that objects cast no halo."""
    weight = mask.astype(np.float32)
    total = cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) * weight, (0, 0), reach)
    return total / (cv2.GaussianBlur(weight, (0, 0), reach) + 1e-6)


def _blank(canvas: Canvas) -> tuple[Pixels, Mask]:
    """A canvas that is all surface, as light as the room is."""
    level = np.quantile(canvas.video.read([0]).max(-1), 0.97)
    return np.full((*canvas.size, 3), level, np.uint8), np.ones(canvas.size, bool)


def _lit(frame: Pixels, mask: Mask, new: Pixels, light: Floats) -> Pixels:
    lit = cv2.multiply(new, cv2.merge([light] * 3), dtype=cv2.CV_8U)
    return cv2.copyTo(lit, mask.astype(np.uint8), frame.copy())
