"""Mask models that do all their work on random weights, and then give the true answer.

What a segmenter does next depends on what its networks say. Told nonsense, it would find no robot
to track, and finish far too soon.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from benchmarks.speed.footage import truth
from semaug.masks.detector import Detections, Detector
from semaug.masks.keyframes import KeyFrame
from semaug.masks.models import Models
from semaug.masks.sam import Readings, View
from semaug.masks.sam2 import Sam2
from semaug.masks.shapes import bounds, grow, overlap
from semaug.masks.text import TextMasks
from semaug.masks.track import Track
from semaug.masks.tracker import Thing
from semaug.video import Floats, Mask, Pixels, Video


class StagedMasks(TextMasks):
    def load(self) -> None:
        stage(self.models)


def stage(models: Models) -> None:
    models.load()
    if not isinstance(models.detect, _Detector):
        models.detect = _Detector(models.detect)
        models.tracker.look = _looking(models.tracker.look)
        if isinstance(models.tracker, Sam2):
            models.tracker.follow = _following(models.tracker.follow)


@dataclass(frozen=True)
class _Detector:
    detect: Detector

    def __call__(self, frame: Pixels, texts: Sequence[str]) -> Detections:
        found, things = self.detect(frame, texts), truth(frame)
        found.boxes[: len(things)] = list(map(bounds, things.values()))
        for text, scores in found.scores.items():
            scores[:] = 0
            scores[: len(things)] = [0.2 * (name[:5] == text[:5]) for name in things]
        return found


@dataclass(frozen=True)
class _View(View):
    things: Sequence[Mask] = ()

    def outline(self, boxes: Floats | None = None, points: Floats | None = None) -> Readings:
        masks, quality = super().outline(boxes, points)
        if boxes is not None:
            chosen = np.abs(boxes[:, None] - list(map(bounds, self.things))).sum(-1).argmin(1)
        else:
            chosen = [
                np.argmax([one[int(y), int(x)] for one in self.things]) for x, y in points[:, 0]
            ]
        for readings, number in zip(masks, chosen, strict=True):
            readings[:] = self.things[number]
        return Readings(masks, np.full_like(quality, 0.9))


@dataclass(frozen=True)
class _Look:
    """A tracker shows each of its masks to the thing's look, which here corrects it first."""

    name: str
    look: Any

    def own(self, frame: Pixels, mask: Mask) -> Mask:
        # Real tracks overlap where things touch, which takes work to settle.
        mask[:] = grow(truth(frame)[self.name], 1)
        return self.look.own(frame, mask) if self.look else mask


def _looking(look: Any) -> Any:
    return lambda frame: _View(**vars(look(frame)), things=list(truth(frame).values()))


def _following(follow: Any) -> Any:
    def staged(
        video: Video, keys: Sequence[KeyFrame], things: Sequence[Thing], stride: int
    ) -> list[Track]:
        def known(thing: Thing) -> Thing:
            step, anchor = next(iter(thing.anchors.items()))
            there = truth(video.read([step])[0])
            name = max(there, key=lambda name: overlap(there[name], anchor))
            return replace(thing, look=_Look(name, thing.look))

        return follow(video, keys, list(map(known, things)), stride)

    return staged
