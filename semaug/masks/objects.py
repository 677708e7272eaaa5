"""Chooses the one frame and outline that say which object is meant.

A detector's best box jumps to other things at the grasp, so it is believed only once.
"""

from collections.abc import Sequence

import numpy as np

from semaug.masks.appearance import Appearance
from semaug.masks.colour import replaced
from semaug.masks.keyframes import KeyFrame
from semaug.masks.shapes import bounds
from semaug.masks.tabletop import THINGS
from semaug.masks.tracker import Thing
from semaug.video import Floats, Mask

# OWL-ViT gives wrong boxes scores of up to about this.
SURE = 0.05
LARGEST = 0.5
SAME_OBJECT = 0.6


def named(
    keys: Sequence[KeyFrame], name: str, rivals: Sequence[str], floor: float, fixed: bool
) -> Thing | None:
    """The object that fits a name best. None if it isn't there.

    Args:
        rivals: Other things. A box that fits one of them better isn't the object.
        floor: The least score that counts as a detection.
        fixed: The camera is, so it shows which of several things the robot moved.
    """
    proposals = []
    for key in keys:
        boxes, scores = key.detections.best([name], 3, floor, unless=rivals)
        for score, mask in zip(scores, key.view.surest(boxes), strict=True):
            moved = fixed and _moved(keys, mask)
            if 0 < mask.mean() < LARGEST and (score >= SURE or moved or not fixed):
                proposals.append((score * (1 + moved), key, mask))
    if not proposals:
        return None
    proposals = sorted(proposals, key=lambda proposal: -proposal[0])[: 2 * len(keys)]
    looks = [Appearance(key.pixels, mask) for _, key, mask in proposals]
    # One lucky score counts for less than the same thing found in frame after frame.
    merit = [
        own * sum(score * look.likeness(key.pixels, mask) ** 4 for score, key, mask in proposals)
        for (own, *_), look in zip(proposals, looks, strict=True)
    ]
    _, key, mask = proposals[best := int(np.argmax(merit))]
    return Thing({key.step: mask}, looks[best])


def like_example(keys: Sequence[KeyFrame], look: Appearance, features: Floats) -> Thing | None:
    """The object most like one from another episode, in its colours and in SAM's features (D,)."""
    proposals = []
    for key in keys:
        masks, likeness = alike(key, look, THINGS)
        proposals += [
            (like * float(key.view.features(mask) @ features) ** 4, key, mask)
            for like, mask in zip(likeness, masks, strict=True)
        ]
    if not proposals:
        return None
    _, key, mask = max(proposals, key=lambda proposal: proposal[0])
    return Thing({key.step: mask}, Appearance(key.pixels, mask))


def alike(key: KeyFrame, look: Appearance, names: Sequence[str]) -> tuple[Mask, Floats]:
    """Outlines (N, H, W) that may be of the same object, and how like it (N,) each is."""
    boxes = [*key.detections.best(names, 6)[0], *map(bounds, look.patches(key.pixels, 3))]
    masks = key.view.outline(np.array(boxes).reshape(-1, 4)).masks
    masks = masks.reshape(-1, *key.pixels.shape[:2])
    likeness = np.array([look.likeness(key.pixels, mask) for mask in masks], np.float32)
    return masks[likeness > SAME_OBJECT], likeness[likeness > SAME_OBJECT]


def _moved(keys: Sequence[KeyFrame], mask: Mask) -> bool:
    """Whether its place looks different at the end of the episode than at the start."""
    return bool(replaced(keys[0].tones[mask], keys[-1].tones[mask]).sum() > 0.4 * mask.sum())
