"""Lists of phrases from text files, as in `augment.prompts=tables.txt`."""

import unicodedata
from pathlib import Path
from typing import Any

from semaug.errors import SemaugError

LISTS = ("prompts", "target", "target_task")
# The others are misnamed lists, which mustn't be painted as a prompt.
ENDINGS = (".txt", ".text", ".lst", ".csv", ".md", ".json", ".yaml", ".rtf", ".docx", ".xlsx")
MAX_BYTES = 2**20
# Byte-order marks of joined files, zero-width spaces, and the end mark of DOS.
UNSEEN = dict.fromkeys(map(ord, "\ufeff\u200b\x1a"))


def with_prompt_files(settings: dict[str, Any]) -> dict[str, Any]:
    """Each file's phrases in its place, so that a resumed run notices when the file has changed."""
    read = {"augment": _read(settings["augment"])} if settings.get("augment") else {}
    if settings.get("also"):
        read["also"] = {name: _read(recipe) for name, recipe in settings["also"].items()}
    return settings | read


def with_files(given: Any) -> Any:
    """A phrase or a list as it is, unless it names files."""
    items = given if isinstance(given, list) else [given]
    if not any(map(_is_file, items)):
        return given
    return [one for item in items for one in (read_phrases(item) if _is_file(item) else [item])]


def read_phrases(file: str) -> list[str]:
    """One a line. Lines that are blank, or start with #, are skipped."""
    if not (path := Path(file).expanduser()).is_file():
        raise SemaugError(f"There is no file {path}. Give a text file with one phrase a line.")
    if path.suffix.lower() != ENDINGS[0]:
        raise SemaugError(f"Save {path} as plain text that ends in .txt, with one phrase a line.")
    if path.stat().st_size > MAX_BYTES:
        raise SemaugError(f"{path} is above the limit of 1 MiB. Give a list of phrases.")
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    # UTF-16 without a byte-order mark decodes, with zeros between its letters.
    if "\0" in text:
        raise SemaugError(f"{path} isn't UTF-8 text. Save it with the encoding UTF-8.")
    visible = unicodedata.normalize("NFC", text).translate(UNSEEN)
    lines = (" ".join(line.split()) for line in visible.splitlines())
    if not (phrases := [line for line in lines if line and not line.startswith("#")]):
        raise SemaugError(f"{path} is empty. Write one phrase on each line.")
    return phrases


def _read(recipe: dict[str, Any]) -> dict[str, Any]:
    read = {key: with_files(recipe[key]) for key in LISTS if key in recipe}
    if isinstance(mix := recipe.get("recipes"), dict):
        read["recipes"] = mix | {key: _read(one) for key, one in mix.items() if type(one) is dict}
    return recipe | read


def _is_file(item: object) -> bool:
    """By its ending alone, so that a prompt never depends on what lies in the folder."""
    return isinstance(item, str) and item.lower().endswith(ENDINGS)
