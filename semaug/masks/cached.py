"""Masks are cached apart from edits, so that a new prompt doesn't look for the table again."""

from dataclasses import asdict
from typing import Any

import numpy as np

from semaug.episode import Episode
from semaug.errors import Rejected, SemaugError
from semaug.gripper import gripper_switches
from semaug.masks.base import Found, Query, Segmenter
from semaug.masks.track import Track
from semaug.store.cache import Cache
from semaug.store.files import clear_partials, locked, read_arrays, write_arrays
from semaug.store.keys import camera_key, key_of


class CachedMasks:
    """Any segmenter, asked each question once. A miss is remembered too."""

    def __init__(self, segmenter: Segmenter, cache: Cache) -> None:
        self.segmenter, self.cache = segmenter, cache

    def describe(self) -> dict[str, Any]:
        return self.segmenter.describe()

    def load(self) -> None:
        self.segmenter.load()

    def find(self, episode: Episode, camera: str, query: Query) -> Found:
        # The rate and the grasps choose the frames that a search looks at.
        seen = camera_key(episode, camera), episode.fps, gripper_switches(episode)
        path = self.cache.masks(key_of(*seen, asdict(query), self.describe()))
        with locked(path):
            try:
                arrays = read_arrays(path)
            except (FileNotFoundError, SemaugError):
                clear_partials(path)
                write_arrays(path, arrays := self._ask(episode, camera, query))
        if "missed" in arrays:
            raise Rejected(str(arrays["missed"]))
        return Found(**{role: Track.from_bytes(data) for role, data in arrays.items()})

    def _ask(self, episode: Episode, camera: str, query: Query) -> dict[str, Any]:
        try:
            found = self.segmenter.find(episode, camera, query)
        except Rejected as reason:
            return {"missed": np.array(str(reason))}
        return {role: track.to_bytes() for role, track in vars(found).items()}
