"""The time and disk that a whole dataset would take, from the few variants that were made."""

from collections.abc import Sequence
from pathlib import Path
from statistics import median

from rich.filesize import decimal

from semaug.data.verdicts import Verdict
from semaug.episode import Edit, Episode
from semaug.store.cache import Cache

UNITS = {"days": 86400, "hours": 3600, "minutes": 60}
# Seconds of editing beyond which a faster editor is worth naming.
LONG = 3600


def estimate(
    verdicts: Sequence[Verdict],
    cache: Cache,
    work: Sequence[tuple[Episode, Sequence[Edit]]],
    real_steps: int,
) -> dict[str, str]:
    """From an empty cache, if the gate keeps every edit of `work`. Costs are scaled by steps."""
    kept = [verdict for verdict in verdicts if verdict.rejected is None]
    if not kept:
        return dict.fromkeys(("Time for all", "Disk for all"), "unmeasured, since no edit was kept")
    edited = sum(len(episode) * len(edits) for episode, edits in work)
    # Edits that differ only in what they paint share their masks.
    searched = sum(len(episode) * len(set(map(_questions, edits))) for episode, edits in work)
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
    disk = f"about {decimal(imagined + real)}, of which real episodes take {decimal(real)}"
    costs = {"Time for all": time, "Disk for all": disk}
    if editing > LONG and (kept[0].made_with["editor"] or {}).get("name") == "sd15":
        costs["Faster"] = "editor=sd15_fast, in 4 steps on smaller crops. Preview it first"
    return costs


def duration(seconds: float) -> str:
    for unit, length in UNITS.items():
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.{int(seconds < 10)}f} seconds"


def _questions(edit: Edit) -> frozenset[object]:
    """What it asks of the masks."""
    if edit.parts:
        return frozenset().union(*map(_questions, edit.parts))
    return frozenset([(edit.region, edit.protect, edit.twin)])


def _size(*paths: Path) -> int:
    return sum(path.stat().st_size for path in paths if path.exists())
