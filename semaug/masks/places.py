"""Finds the work surface in key frames, and the room around it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from semaug.masks.appearance import Appearance
from semaug.masks.colour import replaced, smooth_tones
from semaug.masks.keyframes import KeyFrame
from semaug.masks.shapes import bounds, close_gaps, grow, hull, parts_touching, without_specks
from semaug.masks.surface import BareSurface
from semaug.masks.tabletop import bare_surface, standing, work_surface
from semaug.masks.track import Track
from semaug.masks.tracker import Thing
from semaug.threads import threaded
from semaug.video import Floats, Mask, Pixels


@dataclass(frozen=True)
class Top:
    """The work surface in one key frame: the detector's box (4,) and score, and its bare part."""

    key: KeyFrame
    box: Floats
    score: float
    bare: Mask

    def room(self, protect: Sequence[str]) -> Mask:
        """All (H, W) but the surface, what stands on it, and its own legs or drawers."""
        key = self.key
        below = np.logical_or.accumulate(self.bare, axis=0)
        below[max(round(self.box[3]), int(bounds(self.bare)[3])) :] = False
        table = hull(below)
        things = standing(key.pixels, key.view, key.detections, self.box, protect)
        on_it = (things & table).any((1, 2))
        return ~(table | things[on_it & (things.sum((1, 2)) < table.sum() / 5)].any(0))


def find_tops(
    keys: Sequence[KeyFrame],
    name: str,
    protect: Sequence[str],
    floor: float,
    fixed: bool,
    marked: Thing | None,
) -> list[Top]:
    """One for each key frame, or none if the surface isn't in view."""
    height, width, _ = keys[0].pixels.shape
    sighted = [work_surface(key.detections, name, (height, width)) for key in keys]
    if marked is not None:
        ((step, mask),) = marked.anchors.items()
        if not fixed:
            return [Top(key, bounds(mask), 1.0, mask) for key in keys if key.step == step]
        sighted = [(bounds(mask), 1.0)] * len(keys)
    boxes, scores = zip(*sighted, strict=True)
    if (np.median if fixed else np.max)(scores) < floor:
        return []
    if fixed:
        boxes = (np.median(boxes, axis=0),) * len(keys)
    else:
        # From close by, a table has no outline that a detector could know it by.
        whole = np.array([0, 0, width, height], np.float32)
        boxes = tuple(box if score >= floor else whole for box, score in sighted)

    def top(key: KeyFrame, box: Floats, score: float) -> Top:
        bare = bare_surface(key.pixels, key.view, key.detections, box, protect)
        return Top(key, box, score, bare)

    tops = list(threaded(top, keys, boxes, scores))
    return tops if any(top.bare.any() for top in tops) else []


def voted(tops: Sequence[Top]) -> BareSurface:
    """For a fixed camera."""
    return BareSurface(
        np.stack([top.key.pixels for top in tops]), np.stack([top.bare for top in tops])
    )


def typical(tops: Sequence[Top]) -> Thing:
    """For a moving camera: the large top that looks most like the others."""
    tops = [top for top in tops if top.bare.any()]
    looks = [Appearance(top.key.pixels, top.bare) for top in tops]
    shared = np.array([[one.shared(other.colours) for other in looks] for one in looks])
    areas = np.array([top.bare.mean() for top in tops])
    best = tops[(shared @ (areas + np.array([top.score for top in tops])) * areas**0.25).argmax()]
    return Thing({best.key.step: best.bare})


def spanned(bare: Mask) -> Mask:
    """A surface with all that hides parts of it. A stray speck far off doesn't widen it."""
    return bare | hull(without_specks(bare, bare.sum() / 20))


class Backdrop:
    """How a fixed camera's scene looks without the robot, and so what has come in front of it."""

    def __init__(self, keys: Sequence[KeyFrame], robot: Track) -> None:
        hidden = np.stack([robot[key.step] for key in keys])[..., None].repeat(3, -1)
        looks = np.ma.array([key.tones for key in keys], mask=hidden & ~hidden.all(0))
        self.look = np.ma.median(looks, axis=0).data

    def covered(self, frame: Pixels, robot: Mask) -> Mask:
        unit = max(frame.shape) / 320
        # Encoding makes the edges of a cluttered room shimmer, but only in thin lines and specks.
        changed = close_gaps(replaced(smooth_tones(frame), self.look), round(unit))
        solid = grow(changed, -round(2 * unit))
        held = without_specks(changed, 12 * unit**2) & grow(robot, round(8 * unit))
        things = parts_touching(changed, held | without_specks(solid, 20 * unit**2))
        return robot | grow(things, 1)
