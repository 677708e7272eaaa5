"""Tasks that ask for clutter, and things that a task's own objects could be mistaken for."""

import re
from itertools import dropwhile, takewhile

from semaug.language.base import LLM
from semaug.language.compare import is_name, same_task, words
from semaug.language.proposals import alike

CLUTTERED = frozenset(("cluttered", "clutter", "crowded", "messy", "untidy"))
SYNONYMS = {"block": "cube", "mug": "cup", "towel": "cloth", "rag": "cloth", "tin": "can"}
# Of a new thing, against those that are already there.
SIZES = {"tiny": 0.45, "small": 0.65, "large": 1.4}


def cluttered_place(task: str) -> str | None:
    """What it calls cluttered: the drawer, in "put the can into the cluttered top drawer"."""
    return " ".join(_first_name(list(dropwhile(_tidy, words(task)))[1:])) or None


def clutters(source: str, target: str, llm: LLM | None = None) -> bool:
    """Whether the target is the source task amid clutter. An LLM also matches other wording."""
    plain = " ".join(filter(_tidy, words(target)))
    if same_task(source, plain):
        return True
    if llm is None or not words(source) or not all(map(_tidy, words(source))):
        return False
    # A weak model says yes to anything, so it must also say no where that is the answer.
    return alike(source, plain, llm) and not alike(source, "do nothing", llm)


def looks_alike(prompt: str, instruction: str) -> bool:
    """Whether the instruction names a thing of the prompt's kind: a can, for "green can"."""
    kind = _first_name(words(prompt))[-1:]
    return bool({*map(_kind, kind)} & {*map(_kind, words(instruction))})


def sized(prompt: str) -> tuple[str, float]:
    """Takes a size off its start, since an editor fills whatever room it is given."""
    if found := re.fullmatch(rf"(?:an? |the )?({'|'.join(SIZES)}),? +(.+)", prompt, re.I | re.A):
        return found[2], SIZES[found[1].lower()]
    return prompt, 1.0


def _tidy(word: str) -> bool:
    return word not in CLUTTERED


def _first_name(found: list[str]) -> list[str]:
    from_name = dropwhile(lambda word: not is_name(word), found)
    return list(takewhile(is_name, from_name))


def _kind(word: str) -> str:
    """The same for a noun's singular and plural, and for its synonyms."""
    singular = word.removesuffix("s")
    return SYNONYMS.get(singular, singular).removesuffix("e").rstrip("s")
