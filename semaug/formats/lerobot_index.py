"""Where each episode of a LeRobot dataset lies.

Path templates and totals in `info.json` are often wrong, so the files are found by listing them.
That also keeps metadata from pointing outside the dataset.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from semaug.formats.base import reading
from semaug.formats.parquet import Rows


@dataclass(frozen=True)
class Entry:
    """
    Attributes:
        videos: For each camera its file, and the episode's start and end in it, in seconds.
    """

    number: int
    rows: Rows
    videos: dict[str, tuple[Path, float, float | None]] = field(default_factory=dict)


@dataclass(frozen=True)
class Index:
    """
    Attributes:
        listed: What the metadata says of each episode, whether or not it has files.
    """

    entries: list[Entry]
    tasks: dict[int, str]
    listed: dict[int, dict[str, Any]]


def index_v2(root: Path) -> Index:
    """One table and one video a camera for each episode."""
    tables = _numbered(root / "data", "episode_*.parquet")
    entries = {numbers[-1]: Entry(numbers[-1], Rows(path)) for path, numbers in tables}
    for path, numbers in _numbered(root / "videos", "episode_*.mp4"):
        if numbers[-1] in entries:
            entries[numbers[-1]].videos[_camera(path)] = (path, 0.0, None)
    tasks = _json_lines(root / "meta/tasks.jsonl", "task_index")
    return Index(
        [entries[number] for number in sorted(entries)],
        {number: row.get("task", "") for number, row in tasks.items()},
        _json_lines(root / "meta/episodes.jsonl", "episode_index"),
    )


def index_v3(root: Path, fps: float) -> Index:
    """Tables and videos hold many episodes, and each camera moves to a new file on its own."""
    listed = {}
    for path, _ in _numbered(root / "meta/episodes", "*.parquet"):
        with reading(path):
            columns = [name for name in pq.read_schema(path).names if not name.startswith("stats/")]
            rows = pq.read_table(path, columns=columns).to_pylist()
            listed.update({row["episode_index"]: row for row in rows})
    files: dict[str, dict[tuple[int, ...], Path]] = {}
    for path, numbers in _numbered(root / "videos", "file-*.mp4"):
        files.setdefault(_camera(path), {})[numbers] = path

    entries, steps_before = [], 0
    for path, _ in _numbered(root / "data", "*.parquet"):
        with reading(path):
            column = Rows(path).table(["episode_index"])["episode_index"].to_numpy()
        for number, length in np.transpose(np.unique(column, return_counts=True)).tolist():
            entry, row = Entry(number, Rows(path, number)), listed.get(number, {})
            for camera, paths in files.items():
                chunk, file, start, stop = (
                    row.get(f"videos/{camera}/{name}")
                    for name in ("chunk_index", "file_index", "from_timestamp", "to_timestamp")
                )
                if start is not None and (chunk, file) in paths:
                    stop = start + length / fps if stop is None else stop
                    entry.videos[camera] = (paths[chunk, file], start, stop)
                elif start is None and len(paths) == 1:
                    span = steps_before / fps, (steps_before + length) / fps
                    entry.videos[camera] = (next(iter(paths.values())), *span)
            entries.append(entry)
            steps_before += length
    return Index(sorted(entries, key=lambda entry: entry.number), _tasks_v3(root), listed)


def _tasks_v3(root: Path) -> dict[int, str]:
    if not (path := root / "meta/tasks.parquet").exists():
        return {}
    with reading(path):
        table = pq.read_table(path).to_pydict()
        # The text is pandas' index, which has no name in most files.
        texts = table["task" if "task" in table else "__index_level_0__"]
        return dict(zip(table["task_index"], texts, strict=True))


def _json_lines(path: Path, key: str) -> dict[int, dict[str, Any]]:
    if not path.exists():
        return {}
    with reading(path):
        rows = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
        return {row[key]: row for row in rows}


def _numbered(folder: Path, pattern: str) -> Iterator[tuple[Path, tuple[int, ...]]]:
    """Files such as chunk-000/file-002.mp4, each with its chunk, if it has one, and its number."""
    # Fixed depths, since a recursive glob doesn't enter folders that are links.
    for path in sorted(path for depth in range(3) for path in folder.glob("*/" * depth + pattern)):
        if own := re.fullmatch(r"(?:episode_|file-)(\d+)", path.stem):
            chunk = re.findall(r"chunk-(\d+)/", path.relative_to(folder).as_posix())
            yield path, tuple(map(int, [*chunk, own[1]]))


def _camera(video: Path) -> str:
    return next(folder.name for folder in video.parents if not folder.name.startswith("chunk-"))
