"""What every recipe first does in each camera: find its region, and hold it still."""

from functools import lru_cache

import numpy as np

from semaug.editors.canvas import Canvas
from semaug.episode import Episode
from semaug.errors import Rejected
from semaug.imagine.base import EditedVideo
from semaug.masks.base import Found, Query, Segmenter
from semaug.masks.motion import is_fixed
from semaug.masks.plane import follow, slides
from semaug.masks.track import Track
from semaug.store.keys import key_of
from semaug.video import Video


def search(
    episode: Episode, masks: Segmenter, query: Query
) -> tuple[dict[str, Found], dict[str, str]]:
    """The cameras that show the region, and why each of the others doesn't."""
    seen, missed = {}, {}
    for camera in episode.frames:
        try:
            found = masks.find(episode, camera, query)
        except Rejected as reason:
            missed[camera] = str(reason)
            continue
        if query.kind == "object" or any(found.editable(t).any() for t in range(len(episode))):
            seen[camera] = found
        else:
            missed[camera] = f"the {query.target!r} is always covered"
    return seen, missed


def bare(found: Found) -> Track:
    """Where the region itself shows."""
    return Track(*found.target.shape).filled(map(found.editable, range(len(found.target))))


def canvas_of(video: Video, masks: Track) -> Canvas:
    source = recorded(video)
    known = _remembered(key_of(source.fingerprint(), masks.to_bytes()))
    if not known:
        fixed = is_fixed(source) and not slides(source, masks)
        known.append(None if fixed else np.array(list(follow(source, masks))))
    moves = known[0]
    return Canvas.fixed(video, masks) if moves is None else Canvas.moving(video, masks, moves)


def recorded(video: Video) -> Video:
    """The frames before any edit."""
    return video.stages()[0].source if isinstance(video, EditedVideo) else video


@lru_cache(1024)
def _remembered(key: str) -> list[np.ndarray | None]:
    """A place for a camera's motion, which all variants of its episode share."""
    return []
