"""Recordings on disk, as lazy sequences of episodes."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from semaug.episode import Episode
from semaug.errors import SemaugError
from semaug.formats.base import Format
from semaug.formats.lerobot import LeRobot

FORMATS: tuple[Format, ...] = (LeRobot(),)


def open_dataset(
    path: str | PathLike[str], cameras: Sequence[str] | None = None
) -> Sequence[Episode]:
    """The episodes at `path`. Opening decodes nothing, and nothing is ever written there.

    Args:
        cameras: Those to keep, by full name or by its last part. All by default.
    """
    root = Path(path).expanduser()
    if not root.exists():
        raise SemaugError(f"{root} doesn't exist. Give the path of a dataset's folder.")
    for candidate in FORMATS:
        if candidate.recognises(root):
            return candidate.open(root, cameras)
    if root.is_dir() and not any(root.iterdir()):
        raise SemaugError(f"{root} is empty. Give the path of a dataset's folder.")
    layouts = " or ".join(candidate.layout for candidate in FORMATS)
    raise SemaugError(f"{root} isn't a dataset that semaug can read. Give the path of {layouts}.")
