"""What one would have to edit to turn one task into another, from their words alone."""

import re
from dataclasses import dataclass
from itertools import groupby

from semaug.language.rewrite import trade

ARTICLES = frozenset(("a", "an", "the"))
# These end an object's name, and say what is done with it. No edit can change them.
RELATIONS = frozenset(
    """above across against along and apart around at away behind below beneath beside between by
    close down from front in inside into it left near next of off on onto out outside over right
    side then through to top toward towards under up upright using with""".split()  # noqa: SIM905
)
# Places that an edit of looks can't stand in for: the other drawer takes another motion.
PLACES = frozenset("back bottom centre center corner edge far lower middle upper".split())  # noqa: SIM905


@dataclass(frozen=True)
class Difference:
    """One object of the source task, and what the target task has in its place."""

    old: str
    new: str


def compare(source: str, target: str) -> Difference | None:
    """The one swap that makes the source task the target, or None if no single swap does."""
    swaps = differences(source, target)
    return next((one for one in swaps if same_task(trade(source, one.old, one.new), target)), None)


def differences(source: str, target: str) -> list[Difference]:
    """The names in which two tasks differ, or nothing if they also differ otherwise.

    An instruction is read as a verb, then names with relations between them.
    """
    (verb, old), (other_verb, new) = _parts(source), _parts(target)
    if verb != other_verb or len(old) != len(new):
        return []
    found = [Difference(one, other) for one, other in zip(old, new, strict=True) if one != other]
    return found if all(is_name(one.old) and is_name(one.new) for one in found) else []


def names_in(instruction: str) -> list[str]:
    return list(filter(is_name, _parts(instruction)[1]))


def same_task(one: str, other: str) -> bool:
    """Whether they differ only in case, articles and punctuation."""
    return words(one) == words(other)


def is_name(phrase: str) -> bool:
    return bool(found := words(phrase)) and not (RELATIONS | PLACES).intersection(found)


def words(text: str) -> list[str]:
    found = re.findall(r"\w+(?:['-]\w+)*", text.casefold())
    return [word for word in found if word not in ARTICLES]


def _parts(instruction: str) -> tuple[str, list[str]]:
    """Its verb, then each run of relations and each name."""
    verb, *rest = words(instruction) or [""]
    runs = groupby(rest, key=lambda word: word in RELATIONS or word in PLACES)
    return verb, [" ".join(run) for _, run in runs]
