"""The one order in which variants are tried, and the errors for when none is kept."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count, zip_longest

from semaug.episode import Edit, Episode
from semaug.errors import SemaugError, listing, merged
from semaug.imagine.base import Recipe
from semaug.imagine.composed import advice_of
from semaug.imagine.mixed import idle, makers
from semaug.store.keys import key_of, seed_of
from semaug.variants.store import Outcome, Variant, VariantStore
from semaug.variants.verdicts import read_verdict
from semaug.variants.veto_history import check_remembered
from semaug.variants.vetoes import VETOED

# This many rejections before any success mean a wrong setting, not bad luck.
GIVE_UP = 12

log = logging.getLogger(__name__)


def ordered(store: VariantStore, episodes: Sequence[Episode]) -> list[Variant]:
    """All variants of the episodes, in order. Episodes that are imagined already get none."""
    if not (episodes := [episode for episode in episodes if episode.provenance is None]):
        raise SemaugError(
            "Every training episode is imagined already. Add augment=none, or give recordings."
        )
    variants = [store.variants(episode) for episode in episodes]
    edits = [[variant.edit for variant in one] for one in variants]
    turns = in_turns(store.imagination.recipe, episodes, edits)
    if not (order := [variants[episode][edit] for episode, edit in turns]):
        raise nothing_fits(store.imagination.recipe, episodes)
    warn_of_idle(store.imagination.recipe, episodes)
    check_remembered(store, order)
    _warn_of_unused(store, set[str]().union(*map(store.vetoes_of, order)))
    return order


def _warn_of_unused(store: VariantStore, used: set[str]) -> None:
    def is_current(line: str) -> bool:
        """Whether it names a picture of these settings, such as one of a held-out episode."""
        verdict = read_verdict(store.cache, line)
        return bool(verdict and key_of(verdict.made_with) == key_of(store.imagination.description))

    if unused := [line for line in store.vetoes.keys() - used if not is_current(line)]:
        log.warning(
            "Vetoes that name no variant of this run: %d of %d. A picture is another one under "
            "another prompt or augment.seed, and a mask once the masks change.",
            *(len(unused), len(store.vetoes)),
        )


def doubtful_last(store: VariantStore, variants: Sequence[Variant]) -> list[Variant]:
    """Moves a variant to the end if it follows a vetoed one whose masks it shares."""
    doubted, first, last = set[tuple[str, str]](), list[Variant](), list[Variant]()
    for variant in variants:
        (last if doubted and doubted & variant.masks else first).append(variant)
        if store.is_vetoed(variant):
            doubted |= variant.masks
    return first + last


def in_turns(
    recipe: Recipe, episodes: Sequence[Episode], edits: Sequence[Sequence[Edit]]
) -> list[tuple[int, int]]:
    """One edit of every episode, then a second of each, so that a small pool is a varied one.

    The recipes of a mix take turns too. Each edit is returned as two indices, with which
    `edits[episode][edit]` finds it.
    """
    queues = defaultdict[int, list[tuple[int, int, int, int]]](list)
    for number, (episode, own) in enumerate(zip(episodes, edits, strict=True)):
        turns, shuffled = Counter[int](), seed_of(number)
        options = zip(own, makers(recipe, episode), count())
        for _, maker, place in sorted(options, key=lambda option: option[0].seed):
            queues[maker].append((turns[maker], shuffled, number, place))
            turns[maker] += 1
    rounds = zip_longest(*(sorted(queues[maker]) for maker in sorted(queues)))
    return [one[2:] for one in chain.from_iterable(rounds) if one]


def warn_of_idle(recipe: Recipe, episodes: Sequence[Episode]) -> None:
    for one in idle(recipe, episodes):
        log.warning("One of augment.recipes fits no episode. %s", advice_of(one))


def nothing_fits(recipe: Recipe, episodes: Sequence[Episode]) -> SemaugError:
    instructions = dict.fromkeys(episode.instruction for episode in episodes)
    return SemaugError(
        f"There is nothing to imagine. {recipe.advice()} "
        f"The training episodes say {listing(instructions, 5)}."
    )


def is_hopeless(outcomes: Iterable[Outcome]) -> bool:
    """Whether the gate has rejected so many, and kept none, that trying more is pointless."""
    rejections = 0
    for outcome in outcomes:
        if outcome.rejected is None:
            return False
        rejections += outcome.rejected != VETOED
    return rejections >= GIVE_UP


def all_failed(outcomes: Sequence[Outcome]) -> SemaugError:
    return all_rejected([outcome.rejected for outcome in outcomes])


def all_rejected(rejections: Sequence[str | None]) -> SemaugError:
    reasons = Counter(merged(map(str, rejections)))
    if set(reasons) == {VETOED}:
        return SemaugError(
            "Every variant is vetoed, or would take a vetoed one's place on the same masks. Take "
            "some out of data.vetoes or a live dataset's vetoes.txt, or choose other "
            "edits or masks."
        )
    return SemaugError(
        f"All {len(rejections)} edits that were tried failed: "
        f"{'; '.join(why.rstrip('.') for why, _ in reasons.most_common(3))}. "
        "If something wasn't found, name it in plain words (augment.source or "
        "augment.region). `semaug preview` shows them."
    )
