"""Masks from words: a detector says which thing is meant, once, and a tracker follows it."""

from typing import Any

from semaug.episode import Episode
from semaug.errors import Rejected, SemaugError
from semaug.marks import Marks
from semaug.masks.base import ROBOT, Found, Query
from semaug.masks.keyframes import KeyFrame, key_steps
from semaug.masks.models import OWL_VIT, SAM_2, Models
from semaug.masks.search import Search
from semaug.masks.tabletop import SURFACES, THINGS
from semaug.video import read_apart

VERSION = 4


class TextMasks:
    """
    Args:
        detector: OWL-ViT or CLIPSeg, by Hugging Face id or folder.
        sam: SAM 2, which tracks by memory, or SAM, whose outlines optical flow carries along.
        size: The side of the square that SAM sees.
        key_frames: How many frames of each camera the detector looks at.
        rate: About how many frames a second SAM 2 looks at. None is all.
        threshold: The detector's least score that counts as having found something.
    """

    def __init__(
        self,
        detector: str = OWL_VIT,
        sam: str = SAM_2,
        size: int = 512,
        key_frames: int = 8,
        rate: float | None = 10.0,
        threshold: float = 0.02,
        device: str | None = None,
    ) -> None:
        if key_frames < 1 or (rate is not None and not rate > 0):
            raise SemaugError("masks.key_frames and masks.rate must be above 0.")
        self.models = Models(detector, sam, size, device)
        self.key_frames, self.rate, self.threshold = key_frames, rate, threshold

    def describe(self) -> dict[str, Any]:
        settings = {"key_frames": self.key_frames, "rate": self.rate, "threshold": self.threshold}
        return {"name": "text", "version": VERSION, **self.models.describe(), **settings}

    def load(self) -> None:
        self.models.load()

    def find(self, episode: Episode, camera: str, query: Query) -> Found:
        video, marks = episode.video(camera), (episode.marks or {}).get(camera, Marks())
        detect, tracker = self.models.detect, self.models.tracker
        texts = [query.target, *filter(None, [query.twin]), *query.protect, *ROBOT]
        texts = list(dict.fromkeys([*texts, *SURFACES, *THINGS]))
        marked = (mark.step for mark in marks.things.values() if mark.step is not None)
        steps = sorted({*key_steps(episode, self.key_frames), *marked})
        keys = [
            KeyFrame(step, frame, detect(frame, texts), tracker.look(frame))
            for step, frame in zip(steps, read_apart(video, steps), strict=True)
        ]
        stride = max(1, round(episode.fps / self.rate)) if episode.fps and self.rate else 1
        found = Search(video, keys, query, marks, tracker, self.threshold, stride).run()
        if found is None or not found.target.any():
            raise Rejected(f"no {query.target!r} was found")
        if (gripper := marks.gripper) is not None:
            found.protected.filled(mask | gripper for mask in found.protected)
        return found
