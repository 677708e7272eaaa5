"""LeRobot datasets, versions 2.0, 2.1 and 3.0."""

import re
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from semaug.episode import Episode
from semaug.errors import SemaugError, listing
from semaug.formats.base import Choice, Contents, reading
from semaug.formats.choosing import (
    as_instruction,
    as_list,
    choose_columns,
    common_cameras,
    is_depth,
    refuse_split,
    undecided,
    vectors,
)
from semaug.formats.lerobot.index import read_index
from semaug.formats.lerobot.parquet import Rows, array
from semaug.formats.lerobot.provenance import UNFINISHED, read_provenance
from semaug.formats.mp4 import Clip
from semaug.formats.pictures import Pictures
from semaug.origin import TASK, Column, Columns, Origin
from semaug.store.files import read_json
from semaug.video import Frames, Video

# Those that only say where a row is. An export makes them anew.
INDICES = ("timestamp", "frame_index", "episode_index", "index", "task_index")
TEXTS = (TASK, f"source.{TASK}", "language_instruction", "instruction")


def open_contents(root: Path, files: Sequence[Path], choice: Choice) -> Contents:
    refuse_split(choice, root)
    return _Dataset(root, choice).contents()


class _Dataset:
    def __init__(self, root: Path, choice: Choice) -> None:
        self.root, self.choice, self.info = root, choice, _info(root)
        self.version = str(self.info.get("codebase_version", "")).lstrip("v")
        if self.version[:1] not in ("", "2", "3"):
            raise SemaugError(f"{root} is LeRobot v{self.version}. Convert it to v2.1 or v3.0.")
        self.index = read_index(root, self.version)
        if not self.index.entries:
            raise SemaugError(f"{root} holds no episodes. Record or download some first.")
        self.provenance = read_provenance(root)

        first = next(iter(self.index.entries.values())).rows
        schema = first.schema()
        self.images = [column.name for column in schema if self._is_image(column)]
        names = [name for name in schema.names if name not in (*self.images, *INDICES)]
        self.actions = _actions(root, names, choice)
        parts = [name for name in names if name.startswith("observation.state.")]
        self.state = choose_columns(names, choice.state, ["observation.state"], ["state"], parts)
        self.fps, self.notes = self._rate(first)

        filmed = [[*self.images, *entry.videos] for entry in self.index.entries.values()]
        self.present = dict.fromkeys(camera for cameras in filmed for camera in cameras)
        self.depth = [name for name in self.present if self._is_depth(name)]
        if choice.cameras is None:
            filmed = [[name for name in cameras if name not in self.depth] for cameras in filmed]
        if not any(filmed):
            raise SemaugError(f"{root} has no camera frames. Download its videos folder too.")
        self.cameras = common_cameras(filmed, choice)
        if choice.cameras is None:
            declared = [name for name in self.info["features"] if name in self.cameras]
            self.cameras = list(dict.fromkeys([*declared, *self.cameras]))

    def contents(self) -> Contents:
        needed, entries = set(self.cameras) - set(self.images), self.index.entries
        whole = [number for number, entry in entries.items() if needed <= entry.videos.keys()]
        if not whole:
            raise SemaugError(
                f"No episode of {self.root} has all of {listing(self.cameras)}. Choose fewer."
            )
        skipped: dict[str, list[Any]] = {
            "episodes without files": sorted({*self.index.listed, *entries} - {*whole})
        }
        if self.choice.cameras is None:
            features = self.info["features"]
            declared = [name for name in features if features[name].get("dtype") == "video"]
            known = dict.fromkeys([*declared, *self.present])
            lacking = [name for name in known if name not in (*self.cameras, *self.depth)]
            skipped |= {"cameras without files": lacking, "depth maps": self.depth}
        reads = {number: partial(self.episode, number) for number in whole}
        return Contents(f"LeRobot v{self.version}".removesuffix(" v"), reads, skipped)

    def episode(self, number: int) -> Episode:
        entry = self.index.entries[number]
        wanted = (*self.actions, *self.state, "timestamp", "task_index", "next.success", *TEXTS)
        columns = self._columns(entry.rows, wanted)
        with reading(entry.rows.path):
            numbers = vectors(columns, self.actions, self.state)
            steps, stamps = len(numbers["actions"]), columns.get("timestamp")
            times = np.arange(steps) / (self.fps or np.nan)
            if stamps and not stamps.is_text:
                times = stamps.values.reshape(steps).astype(float)

        def video(camera: str) -> Video:
            if camera in self.images:
                return Pictures(entry.rows.path, steps, partial(self._files, entry.rows, camera))
            return Clip(entry.videos[camera], times)

        success, instruction = columns.get("next.success"), self._instruction(number, columns)
        listed = as_list(self.index.listed.get(number, {}).get("tasks") or instruction)
        doubt = "The task of the rows isn't among those that meta/episodes lists"
        return Episode(
            Frames({camera: video(camera) for camera in self.cameras}),
            instruction=instruction,
            fps=self.fps,
            success=bool(success.values.any()) if success else None,
            name=f"episode {number}",
            origin=Origin(
                number,
                partial(self.other_columns, entry.rows),
                robot=self.info.get("robot_type"),
                notes=self.notes,
                doubts=(doubt,) * (instruction not in map(as_instruction, map(str, listed))),
            ),
            **numbers,
            **self.provenance.fields(number, numbers["action_names"]),
        )

    def other_columns(self, rows: Rows) -> Columns:
        columns = self._columns(rows, set(rows.schema().names) - set(self.images))
        return {name: column for name, column in columns.items() if name not in INDICES}

    def _columns(self, rows: Rows, names: Collection[str]) -> Columns:
        table, columns = rows.table(names), dict[str, Column | None]()
        if {TASK, "task_index"} <= {*table.column_names} and self.index.tasks:
            table = table.rename_columns({TASK: f"source.{TASK}"})
        for name in table.column_names:
            if (values := array(table[name])) is None:
                columns[name] = None
                continue
            columns[name] = Column(values, self._names(name))
            # GR00T's annotations are numbers of tasks too, and an export numbers those anew.
            if name == "task_index" or name.startswith("annotation."):
                known = values.dtype.kind in "iuf" and set(values.flat) <= self.index.tasks.keys()
                if known and values.size == len(values):
                    texts = np.array([self.index.tasks[one] or "" for one in values.flat], str)
                    columns[TASK if name == "task_index" else name] = Column(texts, indexed=True)
        return columns

    def _names(self, column: str) -> tuple[str, ...] | None:
        given = self.info["features"].get(column, {}).get("names") or []
        if isinstance(given, dict):
            # Either groups of names, or each name with its place.
            places = all(isinstance(place, int) for place in given.values())
            given = (
                sorted(given, key=given.__getitem__)
                if places
                else [n for one in given.values() for n in np.ravel(one)]
            )
        return tuple(map(str, given)) if isinstance(given, list) and given else None

    def _instruction(self, number: int, columns: Columns) -> str:
        texts = [str(one.values.flat[0]) for one in map(columns.get, TEXTS) if one and one.is_text]
        texts += map(str, as_list(self.index.listed.get(number, {}).get("tasks") or [])[:1])
        return next(filter(None, map(as_instruction, texts)), "")

    def _files(self, rows: Rows, camera: str, steps: Sequence[int]) -> list[bytes]:
        def file(cell: Any) -> bytes:
            if isinstance(cell, bytes) or cell["bytes"]:
                return cell if isinstance(cell, bytes) else cell["bytes"]
            if (path := Path(cell["path"])).is_absolute() or ".." in path.parts:
                raise ValueError(f"it names a picture outside the dataset, {path}")
            return (self.root / path).read_bytes()

        cells = rows.table([camera])[camera]
        return [file(cells[step].as_py()) for step in steps]

    def _rate(self, rows: Rows) -> tuple[float | None, tuple[str, ...]]:
        """The stated rate, unless the timestamps keep to another whole one."""
        stated = self.info["fps"]
        stamps = self._columns(rows, ["timestamp"]).get("timestamp")
        if stamps and not stamps.is_text and stamps.values.size > 2:
            gaps = np.diff(stamps.values.ravel().astype(float))
            rate = round(1 / np.median(gaps)) if np.median(gaps) > 0 else 0
            # Not 1, which is what a column of frame numbers would give.
            steady = rate > 1 and np.allclose(gaps * rate, 1, atol=0.01)
            if steady and not (stated and 0.8 < rate / stated < 1.25):
                return float(rate), (f"The rate is the timestamps' {rate} Hz, not info.json's",)
        return stated, ()

    def _is_image(self, column: pa.Field) -> bool:
        if pa.types.is_struct(column.type):
            return bool(column.type.get_field_index("bytes") >= 0)
        return column.type in (pa.binary(), pa.large_binary()) and (
            self.info["features"].get(column.name, {}).get("dtype") == "image"
        )

    def _is_depth(self, camera: str) -> bool:
        feature = self.info["features"].get(camera, {})
        details = feature.get("info") or feature.get("video_info") or {}
        return is_depth(camera) or any(map(details.get, ("is_depth_map", "video.is_depth_map")))


