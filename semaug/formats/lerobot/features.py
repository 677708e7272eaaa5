"""An episode's cameras and columns, under the names and in the shapes that LeRobot expects."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from semaug.episode import Episode
from semaug.errors import SemaugError, listing
from semaug.formats.lerobot.reader import INDICES
from semaug.origin import TASK, Column
from semaug.spec import Spec
from semaug.video import Floats

# The most that Hugging Face's arrays have, beside time.
AXES = 5


@dataclass(frozen=True)
class Features:
    """
    Attributes:
        cameras: Each camera's key in the export, by its name in the episodes.
        columns: As `info.json` lists them, without the cameras and the indices.
        lost: Columns that fit no array, or that not all episodes have in one shape.
    """

    fps: int
    cameras: dict[str, str]
    columns: dict[str, dict[str, Any]]
    lost: list[str]

    @classmethod
    def of(cls, episodes: Sequence[Episode]) -> "Features":
        if not (first := episodes[0]).actions.size:
            raise SemaugError("A LeRobot dataset needs actions, and plain videos have none.")
        fps, cameras = _whole_rate(first.fps), _camera_keys(first.frames)
        shared: dict[str, Any] = {}
        for place, episode in enumerate(episodes):
            own = {name: _feature(one) for name, one in columns_of(episode).items()}
            shared = {
                name: _merged(shared.get(name), own.get(name)) if place else own[name]
                for name in shared | own
            }
        del shared[TASK]
        columns = {n: one for n, one in shared.items() if one and n not in cameras.values()}
        return cls(fps, cameras, columns, [name for name in shared if name not in columns])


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
        tasks = np.where(own.values.ravel() == own.values.flat[0], tasks, own.values.ravel())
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


def _feature(column: Column | None) -> dict[str, Any] | None:
    if column is None:
        return None
    if column.indexed:
        column = replace(column, values=np.zeros(len(column.values), np.int64))
    shape = list(column.values.shape[1:]) or [1]
    if len(shape) > AXES or 0 in shape or (column.is_text and shape != [1]):
        return None
    dtype = "string" if column.is_text else column.values.dtype.name
    return {"dtype": dtype, "shape": shape, "names": column.names and list(column.names)}


def _merged(one: dict[str, Any] | None, other: dict[str, Any] | None) -> dict[str, Any] | None:
    if not one or not other or one["shape"] != other["shape"]:
        return None
    if "string" in (kinds := {one["dtype"], other["dtype"]}):
        return one if len(kinds) == 1 else None
    return one | {"dtype": np.result_type(*kinds).name}


def _camera_keys(cameras: Iterable[str]) -> dict[str, str]:
    """A key names a folder too, and policies see it only if it starts with `observation`."""
    keys = {}
    for camera in cameras:
        key = re.sub(r'[/\\<>:"|?*\x00-\x1f]', "_", camera)
        keys[camera] = key if key.startswith("observation.") else f"observation.images.{key}"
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
