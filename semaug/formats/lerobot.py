"""LeRobot datasets, versions 2.0, 2.1 and 3.0."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from semaug.episode import Episode
from semaug.errors import SemaugError, listing
from semaug.formats.base import LazyEpisodes, choose_cameras, reading
from semaug.formats.lerobot_index import Entry, index_v2, index_v3
from semaug.formats.mp4 import Clip
from semaug.formats.parquet import ImageColumn, matrix
from semaug.store.files import read_json
from semaug.video import Floats, Frames, Video

log = logging.getLogger(__name__)


class LeRobot:
    layout = "a LeRobot dataset (the folder that holds meta/info.json)"

    def recognises(self, path: Path) -> bool:
        return (path / "meta/info.json").is_file()

    def open(self, path: Path, cameras: Sequence[str] | None) -> Sequence[Episode]:
        reader = _Reader(path, cameras)
        return LazyEpisodes(reader.entries, reader.episode)


class _Reader:
    def __init__(self, root: Path, cameras: Sequence[str] | None) -> None:
        with reading(root / "meta/info.json"):
            info = read_json(root / "meta/info.json")
            version, self.fps = str(info["codebase_version"]), float(info["fps"])
            self.features: dict[str, Any] = dict(info["features"])
        if version.lstrip("v") not in ("2.0", "2.1", "3.0"):
            raise SemaugError(f"{root} is LeRobot {version}. Convert it to v2.0, v2.1 or v3.0.")
        if not self.fps > 0:
            raise SemaugError(f"{root}/meta/info.json gives fps={self.fps}. Set the true rate.")
        self.index = index_v3(root, self.fps) if "3" in version else index_v2(root)
        entries = self.index.entries
        if not entries:
            raise SemaugError(f"{root} holds no episodes. Record or download some first.")

        with reading(entries[0].rows.path):
            schema = pq.read_schema(entries[0].rows.path)
        self.actions = _columns(schema.names, "action", "actions")
        self.state = _columns(schema.names, "observation.state", "state")
        if not self.actions:
            raise SemaugError(f"{root} has no 'action' column, only {listing(schema.names)}.")
        self.images = [column.name for column in schema if _is_image(column.type)]
        present = {*self.images, *(camera for entry in entries for camera in entry.videos)}
        declared = [name for name, kind in self.features.items() if kind.get("dtype") == "video"]
        ordered = dict.fromkeys([*self.features, *sorted(present)])
        available = [name for name in ordered if name in present and not self._is_depth(name)]
        if not available:
            raise SemaugError(f"{root} has no camera frames. Download its videos folder too.")
        self.cameras = choose_cameras(available, cameras)

        filmed = set(self.cameras) - set(self.images)
        self.entries = [entry for entry in entries if filmed <= set(entry.videos)]
        if not self.entries:
            raise SemaugError(
                f"No episode of {root} has all of {listing(self.cameras)}. Choose fewer."
            )
        expected = {*self.index.listed, *(entry.number for entry in entries)}
        skipped: dict[str, list[Any]] = {
            "episodes": sorted(expected - {entry.number for entry in self.entries}),
            "cameras": [name for name in declared if name not in present and cameras is None],
        }
        if parts := [f"{kind} {listing(names, 4)}" for kind, names in skipped.items() if names]:
            log.warning("%s has no files for %s. They are skipped.", root, "; ".join(parts))

    def episode(self, entry: Entry) -> Episode:
        table = entry.rows.table(
            [*self.actions, *self.state, "timestamp", "task_index", "next.success"]
        )
        with reading(entry.rows.path):
            actions, action_names = self._vectors(table, self.actions)
            state, state_names = self._vectors(table, self.state) if self.state else (None, None)
            times = np.arange(len(table)) / self.fps
            if "timestamp" in table.column_names:
                times = matrix(table["timestamp"])[:, 0]
            labelled = "next.success" in table.column_names
            success = bool(matrix(table["next.success"]).any()) if labelled else None

        def video(camera: str) -> Video:
            if camera in self.images:
                return ImageColumn(entry.rows, camera, len(table))
            path, start, stop = entry.videos[camera]
            return Clip(path, times - times[0], start, stop)

        return Episode(
            frames=Frames({camera: video(camera) for camera in self.cameras}),
            actions=actions,
            instruction=self._instruction(entry, table),
            state=state,
            fps=self.fps,
            success=success,
            name=f"episode {entry.number}",
            action_names=action_names,
            state_names=state_names,
        )

    def _vectors(self, table: pa.Table, columns: list[str]) -> tuple[Floats, tuple[str, ...]]:
        """The columns side by side (T, size), and a name for each number."""
        parts = [matrix(table[column]) for column in columns]
        names: list[str] = []
        for column, part in zip(columns, parts, strict=True):
            given = self.features.get(column, {}).get("names") or []
            if isinstance(given, dict):
                given = [name for group in given.values() for name in np.ravel(group)]
            if len(set(map(str, given))) != part.shape[1]:
                given = (
                    [f"{column}.{i}" for i in range(part.shape[1])]
                    if part[0, 1:].size
                    else [column]
                )
            elif len(columns) > 1:
                given = [f"{column}.{name}" for name in given]
            names += map(str, given)
        return np.concatenate(parts, axis=1, dtype=np.float32), tuple(names)

    def _instruction(self, entry: Entry, table: pa.Table) -> str:
        text = None
        if "task_index" in table.column_names:
            text = self.index.tasks.get(int(matrix(table["task_index"])[0, 0]))
        if not isinstance(text, str):
            listed = self.index.listed.get(entry.number, {}).get("tasks") or [""]
            text = listed if isinstance(listed, str) else str(listed[0])
        # Some converters join absent annotations, and leave only the separators.
        return text.strip() if any(letter.isalnum() for letter in text) else ""

    def _is_depth(self, camera: str) -> bool:
        feature = self.features.get(camera, {})
        details = feature.get("info") or feature.get("video_info") or {}
        return bool(details.get("is_depth_map") or details.get("video.is_depth_map"))


def _columns(names: list[str], usual: str, other: str) -> list[str]:
    """The one column of either name, or else all its parts, such as action.gripper."""
    whole = [name for name in (usual, other) if name in names]
    return whole[:1] or [name for name in names if name.startswith(f"{usual}.")]


def _is_image(kind: pa.DataType) -> bool:
    return pa.types.is_struct(kind) and kind.get_field_index("bytes") >= 0
