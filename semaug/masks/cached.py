"""Masks are cached apart from edits, so that a new prompt doesn't look for the table again."""

from dataclasses import asdict
from typing import Any
from zipfile import BadZipFile

import numpy as np

from semaug.episode import Episode
from semaug.errors import Rejected
from semaug.masks.base import Found, Query, Segmenter
from semaug.masks.track import Track
from semaug.store.cache import Cache
from semaug.store.files import atomic, clear_partials, locked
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
        path = self.cache.masks(key_of(camera_key(episode, camera), asdict(query), self.describe()))
        with locked(path):
            try:
                with np.load(path, allow_pickle=False) as file:
                    arrays = dict(file)
            except (OSError, BadZipFile, EOFError, ValueError, NotImplementedError):
                clear_partials(path)
                arrays = self._ask(episode, camera, query)
                with atomic(path) as partial, partial.open("wb") as file:
                    np.savez(file, **arrays)
        if "missed" in arrays:
            raise Rejected(str(arrays["missed"]))
        return Found(**{role: Track.from_bytes(data) for role, data in arrays.items()})

    def _ask(self, episode: Episode, camera: str, query: Query) -> dict[str, Any]:
        try:
            found = self.segmenter.find(episode, camera, query)
        except Rejected as reason:
            return {"missed": np.array(str(reason))}
        return {role: track.to_bytes() for role, track in vars(found).items()}
