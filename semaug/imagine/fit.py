"""Where masks don't fit what the pixels show. Nothing here depends on how fast things move."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from semaug.imagine.shots import GREYS, Counts, Shots, apart, areas, grown, solid
from semaug.masks.base import Kind
from semaug.video import Mask

# In levels of 255. Noise and compression move a still pixel by less than the first.
SAME, OTHER = 10, 45
# Fewer pixels than this are too few to judge by.
LEAST_AREA = 20


@dataclass(frozen=True)
class Look:
    """
    Attributes:
        own: For each colour, whether it is a region's and little else's.
        clutter: The most pixels of those colours that other things show in a frame.
    """

    own: Mask
    clutter: int

    def is_in(self, shots: Shots) -> bool:
        """Whether another camera often shows a patch of these colours that isn't just scenery."""
        alike = self.own[shots.colours]
        moving = areas(solid(alike & (alike.mean(0) < 0.9)))
        return bool(np.mean(moving > max(2 * self.clutter, alike[0].size / 500)) > 0.25)


class Fit:
    """How a region's masks (T, H, W) fit the shots. At least one must have LEAST_AREA.

    Args:
        masks: Without what is protected.
        editable: All that is painted, of which the region may be only a part.
    """

    def __init__(
        self, shots: Shots, kind: Kind, masks: Mask, protected: Mask, editable: Mask
    ) -> None:
        self.shots, self.kind = shots, kind
        self.masks, self.protected, self.editable = masks, protected, editable
        self.sizes = areas(masks)
        self.shown = self.sizes >= LEAST_AREA
        self._inside = shots.count(masks)

    @cached_property
    def look(self) -> Look:
        """By medians, so that masks that are wrong in a few frames teach nothing."""
        near = (
            np.stack([_around(mask) for mask in self.masks])
            if self.kind == "object"
            else self.masks
        )
        inside, outside = self._inside[self.shown], self.shots.count(~near)[self.shown]
        shares = inside / self.sizes[self.shown, None]
        usual = np.median(shares, axis=0)
        own = (usual > 0.02) & (np.median(inside, axis=0) > np.median(outside, axis=0))
        # Greys are everyone's: the robot's, the walls' and the shadows'.
        own[-GREYS:] = False
        right = shares[:, own].sum(1) >= usual[own].sum() / 2
        return Look(own, outside[right][:, own].sum(1).max(initial=0))

    def left_out(self) -> Counts:
        """For each shot, the pixels of the region that show outside all that is painted."""
        left = self._outvoted[0] & ~self.protected
        expected = np.interp(range(len(left)), np.flatnonzero(self.shown), self.sizes[self.shown])
        alike = solid(self.look.own[self.shots.colours] & (self.masks | ~self.editable))
        for step, patches in enumerate(alike):
            _, labels, stats, _ = cv2.connectedComponentsWithStats(patches.view(np.uint8))
            same = np.zeros(len(stats), bool)
            same[labels[self.masks[step]]] = True
            if not same[1:].any():
                same = stats[:, cv2.CC_STAT_AREA] > 0.3 * expected[step] + 2 * self.look.clutter
            elif self.kind != "object":
                # A table may well touch a floor of its own colour.
                continue
            left[step] |= patches & same[labels]
        return areas(solid(left & ~grown(self.editable)))

    def taken_in(self) -> Counts:
        """For each shot, the pixels of its mask that are something else."""
        foreign = self._borrowed() if self.kind == "object" else self._in_front()
        return areas(solid(foreign | (self._outvoted[1] & ~self.look.own[self.shots.colours])))

    def in_front(self) -> Counts:
        """The same, for masks that mark only some of a scene, and so leave much out."""
        return areas(solid(self._in_front()))

    @cached_property
    def _outvoted(self) -> tuple[Mask, Mask]:
        """Pixels that are left out, and that are taken in, against the majority.

        One that looks the same in several frames should be in all of their masks, or in none.
        """
        frames, masks = self.shots.frames, self.masks
        left, taken = np.zeros_like(masks), np.zeros_like(masks)
        rings = grown(grown(masks)) & ~grown(masks)
        for step, voters in enumerate(masks & ~masks.all(0)):
            y, x = np.nonzero(voters)
            if self.kind == "object" and rings[step].any():
                # Of a thing with its background's colour, one can't tell whether it is still there.
                behind = np.median(frames[step][rings[step]], axis=0)
                distinct = apart(frames[step, y, x], behind) > 2 * SAME
                y, x = y[distinct], x[distinct]
            pixels, inside = frames[:, y, x], masks[:, y, x]
            same = apart(pixels, pixels[step]) <= SAME
            wrong = (same & ~inside)[self.shown].sum(0) > (same & inside).sum(0)
            taken[step, y, x] = wrong
            left[:, y, x] |= same & ~inside & ~wrong
        return left, taken

    def _borrowed(self) -> Mask:
        """Masked pixels of a colour that the object often lacks, and that other things have."""
        shares = self._inside[self.shown] / self.sizes[self.shown, None]
        rare = (np.quantile(shares, 0.25, axis=0) < 0.01) & ~self.look.own
        borrowed = rare & (np.median(self.shots.count(~self.masks), axis=0) > self._inside / 2)
        return self.masks & np.stack(list(map(np.take, borrowed, self.shots.colours)))

    def _in_front(self) -> Mask:
        """Masked pixels that are neither the scene nor a shadow on it."""
        shots, suspect = self.shots, self.masks
        # A drawer may open, and people may walk through a room. Nothing changes a bare table.
        if not (self.kind == "surface" and shots.fixed):
            kept = shots.count(self.protected).sum(0) > 2 * self._inside.sum(0)
            suspect = suspect & kept[shots.colours]
        if shots.fixed:
            order = np.argsort(
                np.where(self.masks, shots.frames[..., 1], np.int16(256)), axis=0, kind="stable"
            )
            middle = np.take_along_axis(order, self.masks.sum(0, keepdims=True) // 2, 0)
            scene = np.take_along_axis(shots.frames, middle[..., None], 0)
        else:
            scene = np.median(shots.frames[self.masks][::7], axis=0)
        scene = np.broadcast_to(scene, shots.frames.shape)
        suspect = suspect & (apart(shots.frames, scene) > OTHER)
        seen, usual = shots.frames[suspect].astype(np.float32), scene[suspect].astype(np.float32)
        light = (seen.sum(1, keepdims=True) + 1) / (usual.sum(1, keepdims=True) + 1)
        suspect[suspect] = apart(seen, usual * light.clip(0.3, 1.3)) > OTHER / 2
        return suspect


def _around(mask: Mask) -> Mask:
    """As far as the rest of an object may reach, if its mask is too small."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    near, reach = np.zeros_like(mask), max(width, height)
    near[max(y - reach, 0) : y + height + reach, max(x - reach, 0) : x + width + reach] = True
    return near
