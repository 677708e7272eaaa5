"""The one order in which variants are tried, and what to say when none comes of it."""

import logging
from collections import Counter
from collections.abc import Sequence

from semaug.data.variants import Outcome, Variant, VariantStore
from semaug.data.vetoes import VETOED
from semaug.episode import Edit, Episode
from semaug.errors import SemaugError, listing
from semaug.imagine.base import Recipe
from semaug.imagine.mixed import idle
from semaug.store.keys import seed_of

# This many rejections before any success mean a wrong setting, not bad luck.
GIVE_UP = 12

log = logging.getLogger(__name__)


def ordered(store: VariantStore, episodes: Sequence[Episode]) -> list[Variant]:
    """Of the recorded episodes. An export or a cache also holds imagined ones."""
    if not (episodes := [episode for episode in episodes if episode.provenance is None]):
        raise SemaugError(
            "Every training episode is imagined already. Add augment=none, or give recordings."
        )
    variants = [store.variants(episode) for episode in episodes]
    edits = [[variant.edit for variant in one] for one in variants]
    if not (order := [variants[episode][edit] for episode, edit in in_turns(edits)]):
        raise nothing_fits(store.imagination.recipe, episodes)
    for recipe in idle(store.imagination.recipe, episodes):
        log.warning("One of augment.recipes fits no episode. %s", recipe.advice())
    if store.vetoes and not any(variant.key in store.vetoes for variant in order):
        log.warning(
            "No veto names a variant that this run trains on. A variant has another key once "
            "its recipe, masks, editor or augment.seed changes."
        )
    return order


def in_turns(by_episode: Sequence[Sequence[Edit]]) -> list[tuple[int, int]]:
    """One edit of every episode, then a second of each, so that a small pool is a varied one.

    Each is given as its episode's place, and its own among that episode's edits.
    """
    ranked = [
        (turn, seed_of(episode), episode, place)
        for episode, edits in enumerate(by_episode)
        for turn, (place, _) in enumerate(sorted(enumerate(edits), key=lambda pair: pair[1].seed))
    ]
    return [(episode, place) for _, _, episode, place in sorted(ranked)]


def nothing_fits(recipe: Recipe, episodes: Sequence[Episode]) -> SemaugError:
    instructions = dict.fromkeys(episode.instruction for episode in episodes)
    return SemaugError(
        f"There is nothing to imagine. {recipe.advice()} "
        f"The training episodes say {listing(instructions, 5)}."
    )


def is_hopeless(outcomes: Sequence[Outcome]) -> bool:
    rejected = all(outcome.rejected is not None for outcome in outcomes)
    return rejected and sum(outcome.rejected != VETOED for outcome in outcomes) >= GIVE_UP


def all_failed(outcomes: Sequence[Outcome]) -> SemaugError:
    reasons = Counter(outcome.rejected for outcome in outcomes)
    if set(reasons) == {VETOED}:
        return SemaugError("Every variant is vetoed. Take some out of data.vetoes.")
    return SemaugError(
        f"All {len(outcomes)} edits that were tried failed: "
        f"{'; '.join(str(why).rstrip('.') for why, _ in reasons.most_common(3))}. "
        "If something wasn't found, name it in plain words (augment.source or "
        "augment.region). `semaug preview` shows them."
    )
