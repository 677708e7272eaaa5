"""Finds the robot by how it moves, since a detector takes a table or a monitor for one.

In a fixed camera the robot is what moves. In a camera that it carries, it is what stays put.
Either way it reaches in from the edge of the picture.
"""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from semaug.masks.base import ROBOT
from semaug.masks.colour import replaced, roughness
from semaug.masks.keyframes import KeyFrame
from semaug.masks.shapes import deep_points, grow, overlap, parts_touching, rim, without_specks
from semaug.threads import threaded
from semaug.video import Floats, Mask

ANCHORS = 2
SMALLEST, LARGEST = 0.002, 0.4
EDGE = 0.05


def is_robot(name: str) -> bool:
    return re.search(r"\b(robot|arm|gripper)s?\b", name, re.IGNORECASE) is not None


def robot_sightings(
    keys: Sequence[KeyFrame], fixed: bool, held: Mapping[int, Mask]
) -> dict[int, Mask]:
    """Its mask in the key frames that show most of it. Empty if it is out of view.

    Args:
        held: The object in those key frames that show it, which is no part of the robot.
    """
    if len(keys) < 2:
        return {}

    def sight(key: KeyFrame) -> tuple[Mask, Mask, Mask]:
        others = [other for other in keys if other is not key]
        spared = held.get(key.step, np.zeros(key.pixels.shape[:2], bool))
        return *(_moving if fixed else _carried)(key, others, spared), spared

    found, merit = {}, {}
    for key, (mask, signs, spared) in zip(keys, threaded(sight, keys), strict=True):
        if mask.mean() > SMALLEST:
            # Where it has nothing in its fingers, it can't have swallowed it.
            clear = spared.any() and not (grow(mask, 3) & spared).any()
            found[key.step] = mask
            merit[key.step] = overlap(mask, signs) * mask.mean() ** 0.5 * (1 + 0.5 * clear)
    if not fixed and found:
        # It is in the same place in frame after frame, and unlike what it holds, at an end too.
        ends = [found[key.step] for key in (keys[0], keys[-1]) if key.step in found]
        usual = np.sum(list(found.values()), axis=0) > max(1, len(keys) / 3)
        usual = parts_touching(usual, np.any([np.zeros_like(usual), *ends], axis=0))
        found = {step: mask & grow(usual, len(usual) // 24) for step, mask in found.items()}
        merit = {step: overlap(mask, usual) for step, mask in found.items() if mask.any()}
    return {step: found[step] for step in sorted(merit, key=lambda step: -merit[step])[:ANCHORS]}


def _moving(key: KeyFrame, others: Sequence[KeyFrame], spared: Mask) -> tuple[Mask, Mask]:
    """The robot, and the signs of it that the choice rests on."""
    change = np.mean([replaced(key.tones, other.tones) for other in others], axis=0)
    signs = (change >= 0.5) & ~spared
    masks, named = _candidates(key, signs, spared)
    # Near its base an arm hardly moves, so the detector's word counts for something.
    vouched = masks[named & (_share(masks, signs) > 0.3)].any(0) & (change > 0.1)
    return _assembled(masks, signs | vouched), signs


def _carried(key: KeyFrame, others: Sequence[KeyFrame], spared: Mask) -> tuple[Mask, Mask]:
    same = np.mean([np.abs(key.tones - other.tones).max(-1) < 0.3 for other in others], axis=0)
    # A plain table looks the same throughout too, but its outline doesn't stay.
    unit = max(same.shape) / 320
    edges = [grow(roughness(other.tones, unit) > EDGE / unit, round(2 * unit)) for other in others]
    lasting = np.mean(edges, axis=0) > 0.55
    signs = (same > 0.4) & grow(lasting, round(12 * unit))
    masks, _ = _candidates(key, signs, spared)
    rims = np.array([rim(mask) for mask in masks], bool).reshape(masks.shape)
    return _assembled(masks[_share(rims, lasting) > 0.6], signs), signs


def _candidates(key: KeyFrame, likely: Mask, spared: Mask) -> tuple[Mask, Mask]:
    """Outlines (N, H, W), and which of them (N,) the detector calls a robot."""
    boxes, _ = key.detections.best(ROBOT, 3, 0.01)
    points = deep_points(likely & ~grow(spared, 2), 10)
    readings = key.view.outline(boxes), key.view.outline(points=points[:, None])
    masks = np.concatenate([one.masks.reshape(-1, *likely.shape) for one in readings])
    quality = np.concatenate([one.quality.ravel() for one in readings])
    named = np.arange(len(masks)) < 3 * len(boxes)
    edged = roughness(key.tones, 1.0) > EDGE
    sound = np.array([edged[line].sum() > 0.6 * line.sum() for line in map(rim, masks)], bool)
    usable = sound & (quality > 0.5) & (masks.mean((1, 2)) < LARGEST)
    return masks[usable] & ~spared, named[usable]


def _share(masks: Mask, of: Mask) -> Floats:
    return (masks & of).sum((1, 2)) / masks.sum((1, 2)).clip(1)


def _assembled(masks: Mask, signs: Mask) -> Mask:
    """The outlines that between them cover the most of the signs and the least of all else."""
    whole = np.zeros(signs.shape, bool)
    for _ in masks:
        new = masks & ~whole
        gain = (new & signs).sum((1, 2)) - (new & ~signs).sum((1, 2))
        if gain.max() <= 0:
            break
        whole |= masks[gain.argmax()]
    whole = without_specks(whole, SMALLEST * whole.size / 8)
    border = np.pad(np.zeros(np.subtract(whole.shape, 2), bool), 1, constant_values=True)
    return whole & parts_touching(grow(whole, max(whole.shape) // 100), border)
