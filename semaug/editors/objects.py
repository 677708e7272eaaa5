"""Objects are diffused frame by frame, on a steady crop that follows them."""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import cv2
import numpy as np

from semaug.editors.base import PAINTING, Crops, Editor, Layer
from semaug.editors.erasing import backdrop, erase
from semaug.editors.following import around, boxes_of, cut, steady_sides, whole_boxes
from semaug.editors.patches import Patches
from semaug.store.codec import resize
from semaug.video import Mask, Pixels, Video, read_each, spread

CONTEXT = 1.3
# A thing of another shape doesn't fill its box as the old one may have.
GROWTH = 1.2
# A new thing has only the detail that its crop can hold.
LEAST_SIZE = 64


@dataclass(frozen=True)
class Reshaped:
    """The old object erased, and a new thing over its place."""

    erased: Patches
    thing: Patches

    @property
    def spill(self) -> Sequence[Mask]:
        """Where it changes each frame."""
        return _Spill(self)

    def draw(self, step: int, frame: Pixels) -> Pixels:
        return self.thing.draw(step, self.erased.draw(step, frame))


@dataclass(frozen=True)
class _Spill(Sequence[Mask]):
    layer: Reshaped

    def __len__(self) -> int:
        return len(self.layer.thing)

    def __getitem__(self, step: int) -> Mask:  # type: ignore[override]
        return self.layer.erased.covers(step) | self.layer.thing.covers(step)


@dataclass(frozen=True)
class _Shot:
    """One frame of one camera, cut to its square."""

    camera: int
    step: int
    crop: Pixels
    mask: Mask


def repaint(
    editor: Editor, views: Sequence[tuple[Video, Sequence[Mask]]], prompt: str, seed: int
) -> list[Layer]:
    """Another object in the outline of the masked one, the same in every camera that shows it."""
    rules, videos = editor.crops, [video for video, _ in views]
    boxes = [boxes_of(masks) for _, masks in views]
    sides = [np.ceil(CONTEXT * steady_sides(one)) for one in boxes]
    size = _size(rules, sides)
    for side in sides:
        # A little more context is better than resampling.
        side[(size / 2 < side) & (side < size)] = size
    squares, layers = list(map(around, boxes, sides)), [Patches(video) for video in videos]

    def shot(camera: int, step: int, frame: Pixels) -> _Shot:
        square, mask = squares[camera][step], views[camera][1][step]
        return _Shot(camera, step, cut(frame, square, "edge"), cut(mask, square, "constant"))

    for batch, seeds, anchors in _batches(rules, videos, boxes, shot, seed):
        images = np.stack([resize(one.crop, size, size) for one in batch])
        holes = np.stack([_hole(one.mask, size, rules.margin) for one in batch])
        with PAINTING:
            painted = editor.inpaint(images, holes, prompt, seeds, anchors)
        for one, old, new in zip(batch, images, painted, strict=True):
            if rules.recolours and len(one.crop) > size:
                new = _with_detail(new, old, one.crop, one.mask)
            left, top, side = squares[one.camera][one.step]
            layers[one.camera].add(one.step, left, top, resize(new, side, side), one.mask)
    return list(layers)


