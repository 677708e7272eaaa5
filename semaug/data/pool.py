"""The imagined episodes that a batch may draw on, made by a thread that works ahead of training."""

import logging
import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from semaug.data.plan import Stored
from semaug.data.variants import Outcome, Variant, VariantStore
from semaug.data.vetoes import VETOED
from semaug.episode import Edit, Episode
from semaug.errors import SemaugError, listing
from semaug.imagine.base import Recipe
from semaug.progress import progress
from semaug.store.keys import seed_of

# This many rejections before any success mean a wrong setting, not bad luck.
GIVE_UP = 12

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Growth:
    """The pool holds `start` variants at the first batch, and `per_batch` more at each."""

    start: int = 8
    per_batch: float = 0.1

    def __post_init__(self) -> None:
        if self.start < 1 or self.per_batch < 0:
            raise SemaugError("data.pool needs a start of 1 or more and a per_batch of 0 or more.")

    def size(self, batch: int) -> int:
        return int(self.start + self.per_batch * batch)


class Pool:
    """Variants are tried in one fixed order, and a pool of n is the first n that the gate kept.

    So neither the state of the cache nor the producer's pace ever chooses a sample.
    """

    def __init__(self, store: VariantStore, episodes: Sequence[Episode]) -> None:
        self.store = store
        variants = [store.variants(episode) for episode in episodes]
        edits = [[variant.edit for variant in one] for one in variants]
        self.order = [variants[episode][edit] for episode, edit in in_turns(edits)]
        if not self.order:
            raise nothing_fits(store.imagination.recipe, episodes)
        if store.vetoes and not any(variant.key in store.vetoes for variant in self.order):
            log.warning(
                "No veto names a variant that this run trains on. A variant has another key once "
                "its recipe, masks, editor or augment.seed changes."
            )
        self.outcomes: list[Outcome] = []
        self._kept: list[Variant] = []
        self._shards: list[Stored] = []
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._running, self._wanted = False, 0
        self._error: BaseException | None = None

    def start(self, most: int) -> None:
        """Sets the producer to work until `most` variants are kept, or none is left to try."""
        self.stop()
        self._wanted = most
        while self._more() and (known := self.store.look_up(self.order[len(self.outcomes)])):
            self._record(known)
        if self._more():
            # Building a model draws on the global random state, which training must have to itself.
            self.store.imagination.load()
            self._running = True
            self._thread = threading.Thread(target=self._produce, name="producer", daemon=True)
            self._thread.start()

    def stop(self) -> None:
        """Lets the variant in hand finish, so that its work isn't lost."""
        self._wanted = 0
        if self._thread is not None:
            self._thread.join()

    def first(self, count: int, shown: bool = False) -> list[Variant]:
        """Waits for the first `count` kept variants, or for all if there are fewer."""
        count = min(count, len(self.order))
        shown &= self._running and len(self._kept) < count
        for size in progress(range(count), "Imagining", slow=True) if shown else [count - 1]:
            self._wait_beyond(size)
        if not self._kept:
            reasons = Counter(outcome.rejected for outcome in self.outcomes)
            if set(reasons) == {VETOED}:
                raise SemaugError("Every variant is vetoed. Take some out of data.vetoes.")
            raise SemaugError(
                f"All {len(self.outcomes)} edits that were tried failed: "
                f"{'; '.join(str(why).rstrip('.') for why, _ in reasons.most_common(3))}. "
                "If something wasn't found, name it in plain words (augment.source or "
                "augment.region). `semaug preview` shows them."
            )
        return self._kept[:count]

    def shards(self, count: int) -> list[Stored]:
        """Where the variants that `first` gives are stored."""
        return self._shards[: len(self.first(count))]

    def _wait_beyond(self, size: int) -> None:
        with self._changed:
            self._changed.wait_for(lambda: len(self._kept) > size or not self._running)
        if self._error is not None:
            raise self._error

    def _more(self) -> bool:
        tried = len(self.outcomes)
        hopeless = not self._kept and sum(o.rejected != VETOED for o in self.outcomes) >= GIVE_UP
        return tried < len(self.order) and len(self._kept) < self._wanted and not hopeless

    def _produce(self) -> None:
        try:
            while self._more():
                self._record(self.store.make(self.order[len(self.outcomes)]))
        # It is raised again in the thread that waits.
        except BaseException as error:
            self._error = error
        finally:
            with self._changed:
                self._running = False
                self._changed.notify_all()

    def _record(self, outcome: Outcome) -> None:
        with self._changed:
            self.outcomes.append(outcome)
            if outcome.rejected is None:
                variant = outcome.variant
                self._shards.append(Stored(self.store.path(variant), len(variant.source)))
                self._kept.append(variant)
            self._changed.notify_all()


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
