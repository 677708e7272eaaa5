"""From a path or a Hugging Face id to a dataset's folder, its format and its files."""

import os
import re
from collections.abc import Sequence
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import cast

from semaug.errors import SemaugError, first_line, listing
from semaug.formats.base import VIDEO_SUFFIXES, Choice, Contents, Reader, files_below
from semaug.formats.choosing import OPTIONS
from semaug.formats.lerobot.provenance import UNFINISHED

HUB_ID = re.compile(r"(?P<name>\w[\w.-]*/\w[\w.-]*)(@(?P<revision>[\w./-]+))?", re.ASCII)
# The module of each format that is one folder, with what such a folder holds.
FOLDERS = {
    "lerobot.reader": ("meta/info.json", UNFINISHED, "data/chunk*/*.parquet"),
    "rlds.reader": ("features.json", "*.tfrecord*"),
}
# That of each format that is loose files. The first wins, as videos often lie beside the others.
LOOSE = {"hdf5.reader": (".hdf5", ".h5", ".hdf"), "videos": VIDEO_SUFFIXES, "shards": (".tar",)}
KNOWN = (
    "a LeRobot or RLDS dataset's folder, HDF5 files, videos, semaug's shards, or a Hugging Face id"
)


def locate(given: str | PathLike[str]) -> Path:
    """Downloads a dataset of the Hub, unless `lerobot-record` has left it on this machine."""
    if (path := Path(given).expanduser()).exists():
        return path
    if not (found := isinstance(given, str) and HUB_ID.fullmatch(given)):
        raise SemaugError(f"{path} doesn't exist. Give {KNOWN}.")
    from huggingface_hub import constants, snapshot_download

    home = Path(os.environ.get("HF_LEROBOT_HOME", Path(constants.HF_HOME, "lerobot"))).expanduser()
    if not found["revision"] and (home / found["name"] / "meta/info.json").exists():
        return home / found["name"]
    try:
        return Path(
            snapshot_download(found["name"], repo_type="dataset", revision=found["revision"])
        )
    # The Hub's errors, and those of whichever HTTP library it uses.
    except Exception as error:
        raise SemaugError(
            f"{given} doesn't exist here, and Hugging Face gives no such dataset "
            f"({first_line(error)}). Check the name; a private one needs `hf auth login`."
        ) from error


def contents_of(root: Path, choice: Choice) -> Contents:
    module, root, files = _recognise(root)
    # Only now, so that one format's libraries don't slow another down.
    reader = cast(Reader, import_module(f"semaug.formats.{module}"))
    return reader.open_contents(root, files, choice)


def _recognise(root: Path) -> tuple[str, Path, Sequence[Path]]:
    nested = _datasets(root) if root.is_dir() else {}
    others = sorted(root.iterdir()) if nested and root not in nested else []
    beside = [path for path in others if path.suffix.lower() in LOOSE["hdf5.reader"]]
    if len(options := [*nested, *beside]) > 1:
        names = listing((str(path.relative_to(root)) for path in options), OPTIONS)
        raise SemaugError(f"{root} holds several datasets. Give one, or a list, of {names}.")
    for folder, module in nested.items():
        return module, folder, []
    files = sorted(files_below(root), key=_natural) if root.is_dir() else [root]
    for module, suffixes in LOOSE.items():
        if own := [path for path in files if path.suffix.lower() in suffixes]:
            return module, root, own
    if not files:
        raise SemaugError(f"{root} is empty. Give {KNOWN}.")
    for folder in root.absolute().parents[:3]:
        if (folder / "meta/info.json").exists() or (folder / "features.json").exists():
            raise SemaugError(f"{root} is only a part of a dataset. Give {folder}.")
    raise SemaugError(f"{root} isn't a dataset that semaug can read. Give {KNOWN}.")


def _datasets(folder: Path, depth: int = 3) -> dict[Path, str]:
    """The folder itself, or else those below it, as RLDS's lie in NAME/VERSION."""
    for module, signs in FOLDERS.items():
        if any(next(folder.glob(sign), None) for sign in signs):
            return {folder: module}
    with os.scandir(folder) as entries:
        below = sorted(one.name for one in entries if depth and one.is_dir() and one.name[0] != ".")
    nested = [_datasets(folder / name, depth - 1) for name in below]
    return {path: module for found in nested for path, module in found.items()}


def _natural(path: Path) -> list[str | int]:
    """So that take 9 comes before take 10."""
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"(\d+)", str(path)))]