def reshape(
    editor: Editor,
    views: Sequence[tuple[Video, Sequence[Mask], Sequence[Mask]]],
    prompt: str,
    seed: int,
    fixed: Container[int] = (),
) -> list[Reshaped]:
    """A thing of its own shape in place of the masked one, behind each view's protected pixels.

    Args:
        fixed: The numbers of the views whose camera doesn't move. There, other frames show what
            lies behind the old object.
    """
    rules, videos = editor.crops, [video for video, *_ in views]
    boxes = [whole_boxes(*view[1:], camera in fixed) for camera, view in enumerate(views)]
    sides = [np.ceil(CONTEXT * GROWTH * np.sqrt(one[:, 2] * one[:, 3])) for one in boxes]
    size, squares = max(_size(rules, sides), LEAST_SIZE), list(map(around, boxes, sides))
    layers = [Reshaped(Patches(video), Patches(video)) for video in videos]
    behind = [backdrop(*view) if camera in fixed else None for camera, view in enumerate(views)]
    # Its corners are rounded, for an editor that paints all of it.
    y, x = np.indices((size, size)) * 2 / (size - 1) - 1
    hole = x**4 + y**4 < CONTEXT**-4

    def shot(camera: int, step: int, frame: Pixels) -> _Shot:
        (_, masks, protected), erased = views[camera], layers[camera].erased
        square, front = squares[camera][step], protected[step]
        erased.add(step, *erase(frame, masks[step], front, behind[camera]))
        crop = cut(erased.draw(step, frame), square, "edge")
        return _Shot(camera, step, crop, cut(~front, square, "constant"))

    for batch, seeds, anchors in _batches(rules, videos, boxes, shot, seed):
        images = np.stack([resize(one.crop, size, size) for one in batch])
        with PAINTING:
            painted = editor.insert(images, np.stack([hole] * len(batch)), prompt, seeds, anchors)
        for one, new, opacity in zip(batch, *painted, strict=True):
            left, top, side = squares[one.camera][one.step]
            shown = resize(opacity, side, side) * one.mask
            layers[one.camera].thing.add(one.step, left, top, resize(new, side, side), shown)
    return layers


def _size(rules: Crops, sides: Sequence[np.ndarray]) -> int:
    """The least that holds every crop, since frames that attend to each other share a size."""
    return rules.size_for(max((side.max() for side in sides), default=0))


def _batches(
    rules: Crops,
    videos: Sequence[Video],
    boxes: Sequence[np.ndarray],
    shot: Callable[[int, int, Pixels], _Shot],
    seed: int,
) -> Iterator[tuple[list[_Shot], list[int], int]]:
    """Every frame that has a box, with the batch's seeds and how many anchors lead it."""
    shown, fair = np.empty((2, 0, 2), int)
    for camera, one in enumerate(boxes):
        areas = one[:, 2] * one[:, 3]
        if len(steps := np.flatnonzero(areas)):
            pairs = np.column_stack([np.full_like(steps, camera), steps])
            # A sliver of the object would be a poor example to all other frames.
            good = areas[steps] >= np.median(areas[steps]) / 2
            shown, fair = np.vstack([shown, pairs]), np.vstack([fair, pairs[good]])
    anchors = fair[spread(len(fair), rules.anchors)]
    others = shown[(shown[:, None] != anchors).any(-1).all(-1)]

    def shots(pairs: np.ndarray) -> Iterator[_Shot]:
        for camera in np.unique(pairs[:, 0]).tolist():
            steps = pairs[pairs[:, 0] == camera, 1].tolist()
            for step, frame in read_each(videos[camera], steps):
                yield shot(camera, step, frame)

    lead, rest = list(shots(anchors)), shots(others)
    for _ in range(0, max(len(others), bool(lead)), rules.batch_size):
        batch = [*lead, *islice(rest, rules.batch_size)]
        yield batch, [seed + (0 if rules.shared_noise else one.step) for one in batch], len(lead)


def _hole(mask: Mask, size: int, margin: int) -> Mask:
    covered = (resize(mask.astype(np.float32), size, size) > 0).astype(np.uint8)
    return cv2.dilate(covered, np.ones((2 * margin + 1,) * 2, np.uint8)) > 0


def _with_detail(new: Pixels, old: Pixels, crop: Pixels, mask: Mask) -> Pixels:
    """The coarse new colours, shaded by the fine detail of the crop."""
    # Coarse pixels on the outline are partly background, so inner ones outweigh them.
    weight = resize(mask.astype(np.float32), len(new), len(new))[..., None] ** 8 + 1e-6
    coarse = np.dstack([new * weight, old.max(-1, keepdims=True) * weight, weight])
    # The noise stays put while the object shifts in its crop, so the mottle it leaves would crawl.
    smooth = resize(cv2.GaussianBlur(coarse, (0, 0), 3), *mask.shape)
    colour, brightness = smooth[..., :3] / smooth[..., 4:], smooth[..., 3:4] / smooth[..., 4:]
    detail = (crop.max(-1, keepdims=True) + 8.0) / (brightness + 8)
    return np.clip(colour * detail.clip(0.3, 1.5), 0, 255).round().astype(np.uint8)
