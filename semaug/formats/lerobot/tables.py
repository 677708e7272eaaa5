"""The Parquet files of a LeRobot v3.0 dataset, and its statistics."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from semaug.episode import Episode
from semaug.formats.lerobot.features import Features, columns_of
from semaug.formats.lerobot.reader import INDICES
from semaug.formats.lerobot.statistics import WIDEST, of_numbers, of_pixels
from semaug.origin import TASK
from semaug.store.files import atomic, write_json

DATA_PATH = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
FILES_PER_CHUNK, EPISODES_PER_TABLE = 1000, 100
INDEX_FEATURES = {
    name: {"dtype": "float32" if name == "timestamp" else "int64", "shape": [1], "names": None}
    for name in INDICES
}
# LeRobot takes a task's text from pandas' index, and would otherwise get its row number.
TASKS_FOR_PANDAS = {
    "index_columns": ["task"],
    "column_indexes": [],
    "pandas_version": "2.2.0",
    "columns": [
        {"name": name, "field_name": name, "pandas_type": kind, "numpy_type": dtype, "metadata": {}}
        for name, kind, dtype in (("task_index", "int64", "int64"), ("task", "unicode", "object"))
    ],
}

# For one episode: each camera's key, and the histogram (3, 256) of its pixels.
Histograms = Mapping[str, NDArray[np.int64]]


def place_of(file: int) -> dict[str, int]:
    return dict(zip(("chunk_index", "file_index"), divmod(file, FILES_PER_CHUNK), strict=True))


class Tables:
    """
    Attributes:
        tasks: Each text's number, in order.
        steps: How many are written.
    """

    def __init__(self, root: Path, features: Features) -> None:
        self.root, self.features = root, features
        self.tasks: dict[str, int] = {}
        self.steps = 0
        self._listed: list[dict[str, Any]] = []
        self._numbers: dict[str, list[NDArray[Any]]] = defaultdict(list)

    def write(self, episodes: Sequence[Episode], pixels: Sequence[Histograms]) -> None:
        for file, first in enumerate(range(0, len(episodes), EPISODES_PER_TABLE)):
            numbers = range(len(episodes))[first : first + EPISODES_PER_TABLE]
            tables = (self._table(episodes[number], file, pixels[number]) for number in numbers)
            path, opening = self.root / DATA_PATH.format(**place_of(file)), next(tables)
            with atomic(path) as partial, pq.ParquetWriter(partial, opening.schema) as writer:
                # A row group for each episode, as LeRobot writes them.
                for table in chain([opening], tables):
                    writer.write_table(table)

        tasks = pa.table({"task_index": [*self.tasks.values()], "task": [*self.tasks]})
        for name, table in {
            "tasks": tasks.replace_schema_metadata({"pandas": json.dumps(TASKS_FOR_PANDAS)}),
            "episodes/chunk-000/file-000": pa.Table.from_pylist(self._listed),
        }.items():
            with atomic(self.root / f"meta/{name}.parquet") as partial:
                pq.write_table(table, partial)
        stats = {name: of_numbers(np.concatenate(parts)) for name, parts in self._numbers.items()}
        for key in self.features.cameras.values():
            stats[key] = of_pixels(np.sum([one[key] for one in pixels], axis=0), self.steps)
        write_json(self.root / "meta/stats.json", stats, indent=2)

    def _table(self, episode: Episode, file: int, pixels: Histograms) -> pa.Table:
        number, steps, fps = len(self._listed), np.arange(len(episode)), self.features.fps
        columns: Any = columns_of(episode)
        arrays: dict[str, NDArray[Any]] = {
            "timestamp": (steps / fps).astype(np.float32),
            "frame_index": steps,
            "episode_index": np.full(len(steps), number),
            "index": self.steps + steps,
            "task_index": self._task_numbers(columns[TASK].values),
        }
        for name, feature in self.features.columns.items():
            values = columns[name].values
            values = self._task_numbers(values) if columns[name].indexed else values
            values = values if feature["dtype"] == "string" else values.astype(feature["dtype"])
            # LeRobot stores a single number bare, and not as a list.
            arrays[name] = values.ravel() if feature["shape"] == [1] else values

        stats = {key: of_pixels(counts, len(steps)) for key, counts in pixels.items()}
        for name, values in arrays.items():
            if values.dtype.kind != "U" and prod(values.shape[1:]) <= WIDEST:
                stats[name] = of_numbers(values)
                self._numbers[name].append(values)
        span = place_of(number) | {"from_timestamp": 0.0, "to_timestamp": len(steps) / fps}
        groups: dict[str, Mapping[str, Any]] = {
            "data": place_of(file),
            **{f"videos/{key}": span for key in pixels},
            **{f"stats/{name}": own for name, own in stats.items()},
            "meta/episodes": place_of(0),
        }
        self._listed.append(
            {
                "episode_index": number,
                "tasks": list(dict.fromkeys(columns[TASK].values.tolist())),
                "length": len(steps),
                "dataset_from_index": self.steps,
                "dataset_to_index": self.steps + len(steps),
                **{f"{group}/{key}": one[key] for group, one in groups.items() for key in one},
            }
        )
        self.steps += len(steps)
        return pa.table({name: _arrow(values) for name, values in arrays.items()})

    def _task_numbers(self, texts: NDArray[np.str_]) -> NDArray[np.int64]:
        return np.array([self.tasks.setdefault(text, len(self.tasks)) for text in texts.tolist()])


def _arrow(values: NDArray[Any]) -> pa.Array:
    nested = pa.array(values.ravel())
    for size in reversed(values.shape[1:]):
        nested = pa.FixedSizeListArray.from_arrays(nested, size)
        if values.ndim > 2:
            # Hugging Face keeps arrays of several axes in lists of no fixed size.
            nested = nested.cast(pa.list_(nested.type.value_type))
    return nested
