"""One episode's rows within a Parquet file that may hold several."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from PIL import Image

from semaug.formats.base import reading
from semaug.store.keys import file_key, key_of
from semaug.video import Pixels


@dataclass(frozen=True)
class Rows:
    """
    Attributes:
        episode: The `episode_index` to select, or None for the whole file.
    """

    path: Path
    episode: int | None = None

    def table(self, columns: Sequence[str]) -> pa.Table:
        selecting = () if self.episode is None else ("episode_index",)
        with reading(self.path):
            table = _read(self.path, self.path.stat().st_mtime_ns, (*columns, *selecting))
        if selecting:
            rows = np.flatnonzero(table["episode_index"].to_numpy() == self.episode)
            table = table.take(rows)
        return table


def matrix(column: pa.ChunkedArray) -> NDArray[np.float64]:
    """(T, size), from a column of scalars or of lists."""
    values = column.combine_chunks()
    while pa.types.is_nested(values.type):
        sizes = values.value_lengths()
        if sizes.null_count or len(sizes.unique()) > 1:
            raise ValueError("a column's rows differ in size")
        values = values.flatten()
    return values.to_numpy(zero_copy_only=False).astype(np.float64).reshape(len(column), -1)


@dataclass(frozen=True)
class ImageColumn:
    """A camera whose frames are image files inside the table."""

    rows: Rows
    column: str
    length: int

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return (self.length, *self.read([0]).shape[1:])

    def fingerprint(self) -> str:
        return key_of(file_key(self.rows.path), self.rows.episode, self.column)

    def read(self, steps: Sequence[int]) -> Pixels:
        cells = self.rows.table([self.column])[self.column]
        with reading(self.rows.path):
            files = (io.BytesIO(cells[step]["bytes"].as_py()) for step in steps)
            return np.stack([np.asarray(Image.open(file).convert("RGB")) for file in files])


@lru_cache(maxsize=4)
def _read(path: Path, modified: int, columns: tuple[str, ...]) -> pa.Table:
    """Those of the columns that the file has."""
    with pq.ParquetFile(path) as file:
        return file.read([name for name in file.schema_arrow.names if name in columns])
