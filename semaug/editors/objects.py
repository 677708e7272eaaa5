"""Objects are diffused frame by frame, on a steady crop that follows them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from scipy.ndimage import maximum_filter1d

from semaug.editors.base import Crops, Editor
from semaug.store.codec import resize
from semaug.video import Mask, Pixels, Video, spread

CONTEXT = 1.3
STEADY_FRAMES = 15

Square = tuple[int, int, int]


@dataclass
class RepaintedObject:
    """Holds only the object's own pixels of each frame."""

    masks: Sequence[Mask]
    pixels: dict[int, Pixels] = field(default_factory=dict)

    def draw(self, step: int, frame: Pixels) -> Pixels:
        if step in self.pixels:
            frame = frame.copy()
            frame[self.masks[step]] = self.pixels[step]
        return frame


def repaint(
    editor: Editor, video: Video, masks: Sequence[Mask], prompt: str, seed: int
) -> RepaintedObject:
    """Another object in the outline of the masked one, in every frame that shows it."""
    layer, rules = RepaintedObject(masks), editor.crops
    squares, size = _follow(masks, rules)
    shown = list(squares)
    anchors = [shown[place] for place in spread(len(shown), rules.anchors)]
    others = [step for step in shown if step not in anchors]

    def cut(steps: list[int]) -> list[tuple[int, Pixels, Mask]]:
        frames = list(video.read(steps)) if steps else []
        return [
            (step, _cut(frame, squares[step], "edge"), _cut(masks[step], squares[step], "constant"))
            for step, frame in zip(steps, frames, strict=True)
        ]

    lead = cut(anchors)
    for start in range(0, max(len(others), bool(shown)), rules.batch_size):
        batch = lead + cut(others[start : start + rules.batch_size])
        images = np.stack([resize(crop, size, size) for _, crop, _ in batch])
        holes = np.stack([_hole(mask, size, rules.margin) for *_, mask in batch])
        seeds = [seed if rules.shared_noise else seed + step for step, *_ in batch]
        painted = editor.inpaint(images, holes, prompt, seeds, len(lead))
        for (step, crop, mask), old, new in zip(batch, images, painted, strict=True):
            detailed = rules.recolours and len(crop) > size
            full = _with_detail(new, old, crop, mask) if detailed else resize(new, *mask.shape)
            layer.pixels[step] = full[mask]
    return layer


def _follow(masks: Sequence[Mask], rules: Crops) -> tuple[dict[int, Square], int]:
    """Left, top and side of a square around the object in each frame, and the size to work at."""
    found = {step: cv2.boundingRect(mask.astype(np.uint8)) for step, mask in enumerate(masks)}
    boxes = {step: box for step, box in found.items() if box[2]}
    if not boxes:
        return {}, rules.sizes[0]
    corners, extents = np.split(np.array(list(boxes.values())), 2, axis=1)
    # A crop that shrank whenever a finger hid part of the object would make the object pulse.
    sides = np.ceil(CONTEXT * maximum_filter1d(extents.max(1), STEADY_FRAMES)).astype(int)
    size = next((size for size in rules.sizes if size >= sides.max()), rules.sizes[-1])
    # A little more context is better than resampling.
    sides[(size / 2 < sides) & (sides < size)] = size
    squares = np.column_stack([corners + (extents - sides[:, None]) // 2, sides]).tolist()
    return dict(zip(boxes, map(tuple, squares), strict=True)), size


def _cut(image: np.ndarray, square: Square, beyond: str) -> np.ndarray:
    left, top, side = square
    inside = image[max(top, 0) : top + side, max(left, 0) : left + side]
    before = np.array([max(-top, 0), max(-left, 0)])
    padding = [*zip(before, side - before - inside.shape[:2], strict=True), (0, 0)]
    return np.pad(inside, padding[: image.ndim], beyond)  # type: ignore[call-overload]


def _hole(mask: Mask, size: int, margin: int) -> Mask:
    covered = (resize(mask.astype(np.float32), size, size) > 0).astype(np.uint8)
    return cv2.dilate(covered, np.ones((2 * margin + 1,) * 2, np.uint8)) > 0


def _with_detail(new: Pixels, old: Pixels, crop: Pixels, mask: Mask) -> Pixels:
    """The coarse new colours, shaded by the fine detail of the crop."""
    # Coarse pixels on the outline are partly background, so inner ones outweigh them.
    weight = resize(mask.astype(np.float32), len(new), len(new))[..., None] ** 8 + 1e-6
    coarse = np.dstack([new * weight, old.max(-1, keepdims=True) * weight, weight])
    smooth = resize(cv2.GaussianBlur(coarse, (0, 0), 0.8), *mask.shape)
    colour, brightness = smooth[..., :3] / smooth[..., 4:], smooth[..., 3:4] / smooth[..., 4:]
    detail = (crop.max(-1, keepdims=True) + 8.0) / (brightness + 8)
    return np.clip(colour * detail.clip(0.3, 1.5), 0, 255).round().astype(np.uint8)
