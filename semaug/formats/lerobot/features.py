"""An episode's cameras and columns, under the names and in the shapes that LeRobot expects."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from semaug.episode import Episode
from semaug.errors import SemaugError, listing
from semaug.formats.lerobot.reader import INDICES
from semaug.origin import EMBEDDING, TASK, Column
from semaug.spec import EXPORTED, Spec
from semaug.video import Floats

# The most that Hugging Face's arrays have, beside time.
AXES = 5
# An array of three channels with sides this long is a picture.
PICTURE = 16


@dataclass(frozen=True)
class Features:
    """
    Attributes:
        cameras: Each camera's key in the export, by its name in the episodes.
        columns: As `info.json` lists them, without the cameras and the indices.
        lost: Why each column is left out that is.
    """

    fps: int
    cameras: dict[str, str]
    columns: dict[str, dict[str, Any]]
    lost: dict[str, str]

    @classmethod
    def of(cls, episodes: Sequence[Episode]) -> "Features":
        if not (first := episodes[0]).actions.size:
            raise SemaugError("A LeRobot dataset needs actions, and plain videos have none.")
        fps, cameras = _whole_rate(first.fps), _camera_keys(first.frames)
        shared: dict[str, Any] = {}
        lost: dict[str, str] = {}
        for place, episode in enumerate(episodes):
            own = columns_of(episode)
            for name in {**shared, **own}:
                if why := _unfit(name, own[name]) if name in own else "not every episode has":
                    lost.setdefault(name, why)
                elif place and name not in shared:
                    lost.setdefault(name, "not every episode has")
                elif merged := _merged(feature := _feature(own[name]), shared.get(name, feature)):
                    shared[name] = merged
                else:
                    lost.setdefault(name, "differ in shape or kind between episodes")
        lost |= {key: "have a camera's name" for key in cameras.values() if key in shared}
        return cls(fps, cameras, {n: shared[n] for n in shared if n not in (TASK, *lost)}, lost)


def columns_of(episode: Episode) -> dict[str, Column | None]:
    """With `action`, `observation.state` and each step's task, whatever the source calls them."""
    stored = episode.origin.columns() if episode.origin else {}
    columns = {_key(name, column): column for name, column in stored.items()}
    spec = Spec.of(episode)
    _put(columns, "action", episode.actions, spec.action_names)
    _put(columns, "observation.state", episode.state, spec.state_names)

    tasks = np.full(len(episode), episode.instruction, object)
    if (own := columns.get(TASK)) and own.is_text and own.values.size == len(episode):
        # The steps of a later subtask keep their own text.
        tasks = np.where(
            np.isin(own.values.ravel(), ["", own.values.flat[0]]), tasks, own.values.ravel()
        )
    elif own:
        columns[f"source.{TASK}"] = own
    columns[TASK] = Column(tasks.astype(str), indexed=True)

    if episode.success is not None and "next.success" not in columns:
        last = np.arange(len(episode)) == len(episode) - 1
        columns["next.success"] = Column(last & episode.success)
    return columns


def _put(
    columns: dict[str, Column | None], key: str, values: Floats | None, names: tuple[str, ...]
) -> None:
    """A source's own column stays where it holds the same numbers with more digits."""
    stored = columns.pop(key, None)
    if stored and values is not None and not stored.is_text and stored.values.size == values.size:
        numbers = stored.values.reshape(values.shape)
        if np.array_equal(numbers.astype(np.float32), values, equal_nan=True):
            columns[key] = Column(numbers if numbers.dtype == np.float64 else values, names)
            return
    if stored:
        columns[f"source.{key}"] = stored
    if values is not None:
        columns[key] = Column(values, names)


def _key(name: str, column: Column | None) -> str:
    # LeRobot's policies would take such text for numbers, and fail to normalise it.
    as_input = column and column.is_text and name.startswith(("observation", "action"))
    return f"source.{name}" if as_input or name in INDICES else name


def _unfit(name: str, column: Column | None) -> str | None:
    if column is None:
        return "embed the old instruction" if EMBEDDING.search(name) else "fit no array"
    values, shape = column.values, column.values.shape[1:]
    if len(shape) == 3 and sorted(shape)[0] == 3 and sorted(shape)[1] >= PICTURE:
        return "are pictures, and would stay unedited"
    too_large = values.dtype == np.uint64 and values.max(initial=0) >= 2**63
    if len(shape) > AXES or 0 in shape or too_large or (column.is_text and prod(shape) > 1):
        return "LeRobot can't load"
    return None


def _feature(column: Column | None) -> dict[str, Any]:
    assert column is not None
    dtype = "int64" if column.indexed else "string" if column.is_text else column.values.dtype.name
    shape = list(column.values.shape[1:]) or [1]
    return {"dtype": dtype, "shape": shape, "names": column.names and list(column.names)}


def _merged(one: dict[str, Any], other: dict[str, Any]) -> dict[str, Any] | None:
    kinds = {one["dtype"], other["dtype"]}
    if one["shape"] != other["shape"] or ("string" in kinds and len(kinds) > 1):
        return None
    return other if len(kinds) == 1 else other | {"dtype": np.result_type(*kinds).name}


def _camera_keys(cameras: Iterable[str]) -> dict[str, str]:
    """A key names a folder too, and policies see it only if it starts with `observation`."""
    keys = {}
    for camera in cameras:
        key = re.sub(r'[/\\<>:"|?*\x00-\x1f]', "_", camera)
        keys[camera] = key if key.startswith("observation.") else EXPORTED + key
    if len({key.casefold() for key in keys.values()}) < len(keys):
        raise SemaugError(f"The cameras {listing(keys)} would share a folder. Choose fewer.")
    return keys


def _whole_rate(fps: float | None) -> int:
    if fps is None:
        raise SemaugError(
            "LeRobot needs a frame rate, and this dataset states none. Set data.fps to the rate "
            "that it was recorded at."
        )
    if not np.isclose(round(fps), fps, rtol=0.01):
        raise SemaugError(
            f"LeRobot needs a whole frame rate, which {fps:g} isn't. Set data.fps to a lower one, "
            f"or data.recorded_fps={max(1, round(fps))} to call it that."
        )
    return round(fps)
