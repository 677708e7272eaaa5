"""New things where there were none: diffused once, and stood on the scene with a shadow."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from semaug.editors.base import PAINTING, Editor, Layer
from semaug.editors.canvas import Canvas
from semaug.editors.objects import LEAST_SIZE
from semaug.editors.scenes import relight
from semaug.store.codec import resize
from semaug.video import Floats, Pixels

# The share of a site's side that its thing takes. The rest is for its shadow, and for context.
FILL = 0.75
DARKEST = 0.6

# Left, top and side, on a canvas.
Site = tuple[int, int, int]


@dataclass(frozen=True)
class Things:
    """
    Attributes:
        view: The canvas's clean view (H, W, 3).
        overlay: (H, W, 5) on the canvas: the things' colour times their opacity, that opacity, and
            the share of light that their shadows take.
    """

    canvas: Canvas
    view: Pixels
    overlay: Floats

    def draw(self, step: int, frame: Pixels) -> Pixels:
        overlay = self.canvas.off(step, self.overlay)
        old, bare = self.canvas.off(step, self.view), self.canvas.masks[step]
        light = relight(frame, old, bare, max(frame.shape) / 100)
        near = overlay[..., 3:].max(-1) > 0
        colour, opacity, shadow = np.split(overlay[near], [3, 4], axis=1)
        frame = frame.copy()
        mixed = frame[near] * (1 - shadow) * (1 - opacity) + colour * light[near, None]
        frame[near] = mixed.clip(0, 255).round()
        return frame


@dataclass(frozen=True)
class ThingsAnew:
    """They are painted whenever a frame is read, so that none is kept in memory."""

    paint: Callable[[int], Layer]

    def draw(self, step: int, frame: Pixels) -> Pixels:
        with PAINTING:
            things = self.paint(step)
        return things.draw(step, frame)


def furnish(
    editor: Editor,
    views: Sequence[tuple[Canvas, Pixels, Sequence[Site]]],
    prompts: Sequence[str],
    seed: int,
) -> list[Things]:
    """The same things in each camera's clean view, the first prompt's at its first site."""
    layers = [
        Things(canvas, view, np.zeros((*canvas.size, 5), np.float32)) for canvas, view, _ in views
    ]
    for number, prompt in enumerate(prompts):
        spots = [
            (layer, np.s_[top : top + side, left : left + side])
            for layer, (*_, sites) in zip(layers, views, strict=True)
            for left, top, side in sites[number : number + 1]
        ]
        if not spots:
            break
        crops = [layer.view[spot] for layer, spot in spots]
        size = max(editor.crops.size_for(max(map(len, crops))), LEAST_SIZE)
        y, x = np.indices((size, size)) - (size - 1) / 2
        pictures, opacities = editor.insert(
            np.stack([resize(crop, size, size) for crop in crops]),
            np.stack([np.hypot(x, y) < FILL * size / 2] * len(crops)),
            prompt,
            [seed + number] * len(crops),
            min(1, editor.crops.anchors),
        )
        for (layer, spot), picture, opacity in zip(spots, pictures, opacities, strict=True):
            thing = np.dstack([picture * opacity[..., None], opacity])
            thing = resize(thing, *layer.view[spot].shape[:2])
            layer.overlay[spot] = np.dstack([thing, _shadow(thing[..., 3])])
    return layers


def _shadow(opacity: Floats) -> Floats:
    """Soft, and around the thing's foot, which is right wherever the lamp is."""
    side = len(opacity)
    rows = np.cumsum(opacity.sum(1)) / (opacity.sum() + 1e-6)
    foot = np.roll(opacity * (2 * rows[:, None] - 0.5).clip(0, 1), max(1, side // 20), axis=0)
    shadow = cv2.GaussianBlur(foot, (0, 0), side / 22, borderType=cv2.BORDER_CONSTANT)
    return DARKEST * (1.5 * shadow - 0.05).clip(0, 1)
