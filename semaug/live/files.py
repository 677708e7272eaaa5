"""The files of a live dataset, which docs/live.md describes. Most are named by their content."""

import hashlib
import io
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from semaug.errors import SemaugError
from semaug.store.files import atomic, read_json
from semaug.video import Mask, Pixels

# A dataset gets the second only if a variant has `stages`, which earlier readers would misread.
FORMAT, WITH_STAGES = 1, 2
MANIFEST, VETOES = "live.json", "vetoes.txt"
# A process keeps about this many bytes of the bank's pictures decoded.
KEPT_BYTES = 2**27


def is_live(path: object) -> bool:
    """Whether a value of `data.path` names a live dataset, finished or not."""
    return isinstance(path, str | os.PathLike) and Path(path, MANIFEST).expanduser().is_file()


def read_manifest(folder: Path) -> dict[str, Any]:
    if not is_live(folder):
        raise SemaugError(
            f"{folder} isn't a live dataset. `semaug augment data.path=SOURCE live=DIR` makes one."
        )
    with readable(folder / MANIFEST):
        manifest = dict(read_json(folder / MANIFEST))
        if manifest["format"] not in (FORMAT, WITH_STAGES):
            raise SemaugError(f"{folder} is from a later version of semaug. Upgrade to read it.")
    return manifest


def episode_file(folder: Path, number: int) -> Path:
    return folder / "episodes" / f"{number:06d}.json"


@contextmanager
def readable(path: Path) -> Iterator[None]:
    """Turns any failure to read the file into one error that says what to do."""
    try:
        yield
    except (OSError, EOFError, ValueError, KeyError, TypeError, zlib.error, cv2.error) as error:
        raise SemaugError(
            f"{path} is missing or damaged. Copy the live dataset again, or delete it and build "
            "it anew."
        ) from error


def save(folder: Path, kind: str, suffix: str, data: bytes) -> str:
    """Writes a file unless an equal one is there, and returns its path within the folder."""
    name = f"{kind}/{hashlib.sha256(data).hexdigest()[:32]}{suffix}"
    if not (folder / name).exists():
        with atomic(folder / name) as partial:
            partial.write_bytes(data)
    return name


def is_saved(path: Path) -> bool:
    """Whether the file has a name that `save` gives."""
    return re.fullmatch(r"[0-9a-f]{32}\.\w{3,4}", path.name) is not None


@lru_cache(4096)
def inside(folder: Path, name: str) -> Path:
    """The path of a file that a record names. No record can point outside the folder."""
    if not re.fullmatch(r"\w+/\w+\.\w+", name):
        raise SemaugError(f"{folder} is damaged: it names the file {name!r}. Build it anew.")
    return folder / name


def joined(parts: Iterable[bytes]) -> bytes:
    """One part for each step, after a table of where each starts and where the last one ends."""
    parts = list(parts)
    starts = np.cumsum([8 * (len(parts) + 1), *map(len, parts)], dtype="<i8")
    return starts.tobytes() + b"".join(parts)


def read_part(path: Path, step: int) -> bytes:
    """One step's part of a file that `joined` made."""
    with path.open("rb", buffering=0) as file:
        start, end = np.frombuffer(os.pread(file.fileno(), 16, 8 * step), "<i8").tolist()
        return os.pread(file.fileno(), end - start, start)


def pack_mask(mask: Mask) -> bytes:
    """Each row of bits is stored as its change from the row above, which is mostly zeros."""
    rows = np.packbits(mask, axis=1)
    rows[1:] ^= rows[:-1].copy()
    # Column by column, since an outline that runs down the picture then fills adjacent bytes.
    return zlib.compress(rows.T.tobytes(), 9)


def unpack_mask(data: bytes, height: int, width: int) -> Mask:
    changes = np.frombuffer(zlib.decompress(data), np.uint8).reshape(-1, height)
    rows = np.ascontiguousarray(np.bitwise_xor.accumulate(changes, axis=1).T)
    return np.unpackbits(rows, axis=1, count=width).view(bool)


@dataclass(frozen=True)
class StoredMasks(Sequence[Mask]):
    """A file of masks, which are read one step at a time.

    Attributes:
        shape: (T, H, W).
    """

    path: Path
    shape: Sequence[int]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, step: int) -> Mask:  # type: ignore[override]
        step = range(len(self))[step]
        with readable(self.path):
            return unpack_mask(read_part(self.path, step), *self.shape[1:])


def pack_array(array: np.ndarray) -> bytes:
    np.save(file := io.BytesIO(), array, allow_pickle=False)
    return file.getvalue()


def read_array(path: Path) -> np.ndarray:
    with readable(path):
        return np.load(path, allow_pickle=False)


def pack_png(picture: Pixels) -> bytes:
    """For grey pictures (H, W), and for RGBA ones (H, W, 4)."""
    stored = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGBA2BGRA)
    return cv2.imencode(".png", stored, [cv2.IMWRITE_PNG_COMPRESSION, 9])[1].tobytes()


def pack_webp(picture: Pixels) -> bytes:
    """For RGB pictures. WebP takes a fraction of JPEG's room, for a loss that can't be seen."""
    stored = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".webp", stored, [cv2.IMWRITE_WEBP_QUALITY, 92])[1].tobytes()


def read_picture(path: Path) -> Pixels:
    """A grey, RGB or RGBA picture."""
    with readable(path):
        stored = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
        if stored is None:
            raise ValueError("it is no picture")
    if stored.ndim == 2:
        return stored
    return cv2.cvtColor(stored, cv2.COLOR_BGR2RGB if stored.shape[2] == 3 else cv2.COLOR_BGRA2RGBA)


@cache
def picture_reader(size: int) -> Callable[[Path], Pixels]:
    """`read_picture` for pictures of about `size` bytes, which keeps the recent ones decoded."""
    return lru_cache(max(8, KEPT_BYTES // size))(read_picture)
