"""The bare part of a work surface in one frame, and all that stands on it.

Asked for a table, SAM returns its legs, its drawers or its clutter as often as its top. So the
clutter is found first, the colour of what is left says where to point, and the readings that
look most like one flat top win.
"""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from scipy.ndimage import gaussian_filter
from torchvision.ops import box_iou

from semaug.masks.colour import roughness, smooth_tones
from semaug.masks.detector import Detections
from semaug.masks.sam import View
from semaug.masks.shapes import close_gaps, grow, hull, overlap, rim, without_specks
from semaug.video import Floats, Mask, Pixels

# OWL-ViT has no word for "anything", but between them these find things that they don't name.
THINGS = ("object", "toy", "container", "cup", "bowl", "plate", "box", "tool", "food", "cloth")
# OWL-ViT gives any word some box, so a surface's box must also pass for one of these.
SURFACES = ("table", "countertop", "floor", "shelf", "mat", "tray", "wall")
# How far the tones of one material vary.
SPREAD = np.array([0.3, 0.06, 0.09], np.float32)


def work_surface(detections: Detections, name: str, size: Sequence[int]) -> tuple[Floats, float]:
    """The box (4,) that the camera was aimed at, of all that fit the name, and its score."""
    boxes, scores = detections.best([name], most=8)
    scale = np.array(size[1::-1])
    off_centre = np.square((boxes[:, :2] + boxes[:, 2:]) / 2 / scale - 0.5).sum(1)
    side = np.sqrt(np.prod((boxes[:, 2:] - boxes[:, :2]) / scale, axis=1))
    best = np.argmax(scores * side * np.exp(-off_centre / 0.1))
    fit = box_iou(torch.tensor(boxes[best, None]), torch.tensor(detections.boxes))[0].numpy() > 0.6
    as_surface = max(detections.scores[kind][fit].max(initial=0) for kind in SURFACES)
    return boxes[best], float(min(scores[best], as_surface))


def bare_surface(
    frame: Pixels, view: View, detections: Detections, box: Floats, protect: Sequence[str]
) -> Mask:
    """Where (H, W) the surface in `box` shows."""
    unit = max(frame.shape) / 320
    tone = smooth_tones(frame)
    edges = roughness(tone, 0.5 * unit)
    around_box = view.outline(box[None])
    things = standing(frame, view, detections, box, protect).any(0)
    free = around_box.masks[0].any(0) & ~things
    if not free.any():
        return free

    y, x = np.mgrid[: len(frame), : frame.shape[1]]
    place = (np.stack([x, y], -1) - (box[:2] + box[2:]) / 2) / (box[2:] - box[:2])
    central = np.exp(-np.square(place).sum(-1) / 0.15)
    usual = _commonest(tone, free * central / (1 + (edges / 0.05) ** 2))
    unlike = np.linalg.norm((tone - usual) / SPREAD, axis=-1)
    points = _deep_inside(free & (unlike < 1.7), central, place)

    readings = [
        around_box,
        view.outline(box[None], points[None]),
        view.outline(points=points[None]),
        view.outline(points=points[:, None]),
    ]
    masks = np.concatenate([found.masks.reshape(-1, *free.shape) for found in readings]) & ~things
    quality = np.concatenate([found.quality.ravel() for found in readings]).clip(0, 1)
    solid = np.array([mask.sum() / max((hull(mask) & ~things).sum(), 1) for mask in masks])
    merit = (overlap(masks, free & (unlike < 2.5)) * quality * solid) ** 6
    top = np.tensordot(merit, masks, 1) > 0.5 * merit.sum()

    # SAM leaves holes in plain areas, and passes over crumbs that only their colour gives away.
    smooth = free & (unlike < 2.5) & (edges < 0.06)
    for _ in range(round(6 * unit)):
        top |= grow(top, 1) & smooth
    top = close_gaps(top, round(unit)) & ~things & _common_colours(tone, top)
    return without_specks(top, 12 * unit**2)


def standing(
    frame: Pixels, view: View, detections: Detections, box: Floats, protect: Sequence[str]
) -> Mask:
    """The things (N, H, W) in and around the surface's box."""
    boxes = np.concatenate(
        [detections.best(THINGS, 60, 0.02)[0], detections.best(protect, 6, 0.02)[0]]
    )
    inside = (np.minimum(boxes[:, 2:], box[2:]) - np.maximum(boxes[:, :2], box[:2])).clip(0).prod(1)
    boxes = boxes[(inside > 0) & (inside < 0.4 * np.prod(box[2:] - box[:2]))]
    readings = view.outline(boxes)
    masks = readings.masks[np.arange(len(boxes)), readings.quality.argmax(1)]
    # A stray box on the bare surface gives an outline with no edge under it.
    edged = roughness(smooth_tones(frame), 0.5 * max(frame.shape) / 320) > 0.045
    real = np.array([edged[line].sum() > 0.7 * line.sum() for line in map(rim, masks)], bool)
    return masks[real & (readings.quality.max(1, initial=0) > 0.75)]


def _commonest(tone: Floats, weight: Floats) -> Floats:
    """The tone (3,) with the most weight near it."""
    shares = np.cumsum(weight, dtype=float) / weight.sum()
    samples = tone.reshape(-1, 3)[np.searchsorted(shares, np.linspace(0.001, 0.999, 800))]
    closeness = np.exp(-np.square((samples[:, None] - samples) / SPREAD).sum(-1) / 2)
    return samples[closeness.sum(1).argmax()]


def _deep_inside(mask: Mask, central: Floats, place: Floats) -> Floats:
    """Up to six points (N, 2), far from the mask's edge and from each other."""
    depth = cv2.distanceTransform(np.pad(mask, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    depth *= central
    points: list[tuple[np.intp, np.intp]] = []
    floor = 0.3 * depth.max()
    while not points or (len(points) < 6 and depth.max() > floor):
        y, x = np.unravel_index(depth.argmax(), depth.shape)
        points.append((x, y))
        depth[np.linalg.norm(place - place[y, x], axis=-1) < 0.2] = 0
    return np.array(points, np.float32)


def _common_colours(tone: Floats, top: Mask) -> Mask:
    """Pixels whose colour fills a fair share of `top`, so a patterned cloth keeps its pattern."""
    cells = np.clip((tone - (2.5, -1.5, -2)) / SPREAD * 2, 0, 95).astype(int)
    counts = np.zeros((96, 96, 96), np.float32)
    np.add.at(counts, tuple(cells[top].T), 1)
    near = gaussian_filter(counts, 1.5)
    return near[tuple(np.moveaxis(cells, -1, 0))] > 0.02 * near.max()
