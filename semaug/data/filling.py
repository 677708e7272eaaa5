"""Makes variants ahead of any training, with as many processes as share the cache.

They need no word from each other. All walk the same list, and each passes over what another has
locked. The system takes a lock back from a process that dies, and so its share is taken over.
"""

import random
from collections.abc import Iterator, Sequence
from itertools import count

from semaug.data.estimate import Forecast
from semaug.data.order import GIVE_UP, all_failed, is_hopeless
from semaug.data.variants import Outcome, Variant, VariantStore, kept_of, store_real
from semaug.episode import Episode
from semaug.progress import progress
from semaug.store.cache import Cache
from semaug.store.codec import Codec


def store_all(episodes: Sequence[Episode], cache: Cache, codec: Codec) -> None:
    # In any order, so that workers don't queue up behind each other.
    for episode in progress(random.Random().sample(episodes, len(episodes)), "Caching"):
        store_real(episode, cache, codec)


def make_all(store: VariantStore, variants: Sequence[Variant]) -> list[Outcome]:
    outcomes = _make(store, variants, [])
    if not kept_of(outcomes):
        raise all_failed(outcomes)
    return outcomes


def make_steps(store: VariantStore, variants: Sequence[Variant], steps: float) -> list[Outcome]:
    """Until the kept ones have as near to this many steps as whole episodes get, and one is kept.

    Where the recipe's own variants run out, those that were kept are painted again with new seeds.
    """
    outcomes = _fill(store, variants, steps, [])
    if not (kept := kept_of(outcomes)):
        raise all_failed(outcomes)
    for turn in count(1):
        if not _next_batch(kept, steps - _steps(outcomes)) or is_hopeless(outcomes[-GIVE_UP:]):
            break
        outcomes = _fill(store, [store.again(variant, turn) for variant in kept], steps, outcomes)
    return outcomes


def _fill(
    store: VariantStore, variants: Sequence[Variant], steps: float, outcomes: list[Outcome]
) -> list[Outcome]:
    waiting = list(variants)
    while waiting:
        gap = steps - _steps(outcomes)
        least = 0 if kept_of(outcomes) else min(len(variant.source) for variant in waiting)
        if not (batch := _next_batch(waiting, max(gap, least))):
            break
        outcomes = outcomes + _make(store, batch, outcomes)
        taken = set(map(id, batch))
        waiting = [variant for variant in waiting if id(variant) not in taken]
    return outcomes


def _next_batch(waiting: Sequence[Variant], gap: float) -> list[Variant]:
    """The first ones that fit the gap, or else one that overshoots by less than it fills."""
    batch = []
    for variant in waiting:
        if len(variant.source) <= gap:
            batch.append(variant)
            gap -= len(variant.source)
    shortest = min(waiting, key=lambda variant: len(variant.source))
    return batch or [shortest] * (len(shortest.source) < 2 * gap)


def _make(
    store: VariantStore, variants: Sequence[Variant], earlier: Sequence[Outcome]
) -> list[Outcome]:
    made = {place: known for place, one in enumerate(variants) if (known := store.look_up(one))}
    missing = [place for place in range(len(variants)) if place not in made]

    def making() -> Iterator[None]:
        store.imagination.load()
        forecast = Forecast([variants[place] for place in missing], store.cache)
        for attempt in (store.make_if_free, store.make):
            for place in missing:
                if place not in made and (outcome := attempt(variants[place])):
                    made[place] = outcome
                    forecast.note(outcome)
                    yield

    for _ in zip(progress(missing, "Imagining", "variant", bool(missing)), making(), strict=False):
        if is_hopeless(so_far := [*earlier, *made.values()]):
            raise all_failed(so_far)
    return [made[place] for place in range(len(variants))]


def _steps(outcomes: Sequence[Outcome]) -> int:
    return sum(len(variant.source) for variant in kept_of(outcomes))
