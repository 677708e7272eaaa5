"""Lets an episode's variants share the work that they have in common."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from semaug.episode import Edit, Episode
from semaug.errors import Rejected
from semaug.imagine.background import Background
from semaug.imagine.base import Painted, edited_of
from semaug.live.bank import Borrower
from semaug.live.memo import Memo
from semaug.masks.base import Found, Query, Segmenter
from semaug.video import Pixels, Video

# How many new entries an episode is tried with, before its masks get the blame.
TRIES = 3
# A stage keeps this many bytes of the frames that the gate has read.
KEPT_BYTES = 2**26


class RememberedMasks:
    """Asks a segmenter each question about one episode once, and keeps the answers in memory."""

    def __init__(self, masks: Segmenter) -> None:
        self.describe, self.load, self._masks = masks.describe, masks.load, masks
        self._answers: dict[object, Found | Rejected] = {}

    def find(self, episode: Episode, camera: str, query: Query) -> Found:
        if (asked := (episode.tasks, camera, query)) not in self._answers:
            try:
                self._answers[asked] = self._masks.find(episode, camera, query)
            except Rejected as reason:
                self._answers[asked] = reason
        if isinstance(answer := self._answers[asked], Rejected):
            raise answer
        return answer


class Scenery:
    """Judges one episode's surfaces and rooms once, for all variants that the bank alone paints.

    Args:
        check: The gate.
    """

    def __init__(self, check: Callable[[Painted], None]) -> None:
        self.check = check
        # A key holds the ids of an episode's videos, so that episode is kept with it.
        self._judged: dict[object, tuple[Episode, Borrower, Painted | Rejected]] = {}

    def paint(self, borrower: Borrower, episode: Episode, edit: Edit, masks: Segmenter) -> Painted:
        """What the borrower paints, once it has passed. It may take over an earlier one's work."""
        if not isinstance(borrower.recipe, Background):
            return self._passed(borrower.paint(episode, edit, masks, None))
        under = [id(episode.video(camera)) for camera in episode.frames]
        if (key := (id(borrower.recipe), episode.tasks, *under)) not in self._judged:
            self._judged[key] = episode, borrower, self._tried(borrower, episode, edit, masks)
        _, earlier, result = self._judged[key]
        borrower.slots, borrower.entries, borrower.edit = (
            earlier.slots,
            earlier.entries,
            earlier.edit,
        )
        if isinstance(result, Rejected):
            raise result
        return result

    def _tried(
        self, borrower: Borrower, episode: Episode, edit: Edit, masks: Segmenter
    ) -> Painted | Rejected:
        """A new entry may be to blame for a rejection, so the next prompts get a try too."""
        prompts = borrower.recipe.prompts
        start = prompts.index(str(edit.prompt))
        for prompt in [*prompts[start:], *prompts[:start]][:TRIES]:
            borrower.edit, borrower.slots, borrower.entries = replace(edit, prompt=prompt), [], []
            try:
                return self._passed(borrower.paint(episode, borrower.edit, masks, None))
            except Rejected as reason:
                rejection, is_new, borrower.unjudged = reason, borrower.unjudged, False
            if not is_new:
                break
        return rejection

    def _passed(self, painted: Painted) -> Painted:
        kept = {n: replace(one, finished=_Kept(one)) for n, one in edited_of(painted).items()}
        self.check({**painted, **kept})
        return {**painted, **{name: replace(one, passed=True) for name, one in kept.items()}}


class Judged:
    """Stands in for a borrower, and paints through the episode's Scenery."""

    paints = True

    def __init__(self, borrower: Borrower, scenery: Scenery) -> None:
        self.borrower, self.scenery = borrower, scenery

    def describe(self) -> dict[str, Any]:
        return self.borrower.describe()

    def paint(self, episode: Episode, edit: Edit, masks: Segmenter, editor: object) -> Painted:
        return self.scenery.paint(self.borrower, episode, edit, masks)


class _Kept:
    """A video that makes each frame once. The gate reads the same few for every later stage."""

    def __init__(self, video: Video) -> None:
        self.shape, self.fingerprint = video.shape, video.fingerprint
        self._video, self._frames = video, Memo(KEPT_BYTES)

    def read(self, steps: Sequence[int]) -> Pixels:
        missing = [step for step in dict.fromkeys(steps) if step not in self._frames]
        new = dict(zip(missing, self._video.read(missing) if missing else (), strict=True))
        frames = [self._frames.get(step, new.__getitem__, step) for step in steps]
        return np.array(frames, np.uint8).reshape(len(steps), *self.shape[1:])
