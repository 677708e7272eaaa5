"""The masks that a dataset brings, as simulators do."""

from typing import Any

import numpy as np

from semaug.episode import Episode
from semaug.errors import Rejected, listing
from semaug.language.rewrite import bare
from semaug.masks.base import Found, Query
from semaug.masks.track import Track


class DatasetMasks:
    """Looks names up among the labels of `episode.masks`. Every other label is protected."""

    def describe(self) -> dict[str, Any]:
        return {"name": "dataset"}

    def load(self) -> None:
        """It has no models."""

    def find(self, episode: Episode, camera: str, query: Query) -> Found:
        given = (episode.masks or {}).get(camera)
        if not given:
            raise Rejected("the dataset has no masks of its own; use masks=text")
        others = {_label(label): np.asarray(masks, bool) for label, masks in given.items()}
        nothing = np.zeros(episode.video(camera).shape[:3], bool)
        if wrong := [label for label, masks in others.items() if masks.shape != nothing.shape]:
            raise Rejected(f"the masks of {listing(wrong)} aren't of shape {nothing.shape}")
        target = others.pop(_label(query.target), nothing)
        if not target.any():
            raise Rejected(f"no {query.target!r} shows in the masks, which name {listing(given)}")
        twin = others.pop(_label(query.twin), nothing) if query.twin else nothing
        protected = np.any([nothing, *others.values()], axis=0)
        return Found(Track.of(target), Track.of(protected), Track.of(twin))


def _label(name: str) -> str:
    return bare(name).casefold()
