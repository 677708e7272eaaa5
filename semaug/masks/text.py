"""Masks from words: OWL-ViT's boxes, then SAM's outlines, on key frames, carried to the rest."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from semaug.episode import Episode
from semaug.errors import Rejected, SemaugError
from semaug.masks.base import Found, Query
from semaug.masks.carry import carry
from semaug.masks.detector import Detector
from semaug.masks.objects import KeyFrame, sightings
from semaug.masks.sam import Sam
from semaug.masks.surface import BareSurface
from semaug.masks.tabletop import SURFACES, THINGS, bare_surface, work_surface
from semaug.masks.track import Track
from semaug.store.pretrained import Pretrained, best_device
from semaug.video import Video, spread, stream

VERSION = 2
# Repainting the wrong thing as the twin is worse than missing it.
TWIN_SCORE = 0.1


class TextMasks:
    """
    Args:
        detector: OWL-ViT, by Hugging Face id or folder; `sam` likewise.
        size: The side of the square that SAM sees.
        key_frames: How many frames of each camera the two models look at.
        threshold: The least OWL-ViT score that counts as having found something.
    """

    def __init__(
        self,
        detector: str = "google/owlvit-base-patch32",
        sam: str = "facebook/sam-vit-base",
        size: int = 672,
        key_frames: int = 5,
        threshold: float = 0.02,
        device: str | None = None,
    ) -> None:
        if key_frames < 1 or size < 16 or size % 16:
            raise SemaugError("Masks need key_frames of 1 or more, and a size that 16 divides.")
        self.sources = {
            role: Pretrained(source, f"Set masks.{role} to another id or a folder.")
            for role, source in (("detector", detector), ("sam", sam))
        }
        self.size, self.key_frames, self.threshold = size, key_frames, threshold
        self.device = device

    def describe(self) -> dict[str, Any]:
        return {
            "name": "text",
            "version": VERSION,
            "weights": {role: source.fingerprint() for role, source in self.sources.items()},
            "size": self.size,
            "key_frames": self.key_frames,
            "threshold": self.threshold,
        }

    def load(self) -> None:
        _ = self._detect, self._sam

    def find(self, episode: Episode, camera: str, query: Query) -> Found:
        video = episode.video(camera)
        found = (self._object if query.kind == "object" else self._surface)(video, query)
        if found is None or not found.target.any():
            raise Rejected(f"no {query.target!r} was found")
        return found

    def _surface(self, video: Video, query: Query) -> Found | None:
        frames = video.read(spread(video.shape[0], self.key_frames))
        texts = [query.target, *SURFACES, *THINGS, *query.protect]
        detected = [self._detect(frame, texts) for frame in frames]
        boxes, scores = zip(
            *(work_surface(one, query.target, frames.shape[1:]) for one in detected), strict=True
        )
        if np.median(scores) < self.threshold:
            return None
        box = np.median(boxes, axis=0)
        tops = [
            bare_surface(frame, self._sam.look(frame), detections, box, query.protect)
            for frame, detections in zip(frames, detected, strict=True)
        ]
        surface = BareSurface(frames, np.stack(tops))
        if not surface.extent.any():
            return None
        target, protected, twin = (Track(*video.shape[:3]) for _ in range(3))
        target.filled([surface.extent] * len(target))
        return Found(target, protected.filled(map(surface.covered, stream(video))), twin)

    def _object(self, video: Video, query: Query) -> Found | None:
        twins = [query.twin] if query.twin else []
        keys = self._key_frames(video, [query.target, *twins, *query.protect])
        if (seen := sightings(keys, query.target, query.protect, self.threshold)) is None:
            return None
        found = Found(carry(video, *seen), Track(*video.shape[:3]), Track(*video.shape[:3]))
        for name in twins:
            other = sightings(keys, name, [query.target, *query.protect], TWIN_SCORE)
            if other and not any((mask & found.target[t]).any() for t, mask in other[0].items()):
                found.twin.filled(carry(video, *other))
        return found

    def _key_frames(self, video: Video, texts: Sequence[str]) -> list[KeyFrame]:
        steps = spread(video.shape[0], self.key_frames)
        return [
            KeyFrame(step, frame, self._detect(frame, texts), self._sam.look(frame))
            for step, frame in zip(steps, video.read(steps), strict=True)
        ]

    @cached_property
    def _detect(self) -> Detector:
        return Detector(self.sources["detector"], best_device(self.device))

    @cached_property
    def _sam(self) -> Sam:
        return Sam(self.sources["sam"], best_device(self.device), self.size)
