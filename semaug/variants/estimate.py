"""The time and disk that a whole dataset would take, from the few variants that were made."""

import logging
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from rich.filesize import decimal

from semaug.episode import Edit, Episode
from semaug.errors import counted
from semaug.store.cache import Cache
from semaug.variants.store import Outcome, Variant
from semaug.variants.verdicts import Verdict, read_verdict

UNITS = {"days": 86400, "hours": 3600, "minutes": 60}
# Seconds of editing beyond which a faster editor is worth naming.
LONG = 3600
# Seconds of work that are timed before a forecast, and the shortest job that gets one.
SAMPLE, NOTABLE = 10, 120

log = logging.getLogger(__name__)


class Forecast:
    """Says once, after the first few of a long job's variants, what all of them will take."""

    def __init__(self, variants: Sequence[Variant], cache: Cache) -> None:
        self.variants, self.cache = variants, cache
        self._verdicts: list[Verdict] = []
        self._seconds, self._seen = 0.0, set[str]()

    def note(self, outcome: Outcome) -> None:
        key = outcome.variant.key
        if self._seconds >= SAMPLE or outcome.rejected or not outcome.fresh or key in self._seen:
            return
        if (verdict := read_verdict(self.cache, key)) is None:
            return
        self._seen.add(key)
        seconds = verdict.edit_seconds + (verdict.mask_seconds or 0)
        # The first variant includes the models' warm-up, so it counts only if it was long.
        if len(self._seen) == 1 and seconds < NOTABLE:
            return
        self._verdicts.append(verdict)
        self._seconds += seconds
        if self._seconds >= SAMPLE:
            self._tell()

    def _tell(self) -> None:
        steps = sum(len(variant.source) for variant in self.variants)
        if self._seconds * steps / sum(one.steps for one in self._verdicts) < NOTABLE:
            return
        work: dict[int, tuple[Episode, list[Edit]]] = {}
        for variant in self.variants:
            work.setdefault(id(variant.source), (variant.source, []))[1].append(variant.edit)
        real_steps = sum(len(episode) for episode, _ in work.values())
        costs = estimate(self._verdicts, self.cache, list(work.values()), real_steps)
        lines = "".join(f"\n{name}: {cost}" for name, cost in costs.items())
        log.info("\nTo imagine: %s%s", counted(len(self.variants), "variant"), lines)


def estimate(
    verdicts: Sequence[Verdict],
    cache: Cache,
    work: Sequence[tuple[Episode, Sequence[Edit]]],
    real_steps: int,
) -> dict[str, str]:
    """What `work` would take if the cache were empty and the gate kept every edit."""
    kept = [verdict for verdict in verdicts if verdict.rejected is None]
    if not kept:
        return dict.fromkeys(("Time for all", "Disk for all"), "unmeasured, since no edit was kept")
    edited = sum(len(episode) * len(edits) for episode, edits in work)
    # Edits that differ only in what they paint share their masks.
    searched = sum(
        len(episode) * len(set(map(_questions, edits)) - {frozenset()}) for episode, edits in work
    )
    # Medians, since a model's first call is slow.
    editing = edited * median(one.edit_seconds / one.steps for one in kept)
    if rates := [one.mask_seconds / one.steps for one in kept if one.mask_seconds is not None]:
        masking = searched * median(rates)
        time = (
            f"about {duration(masking + editing)}: "
            f"{duration(masking)} for masks and {duration(editing)} for edits"
        )
    else:
        time = (
            f"about {duration(editing)} for edits, and an unmeasured time for masks, "
            "since these came from the cache"
        )

    steps = sum(one.steps for one in kept)
    imagined = sum(_size(cache.shard(one.key), cache.regions(one.key)) for one in kept)
    real = sum(_size(cache.shard(one.original)) for one in kept)
    imagined, real = imagined * edited // steps, real * real_steps // steps
    disk = f"about {decimal(imagined + real)} of cache, of which real episodes take {decimal(real)}"
    costs = {"Time for all": time, "Disk for all": disk}
    if editing > LONG and (kept[0].made_with["editor"] or {}).get("name") == "sd15":
        costs["Faster"] = "preset=fast, whose sd15_fast takes 4 steps on smaller crops. Preview it"
    return costs


def duration(seconds: float) -> str:
    for unit, length in UNITS.items():
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.{int(seconds < 10)}f} seconds"


def _questions(edit: Edit) -> frozenset[object]:
    """What the edit asks of the segmenter."""
    if edit.parts:
        return frozenset().union(*map(_questions, edit.parts))
    return frozenset([(edit.region, edit.protect, edit.twin)] if edit.region else [])


def _size(*paths: Path) -> int:
    return sum(path.stat().st_size for path in paths if path.exists())
