"""Demonstrations that are kept on disk, since a live dataset reads its frames from there."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from semaug.episode import Episode
from semaug.formats import open_dataset
from semaug.sim.base import Simulator
from semaug.sim.expert import collect
from semaug.store.codec import Codec
from semaug.store.files import atomic, locked
from semaug.store.shards import is_whole, write_shard

# The exact masks of all episodes, each as EPISODE/CAMERA/LABEL.
MASKS = "masks.npz"


def recorded(env: Simulator, count: int, folder: Path) -> list[Episode]:
    """The expert's episodes and their masks, as the folder holds them. It is filled only once."""
    shards = [folder / f"{number:06d}.tar" for number in range(count)]
    # The lock lies outside the folder, whose files a live dataset checks for changes.
    with locked(folder):
        if not ((folder / MASKS).exists() and all(map(is_whole, shards))):
            _write(collect(env, count), shards, folder / MASKS)
    masks: list[dict[str, dict[str, np.ndarray]]] = [{} for _ in shards]
    with np.load(folder / MASKS) as stored:
        for key, one in stored.items():
            number, camera, label = key.split("/", 2)
            masks[int(number)].setdefault(camera, {})[label] = one
    return [replace(one, masks=own) for one, own in zip(open_dataset(folder), masks, strict=True)]


def _write(episodes: list[Episode], shards: list[Path], masks: Path) -> None:
    for shard, episode in zip(shards, episodes, strict=True):
        write_shard(shard, episode, Codec())
    arrays: dict[str, Any] = {
        f"{number}/{camera}/{label}": one
        for number, episode in enumerate(episodes)
        for camera, labelled in (episode.masks or {}).items()
        for label, one in labelled.items()
    }
    with atomic(masks) as partial, partial.open("wb") as file:
        np.savez_compressed(file, **arrays)
