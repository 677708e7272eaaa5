"""How long masks take to find, apart from the rest of an edit."""

from collections import defaultdict
from time import perf_counter
from typing import Any

from semaug.episode import Episode
from semaug.masks.base import Found, Query, Segmenter


class TimedMasks:
    """Any segmenter, with the seconds that it took over each camera and query."""

    def __init__(self, segmenter: Segmenter) -> None:
        self.segmenter = segmenter
        self.seconds: dict[tuple[str, Query], float] = defaultdict(float)

    def describe(self) -> dict[str, Any]:
        return self.segmenter.describe()

    def load(self) -> None:
        self.segmenter.load()

    def find(self, episode: Episode, camera: str, query: Query) -> Found:
        start = perf_counter()
        try:
            return self.segmenter.find(episode, camera, query)
        finally:
            self.seconds[camera, query] += perf_counter() - start
