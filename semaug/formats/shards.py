"""semaug's own shards: a cache, any folder of its tars, or one of them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from semaug.episode import Episode
from semaug.errors import SemaugError
from semaug.formats.base import Choice, Contents, check_steps, reading
from semaug.formats.choosing import choose_cameras, refuse_split
from semaug.formats.pictures import Pictures
from semaug.origin import Origin
from semaug.store.cache import VERSION
from semaug.store.shards import Shard
from semaug.video import Frames


def open_contents(root: Path, files: Sequence[Path], choice: Choice) -> Contents:
    refuse_split(choice, root)
    if choice.actions or choice.state:
        raise SemaugError(f"{root} has no columns. Leave out data.actions and data.state.")
    # A cache keeps rejected edits too, only to be looked at.
    kept = [path for path in files if path.parts[-4:-2] != (VERSION, "rejected")]
    if not kept:
        raise SemaugError(f"{root} holds only rejected edits. `semaug review` shows them.")
    reads = {number: partial(_episode, path, number, choice) for number, path in enumerate(kept)}
    return Contents("semaug shards", reads)


def _episode(path: Path, number: int, choice: Choice) -> Episode:
    with reading(path):
        episode = (shard := Shard(path)).episode()
    check_steps(path, len(episode))
    cameras = list(episode.frames)
    videos = {
        camera: Pictures(path, len(episode), partial(shard.jpegs, cameras.index(camera)))
        for camera in choose_cameras(cameras, choice.cameras)
    }
    return replace(episode, frames=Frames(videos), origin=Origin(number))
