"""Objects are diffused frame by frame, on a steady crop that follows them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter

import cv2
import numpy as np
from scipy.ndimage import maximum_filter1d

from semaug.editors.base import Crops, Editor, Layer
from semaug.store.codec import resize
from semaug.video import Floats, Mask, Pixels, Video, spread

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


@dataclass
class Reshaped:
    """A new thing over the old one.

    Attributes:
        spill: Where it may reach beyond the old one, in each frame.
    """

    masks: Sequence[Mask]
    spill: Sequence[Mask]
    squares: dict[int, Square]
    thing: Pixels
    opacity: Floats

    def draw(self, step: int, frame: Pixels) -> Pixels:
        if step not in self.squares:
            return frame
        bare = cv2.inpaint(frame, self.masks[step].astype(np.uint8), 3, cv2.INPAINT_TELEA)
        thing, opacity = (
            _lay(one, self.squares[step], frame.shape) for one in (self.thing, self.opacity)
        )
        return cv2.blendLinear(thing, bare, opacity, 1 - opacity)


def repaint(
    editor: Editor, views: Sequence[tuple[Video, Sequence[Mask]]], prompt: str, seed: int
) -> list[Layer]:
    """Another object in the outline of the masked one, the same in every camera that shows it."""
    rules, layers = editor.crops, [RepaintedObject(masks) for _, masks in views]
    squares, sizes = zip(*(_follow(masks, rules) for _, masks in views), strict=True)
    size = max(sizes)
    shown = [(camera, step) for camera, steps in enumerate(squares) for step in steps]
    anchors = [shown[place] for place in spread(len(shown), rules.anchors)]
    others = [shot for shot in shown if shot not in anchors]

    def cut(shots: list[tuple[int, int]]) -> Iterator[tuple[int, int, Pixels, Mask]]:
        for camera, group in groupby(shots, itemgetter(0)):
            (video, masks), steps = views[camera], [step for _, step in group]
            for step, frame in zip(steps, video.read(steps), strict=True):
                at = squares[camera][step]
                yield camera, step, _cut(frame, at, "edge"), _cut(masks[step], at, "constant")

    lead = list(cut(anchors))
    for start in range(0, max(len(others), bool(shown)), rules.batch_size):
        batch = [*lead, *cut(others[start : start + rules.batch_size])]
        images = np.stack([resize(crop, size, size) for *_, crop, _ in batch])
        holes = np.stack([_hole(mask, size, rules.margin) for *_, mask in batch])
        seeds = [seed if rules.shared_noise else seed + step for _, step, *_ in batch]
        painted = editor.inpaint(images, holes, prompt, seeds, len(lead))
        for (camera, step, crop, mask), old, new in zip(batch, images, painted, strict=True):
            detailed = rules.recolours and len(crop) > size
            full = _with_detail(new, old, crop, mask) if detailed else resize(new, *mask.shape)
            layers[camera].pixels[step] = full[mask]
    return list(layers)


def reshape(
    editor: Editor,
    views: Sequence[tuple[Video, Sequence[Mask], Sequence[Mask]]],
    prompt: str,
    seed: int,
) -> list[Reshaped]:
    """A thing of its own shape in place of the masked one, behind each view's protected pixels."""
    layers = []
    for video, masks, _ in views:
        squares, size = _follow(masks, editor.crops)
        first = min(squares)
        crop = resize(_cut(video.read([first])[0], squares[first], "edge"), size, size)
        hole = np.pad(np.ones((size - 2,) * 2, bool), 1)
        (thing,), (opacity,) = editor.insert(crop[None], hole[None], prompt, [seed])
        spill = [
            _lay(opacity, squares[step], mask.shape) > 0 if step in squares else mask
            for step, mask in enumerate(masks)
        ]
        layers.append(Reshaped(masks, spill, squares, thing, opacity))
    return layers


def _lay(image: np.ndarray, square: Square, shape: tuple[int, ...]) -> np.ndarray:
    left, top, side = square
    shift = np.array([[1.0, 0, left], [0, 1, top]])
    return cv2.warpAffine(resize(image, side, side), shift, (shape[1], shape[0]))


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
