"""Measures, for each frame, how well a painted region agrees with the recording.

It reads none of the segmenter's other answers, so that it doesn't share their mistakes.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import chain
from math import isnan
from typing import Literal

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter, maximum_filter1d

from semaug.imagine.gate.sampled_frames import BINS, COARSE, FINE, SampledFrames, apart, ramp
from semaug.video import Floats, Mask, Pixels

# Names, each with a value for every frame (T,). NaN is none.
Measures = Iterator[tuple[str, np.ndarray]]
# An addition stands new things on a surface, and replaces nothing.
Role = Literal["object", "surface", "room", "addition"]
# An object with less than this share of the frame is measured on finer frames.
SMALL = 0.008


class Region:
    """The pixels that an edit paints in the sampled frames.

    Amounts are given in units of an object's usual area, or for scenery of the frame's.

    Args:
        sample: Gives the recording's frames at a number of pixels.
        at: Gives the painted mask of a step.
    """

    def __init__(
        self, sample: Callable[[int], SampledFrames], at: Callable[[int], Mask], role: Role
    ) -> None:
        for pixels in (COARSE, FINE):
            self.sampled, self.role = sample(pixels), role
            self.painted = self.sampled.masks(at)
            self.areas = _sums(self.painted)
            self.usual = np.median(self.areas[self.areas > 0]) if self.areas.any() else 0
            if role != "object" or self.usual > SMALL * self.sampled.pixels:
                break
        self.unit = self.usual if role == "object" else self.sampled.pixels
        # Blur and compression mix the two sides of every outline.
        self.outside, core = ~cv2.dilate(self.painted, None), cv2.erode(self.painted, None)
        self.inside, self.outline = core if self.unit > 100 else self.painted, self.painted & ~core

    def signals(self) -> dict[str, dict[int, float]]:
        """Higher is worse in all but a "setting". Some frame must show the region."""
        parts = self._shape(), self._changes(), self._outline(), self._evidence()
        return {
            name: {
                step: value
                for step, value in zip(
                    self.sampled.steps, values.astype(float).tolist(), strict=True
                )
                if not isnan(value)
            }
            for name, values in chain(*parts)
        }

    def covered_gripper(self) -> int | None:
        """The worst step, if it paints nearly all edges that stay put in a moving camera."""
        steady = np.bitwise_count(self.sampled.lookalikes) > 0.8 * len(self.areas)
        edges = steady & (self.sampled.contrast > 25)
        painted = _sums(self.inside * edges)
        if edges.sum() > 20 * len(self.areas) and painted.sum() > 0.9 * edges.sum():
            return self.sampled.steps[painted.argmax()]
        return None

    @cached_property
    def histograms(self) -> Floats:
        """Smoothed counts (2, T, N) of each colour, inside the region and outside it."""
        colours, count = self.sampled.colours, len(self.areas) * np.prod(BINS)
        counts = [np.bincount(colours[one > 0], None, count) for one in (self.inside, self.outside)]
        cubes = np.array(counts, np.float32).reshape(-1, *BINS)
        smooth = gaussian_filter(cubes, (0, 0.45, 0.45, 0.45), radius=1)
        return smooth.reshape(2, len(self.areas), -1)

    def _shape(self) -> Measures:
        areas, fixed = self.areas, self.sampled.fixed
        yield "setting: fixed camera", np.full(len(areas), fixed)
        yield "lost", (lost := areas < self.usual / 20)
        yield "lost in a fixed camera", lost * fixed
        peaks = _between(areas, areas)
        yield "dip", (peaks - areas) / np.maximum(peaks, self.usual)
        larger = np.maximum(maximum_filter1d(areas, 2), self.usual)
        yield "sudden change", np.abs(np.diff(areas, prepend=areas[0])) / larger
        pieces = (cv2.connectedComponentsWithStats(one)[2][1:] for one in cv2.split(self.inside))
        if self.role == "room":
            # A room reaches the frame's edge, but what stands on a table doesn't.
            limits = np.subtract(self.sampled.size[::-1], 1)
            islands = (
                one[((one[:, :2] > 1) & (one[:, :2] + one[:, 2:4] < limits)).all(1), 4]
                for one in pieces
            )
            yield "island", np.array([one.max(initial=0) for one in islands]) / self.unit
        elif self.role == "object":
            strays = [np.sort(one[:, 4])[:-1].sum() for one in pieces]
            yield "stray pieces", strays / np.maximum(areas, self.usual)
            moments = (cv2.moments(one, True) for one in cv2.split(self.painted))
            spread = np.log([1 + one["nu20"] + one["nu02"] for one in moments])
            yield "scattered", np.where(areas > 0, spread, np.nan)

    def _changes(self) -> Measures:
        """How the mask changes from the frame before, where the picture gives it no cause."""
        larger = np.maximum(maximum_filter1d(self.areas, 2), self.usual)
        gained, lost = (
            _sums(now & np.roll(before, 1, -1) & self.sampled.unchanged) / larger
            for now, before in ((self.inside, self.outside), (self.outside, self.inside))
        )
        yield "flips", gained + lost
        yield "lost and regained", _between(lost, np.append(gained[1:], 0))
        yield "gained and lost", _between(gained, np.append(lost[1:], 0))
        own, whole = (_alike(one) for one in (self.histograms[0], self.histograms.sum(0)))
        shown = self.areas > self.usual / 10
        yield "new colours", np.append(0, (whole - own).clip(0) * (shown[1:] & shown[:-1]))

    def _outline(self) -> Measures:
        """Whether the mask ends where nothing in the picture does."""
        sampled, shown = self.sampled, self.areas >= self.usual / 10
        plain = self.outline & ~ramp(cv2.dilate(sampled.contrast, None), 8, 24)
        shares = _sums(plain) / (_sums(self.outline) + 1)
        yield "share of plain outline", np.where(shown, shares, np.nan)
        yield "setting: camouflaged", np.full(len(shown), np.median(shares[shown]) > 0.7)
        yield from self._pooled("plain outline", plain, 3)

        left = np.zeros(len(shown))
        sides = zip(sampled.patches, cv2.split(self.inside), cv2.split(self.outside), strict=True)
        for n, (patches, *both) in enumerate(sides):
            ins, outs = (np.bincount(patches[one > 0], None, patches.max() + 1) for one in both)
            # A patch that is barely touched is a neighbour.
            left[n] = np.minimum(3 * ins, outs)[1:].sum()
        yield "cuts what is smooth", left / (left + np.maximum(self.areas, self.usual))

    def _evidence(self) -> Measures:
        """Maps of why a pixel shouldn't be painted, and of why it should, each on its own side."""
        sampled, steps = self.sampled, np.arange(len(self.areas))
        # A colour is the region's own if frames that are far off in time paint it.
        own = self._share(abs(steps[:, None] - steps) >= len(steps) // 4)
        against = {"foreign": ramp(~own, 128, 255), **sampled.activity}
        favour = {"own": ramp(own, 64, 192)}
        if self.role == "object":
            shown = np.flatnonzero(self.areas)
            own = self._share(np.isin([steps], shown[: 1 + len(steps) // 10]))
            against["foreign at first"] = ramp(~own, 128, 255)
            favour["own at first"] = ramp(own, 64, 192)
            last = self.painted.take(shown[abs(steps[:, None] - shown).argmin(1)], -1)
            favour["own and near"] = ramp(own, 32, 96) & cv2.dilate(last, None, iterations=4)
        elif self.role != "room":
            amount, *sums = (cv2.blur(a & self.inside, (25, 25)) for a in (255, *sampled.tones))
            gaps = apart(sampled.tones, np.stack([cv2.divide(a, amount, scale=255) for a in sums]))
            against["odd"] = ramp(np.maximum(gaps[0] // 3, gaps[1:].max(0)), 6, 24)
            against["edge"] = ramp(sampled.contrast, 12, 50)
        if sampled.fixed:
            # A pixel that looks the same in several frames should be painted in all or in none.
            history = (self.painted & 1) @ (1 << steps).astype(np.uint32)[:, None]
            no, yes = (np.bitwise_count(sampled.lookalikes & one) for one in (~history, history))
            against["outvoted"] = cv2.divide(no, no + yes + 1, scale=255)
            favour["voted"] = cv2.divide(yes, no + yes + 1, scale=255)
            # An arm brings tones and edges that a pixel's typical frame lacks. A shadow has few.
            typical = ((yes + 1) & self.inside).argmax(-1, keepdims=True)
            usual = np.take_along_axis(sampled.tones, typical[None], -1)
            gaps = apart(sampled.tones, usual)
            gaps[0] //= 1 + 3 * (sampled.tones[0] < usual[0]).view(np.uint8)
            against["new tone"] = ramp(gaps.max(0), 10, 30)
            edges = cv2.dilate(np.take_along_axis(sampled.contrast, typical, -1), None)[..., None]
            against["new edge"] = ramp(np.maximum(sampled.contrast, edges) - edges, 8, 30)

        for name, evidence in against.items():
            yield from self._pooled(f"painted {name}", evidence & self.inside)
        for name, evidence in favour.items():
            yield from self._pooled(f"left {name}", evidence & self.outside)
        for name, evidence in sampled.activity.items():
            part, whole = _sums(evidence & self.inside), _sums(evidence)
            yield f"share of what is {name}", part / (np.maximum(whole, whole.mean()) + 20)

    def _share(self, frames: np.ndarray) -> Pixels:
        """A map of how much of each pixel's colour is painted, in each one's frames (T, T)."""
        inside, outside = frames @ self.histograms
        shares = np.broadcast_to(255 * inside / (inside + outside + 1), self.histograms.shape[1:])
        return shares.astype(np.uint8, order="C").take(self.sampled.colours)

    def _pooled(self, name: str, evidence: Pixels, reach: int = 1) -> Measures:
        """Its sum in each frame, and its highest density in a window of a small fault's size."""
        side = 1 + int(reach * (self.unit * (0.5 if self.role == "object" else 0.004)) ** 0.5)
        density = cv2.blur(evidence, (side, side))[:: 1 + side // 4, :: 1 + side // 4]
        # An object grows as it nears a wrist camera, and so does any error in its mask.
        yield name, _sums(evidence) / np.maximum(maximum_filter1d(self.areas, 3), self.unit)
        yield f"{name}, densest", density.max(0).max(0) / 255


def _between(earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
    """For each frame, the lesser of one series' peak up to it and the other's from it on."""
    return np.minimum(np.maximum.accumulate(earlier), np.maximum.accumulate(later[::-1])[::-1])


def _alike(histograms: Floats) -> np.ndarray:
    """(T - 1,): how far each histogram overlaps the next, from 0 to 1."""
    roots = np.sqrt(histograms / (histograms.sum(1, keepdims=True) + 1e-6))
    return (roots[1:] * roots[:-1]).sum(1)


def _sums(evidence: Pixels) -> np.ndarray:
    """(T,), in pixels of full evidence."""
    rows = cv2.reduce(evidence.reshape(len(evidence), -1), 0, cv2.REDUCE_SUM, dtype=cv2.CV_32S)
    return rows.reshape(evidence.shape[1:]).sum(0) / 255
