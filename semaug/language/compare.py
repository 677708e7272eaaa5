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
    """The one swap that makes the source task the target, or None if no single swap does.

    An instruction is read as a verb, then names with relations between them.
    """
    (verb, old), (other_verb, new) = _parts(source), _parts(target)
    if verb != other_verb or len(old) != len(new):
        return None
    pairs = zip(old, new, strict=True)
    for one, other in ((one, other) for one, other in pairs if one != other):
        if is_name(one) and is_name(other) and same_task(trade(source, one, other), target):
            return Difference(one, other)
    return None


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
