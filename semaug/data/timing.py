"""How long masks take to find, apart from the rest of an edit."""

from time import perf_counter
from typing import Any

from semaug.episode import Episode
from semaug.masks.base import Found, Query, Segmenter


class TimedMasks:
    """Any segmenter, with the seconds that each question took."""

    def __init__(self, segmenter: Segmenter) -> None:
        self.segmenter = segmenter
        self.seconds: list[float] = []

    def describe(self) -> dict[str, Any]:
        return self.segmenter.describe()

    def load(self) -> None:
        self.segmenter.load()

    def find(self, episode: Episode, camera: str, query: Query) -> Found:
        start = perf_counter()
        try:
            return self.segmenter.find(episode, camera, query)
        finally:
            self.seconds.append(perf_counter() - start)
