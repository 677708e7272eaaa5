"""What every reader offers, and the parts that they share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, Protocol, TypeVar, overload

from semaug.episode import Episode
from semaug.errors import SemaugError, first_line, listing

Entry = TypeVar("Entry")


class Format(Protocol):
    layout: str

    def recognises(self, path: Path) -> bool: ...

    def open(self, path: Path, cameras: Sequence[str] | None) -> Sequence[Episode]: ...


class LazyEpisodes(Sequence[Episode], Generic[Entry]):
    """Reads an episode each time that it is asked for, and holds on to none."""

    def __init__(self, entries: Sequence[Entry], read: Callable[[Entry], Episode]) -> None:
        self._entries, self._read = entries, read

    def __len__(self) -> int:
        return len(self._entries)

    @overload
    def __getitem__(self, index: int) -> Episode: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Episode]: ...
    def __getitem__(self, index: int | slice) -> Episode | Sequence[Episode]:
        if isinstance(index, slice):
            return LazyEpisodes(self._entries[index], self._read)
        return self._read(self._entries[index])

    def __repr__(self) -> str:
        return f"<{len(self)} episodes>"


def choose_cameras(available: Sequence[str], wanted: Sequence[str] | None) -> list[str]:
    """Full names for the wanted cameras, so that "left" finds "observation.images.left"."""
    if wanted is None:
        return list(available)
    chosen = []
    for name in map(str, [wanted] if isinstance(wanted, str) else wanted):
        endings = [camera for camera in available if camera.endswith(f".{name}")]
        matches = [name] if name in available else endings
        if len(matches) != 1:
            problem = "More than one camera is called" if matches else "There is no camera"
            raise SemaugError(f"{problem} {name!r}. Choose from {listing(matches or available)}.")
        chosen += matches
    if not chosen:
        raise SemaugError(f"No camera is chosen. Choose from {listing(available)}.")
    return list(dict.fromkeys(chosen))


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Names the file in whatever goes wrong with it."""
    try:
        yield
    except SemaugError:
        raise
    # PyAV, Arrow, Pillow and json each have error types of their own.
    except Exception as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else first_line(error)
        raise SemaugError(f"{path} can't be read ({cause}). Restore it from its source.") from error
