"""Chooses the one frame and outline that say which object is meant.

A detector's best box jumps to other things at the grasp, so it is believed only once.
"""

from collections.abc import Sequence

import numpy as np

from semaug.masks.appearance import Appearance
from semaug.masks.colour import replaced
from semaug.masks.keyframes import KeyFrame
from semaug.masks.sam import View
from semaug.masks.shapes import bounds
from semaug.masks.tabletop import THINGS
from semaug.masks.tracker import Thing
from semaug.threads import threaded
from semaug.video import Floats, Mask

# OWL-ViT gives wrong boxes scores of up to about this.
SURE = 0.05
LARGEST = 0.5
# The least cosine between SAM's features of one object in two episodes.
SAME_KIND = 0.75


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
    looks = list(threaded(lambda one: Appearance(one[1].pixels, one[2]), proposals))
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
        for mask in candidates(key, look, THINGS):
            # The light differs between episodes, so the very same colours only break ties.
            possible, similar = look.possible(key.pixels, mask), key.view.features(mask) @ features
            if possible > 0.7 and similar > SAME_KIND:
                whole = look.fit(key.pixels, mask[None])[0] + look.likeness(key.pixels, mask) / 2
                proposals.append((possible * similar**8 * whole, key, mask))
    if not proposals:
        return None
    _, key, mask = max(proposals, key=lambda proposal: proposal[0])
    return Thing({key.step: mask}, Appearance(key.pixels, mask))


def candidates(key: KeyFrame, look: Appearance, names: Sequence[str]) -> Mask:
    """Outlines (N, H, W) of what the detector finds, and of patches of the object's colours."""
    boxes = [*key.detections.best(names, 6)[0], *map(bounds, look.patches(key.pixels, 3))]
    masks = key.view.outline(np.array(boxes).reshape(-1, 4)).masks
    return masks.reshape(-1, *key.pixels.shape[:2])


def pointed_at(view: View, place: Sequence[float]) -> Mask:
    """The thing in a box, or at a point."""
    box = np.array(place, np.float32)
    if len(place) == 2:
        (masks,), (quality,) = view.outline(points=box[None, None])
        # SAM is surest of the face that a point lies on, where the user means the whole thing.
        areas = masks.sum((1, 2))
        fair = (quality > 0.7 * quality.max()) & (areas < 5 * areas[quality.argmax()])
        box = bounds(masks[np.argmax(areas * fair)])
    return view.surest(box[None])[0]


def _moved(keys: Sequence[KeyFrame], mask: Mask) -> bool:
    """Whether its place looks different at the end of the episode than at the start."""
    return bool(replaced(keys[0].tones[mask], keys[-1].tones[mask]).sum() > 0.4 * mask.sum())
