"""What a run imagined: a count, the rejections, and a picture of before and after."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from semaug.data.module import EpisodeDataModule
from semaug.errors import counted, merged
from semaug.reports.contact_sheet import save_sheet
from semaug.reports.report import Report, Table
from semaug.store.cache import Cache
from semaug.utils.wording import made_with
from semaug.variants.producer import produce
from semaug.variants.store import Outcome, Variant, kept_of
from semaug.variants.verdicts import Verdict, read_verdict

EPISODES = 3


def illustrate(data: EpisodeDataModule, path: Path) -> list[Outcome]:
    """Draws the first few variants. Returns those made for the picture alone.

    Held-out episodes fill the picture of a very small dataset, and are never trained on.
    """
    assert data.pool is not None
    store = data.pool.store
    first = data.pool.first(min(EPISODES, data.growth.start))
    spare = data.held_out[: max(0, EPISODES - len(data.train))]
    wanted = [variant for episode in spare for variant in store.variants(episode)[:1]]
    extra = produce(store, wanted)
    draw_variants([*first, *kept_of(extra)], data.cache, path)
    return extra


def draw_variants(variants: Sequence[Variant], cache: Cache, path: Path) -> None:
    """Draws each variant under its source episode."""
    save_sheet([episode for one in variants for episode in (one.source, one.stored(cache))], path)


def count_edits(outcomes: Sequence[Outcome], cache: Cache, report: Report) -> None:
    kept = [outcome for outcome in outcomes if outcome.rejected is None]
    fresh = sum(outcome.fresh for outcome in kept)
    counts = {"made": fresh, "cached": len(kept) - fresh, "rejected": len(outcomes) - len(kept)}
    report.metrics |= {f"edits/{name}": count for name, count in counts.items()}
    report.used["Imagined episodes"] = ", ".join(f"{n} {name}" for name, n in counts.items())
    verdicts = (read_verdict(cache, outcome.variant.key) for outcome in kept)
    report.tables += rejection_tables(
        [(one.variant.edit.instruction, one.rejected) for one in outcomes],
        [gaps(verdict.unedited, verdict.left_out) for verdict in verdicts if verdict],
    )


def judged(verdicts: Sequence[Verdict]) -> Report:
    """A report of how some cached variants were made, and of the gate's verdicts on them."""
    kept = [verdict for verdict in verdicts if verdict.rejected is None]
    makers: dict[str, set[str]] = {}
    for verdict in verdicts:
        for what, how in made_with(verdict.made_with).items():
            makers.setdefault(what, set()).add(how)
    used = {what: "; ".join(sorted(hows)) for what, hows in makers.items()}
    used["Gate"] = f"kept {len(kept)} of {counted(len(verdicts), 'variant')}"
    results = [(verdict.edit["instruction"], verdict.rejected) for verdict in verdicts]
    missing = [gaps(verdict.unedited, verdict.left_out) for verdict in kept]
    return Report(used, tables=rejection_tables(results, missing))


def gaps(unedited: Mapping[str, str], left_out: Mapping[str, str]) -> dict[str, str]:
    """What a kept variant lacks, with the reasons."""
    cameras = {f"{camera} unedited": why for camera, why in unedited.items()}
    return cameras | {f"without {recipe}": why for recipe, why in left_out.items()}


def rejection_tables(
    results: Sequence[tuple[str, str | None]], missing: Sequence[Mapping[str, str]]
) -> list[Table]:
    """Takes each variant's task and reason for rejection, and each kept one's `gaps`."""
    cases = [("rejected", why) for _, why in results if why is not None]
    cases += [gap for one in missing for gap in one.items()]
    problems = Counter(
        zip((what for what, _ in cases), merged(why for _, why in cases), strict=True)
    )
    rows = [[what, why, str(count)] for (what, why), count in problems.most_common()]
    tables = [Table("Edits left out", ["What", "Why", "Variants"], rows)] if rows else []
    tried = Counter(task for task, _ in results)
    kept = Counter(task for task, why in results if why is None)
    if kept != tried:
        # Worst first, since a task that loses more edits than the others skews the mix.
        tasks = sorted(tried, key=lambda task: kept[task] / tried[task])
        rows = [[t, f"{kept[t]}/{tried[t]}", f"{kept[t] / tried[t]:.0%}"] for t in tasks]
        tables.append(Table("Edits kept, by task", ["Task", "Kept", "Share"], rows))
    return tables
