"""Finds one object in every key frame, and keeps it the same one.

A detector's best box jumps to other things at the grasp. So one confident frame says what the
object looks like, and in the others the candidate that looks most like that wins.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from semaug.masks.appearance import Appearance
from semaug.masks.detector import Detections
from semaug.masks.sam import View
from semaug.masks.shapes import bounds
from semaug.video import Mask, Pixels

CANDIDATES = 6
SAME_OBJECT = 0.6
# A key frame whose outline covers less of the object than this is left to its neighbours.
WHOLE = 0.6
LARGEST = 0.5


@dataclass(frozen=True)
class KeyFrame:
    step: int
    pixels: Pixels
    detections: Detections
    view: View


def sightings(
    keys: Sequence[KeyFrame], name: str, rivals: Sequence[str], floor: float
) -> tuple[dict[int, Mask], Appearance] | None:
    """The object's mask in the key frames that show it, and its look. None if it isn't there.

    Args:
        rivals: Other things. A box that fits one of them better isn't the object.
        floor: The least score that counts as a detection.
    """
    proposals = [
        (score, key, mask) for key in keys for score, mask in _proposals(key, name, rivals, floor)
    ]
    if not proposals:
        return None
    looks = [Appearance(key.pixels, mask) for _, key, mask in proposals]
    # One lucky score counts for less than the same thing found in frame after frame.
    support = [
        sum(score * look.likeness(key.pixels, mask) ** 4 for score, key, mask in proposals)
        for look in looks
    ]
    look = looks[int(np.argmax(support))]
    found = {key.step: _most_like(key, name, look) for key in keys}
    _, anchor, outline = proposals[int(np.argmax(support))]
    shown = {step: mask for step, mask in found.items() if mask.any()}
    return {anchor.step: outline} | shown, look


def _proposals(
    key: KeyFrame, name: str, rivals: Sequence[str], floor: float
) -> list[tuple[float, Mask]]:
    boxes, scores = key.detections.best([name], 2, floor, unless=rivals)
    readings = key.view.outline(boxes)
    masks = readings.masks[np.arange(len(boxes)), readings.quality.argmax(1)]
    return [
        (float(score), mask)
        for score, mask in zip(scores, masks, strict=True)
        if 0 < mask.mean() < LARGEST
    ]


def _most_like(key: KeyFrame, name: str, look: Appearance) -> Mask:
    boxes = list(key.detections.best([name], CANDIDATES)[0])
    if (coloured := look.largest_patch(key.pixels)).any():
        boxes.append(bounds(coloured))
    masks = key.view.outline(np.array(boxes)).masks.reshape(-1, *key.pixels.shape[:2])
    likeness = np.array([look.likeness(key.pixels, mask) for mask in masks])
    if likeness.max() <= SAME_OBJECT:
        return np.zeros(masks.shape[1:], bool)
    # Close to the camera, one fold of the object is more like its old size than the whole is.
    alike = np.flatnonzero(likeness > SAME_OBJECT)
    fit = np.array([look.fit(key.pixels, mask) for mask in masks[alike]])
    if fit.max() < WHOLE:
        return np.zeros(masks.shape[1:], bool)
    best = masks[alike[np.argmax(likeness[alike] ** 2 * fit)]]
    # SAM's outline of a held object often takes in the fingers.
    return best & ~look.foreign(key.pixels)
