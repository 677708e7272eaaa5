"""The variants that a user has ruled out. docs/preview.md has the file's format."""

import re
from os import PathLike
from pathlib import Path

from semaug.errors import SemaugError

HEADER = "semaug vetoes 1"
VETOED = "vetoed"


def read_vetoes(file: str | PathLike[str] | None) -> dict[str, str]:
    """Each vetoed variant's key, with the note beside it."""
    if file is None:
        return {}
    path = Path(file).expanduser()
    if not path.is_file():
        raise SemaugError(f"There is no file {path}. Set data.vetoes to one that a page saved.")
    # Only notes can hold anything but ASCII.
    lines = [line.partition("#") for line in path.read_text("utf-8-sig", "replace").split("\n")]
    entries = [
        (number, " ".join(entry.lower().split()), note.strip())
        for number, (entry, _, note) in enumerate(lines, 1)
        if entry.strip()
    ]
    if not entries or not entries[0][1].startswith("semaug vetoes "):
        raise SemaugError(
            f"{path} isn't a list of vetoes, which is UTF-8 text that starts with {HEADER!r}."
        )
    vetoes = {}
    for number, entry, note in entries:
        if re.fullmatch("[0-9a-f]{32}", entry):
            vetoes[entry] = note
        elif re.fullmatch(r"semaug vetoes \d+", entry):
            if entry != HEADER:
                raise SemaugError(f"{path} is from another version of semaug. Upgrade to read it.")
        else:
            raise SemaugError(
                f"Line {number} of {path} has {entry[:40]!r} in place of a variant's key, which is "
                "32 hex digits. Mend or delete that line, or put # before a note."
            )
    return vetoes