def _info(root: Path) -> dict[str, Any]:
    if not (path := root / "meta/info.json").exists():
        if (root / UNFINISHED).exists():
            raise SemaugError(f"{root} is an unfinished export. Run its command again to go on.")
        raise SemaugError(f"{path} is missing. Download the dataset's meta folder too.")
    with reading(path):
        info = read_json(path)
        features = {name: dict(one or {}) for name, one in (info.get("features") or {}).items()}
        fps = float(info.get("fps") or 0)
        return {**info, "features": features, "fps": fps if 0 < fps < np.inf else None}


def _actions(root: Path, names: Sequence[str], choice: Choice) -> list[str]:
    parts = [name for name in names if re.match(r"actions?[./]", name)]
    alike = [name for name in names if re.search(r"(^|[._/])actions?($|[._/])", name.lower())]
    alike = [name for name in alike if not name.startswith("annotation.")]
    usual = ["action"], ["actions"], parts * (not _overlap(parts)), alike * (len(alike) == 1)
    if chosen := choose_columns(names, choice.actions, *usual):
        return chosen
    raise undecided(root, alike or names)


def _overlap(parts: Sequence[str]) -> bool:
    """Whether they tell one motion twice: by joints and by the hand, or as places and speeds."""
    stems = {re.sub("pos(ition)?s?|vel(ocity|ocities)?|delta|abs|rel|_", "", one) for one in parts}
    spaces = ("joint|qpos", r"cart|pose|tcp|[._]eef?(\b|_)|end.?eff")
    return len(stems) < len(parts) or all(re.search(one, " ".join(parts)) for one in spaces)
