"""`python -m benchmarks.rosie [FOLDER]`: the tables of docs/kitchen.md.

FOLDER holds finished sweeps, each under the name of its experiment. Without it, the figures are
those in docs/experiments/.
"""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from statistics import NormalDist, fmean

from benchmarks.runs import Arms, Run, by, exactly, measured, read, tables_in
from semaug.evaluation.rollouts import interval
from semaug.sim.kitchen.families import FAMILIES

NEW = [family for family in FAMILIES if family != "original"]
Z = NormalDist().inv_cdf(0.975)


def scenes(run: Run, name: str) -> int:
    """How many were tried, which follows from the far end of Wilson's interval."""
    share = float(run[name])
    end = float(run[f"{name}_{'high' if share < 0.5 else 'low'}"])
    return round(Z**2 * end * (1 - end) / (share - end) ** 2)


def cell(runs: Sequence[Run], label: str) -> str:
    """Over the scenes of all seeds, in percent, with Wilson's 95% interval."""
    share = fmean(exactly(runs, name := f"success/{label}"))
    tries = sum(scenes(run, name) for run in runs)
    low, high = interval(round(share * tries), tries)
    return f"{100 * share:.0f} ({100 * low:.0f} to {100 * high:.0f})"


def by_seed(runs: Sequence[Run]) -> str:
    return ", ".join(f"{100 * share:.0f}" for share in exactly(runs, "success/unseen"))


def table(arms: Arms, rows: Mapping[str, Callable[[Sequence[Run]], str]]) -> None:
    if not arms:
        return
    lines = [["", *(f"`{arm}`" if arm else "All" for arm in arms)], ["---"] * (len(arms) + 1)]
    lines += [[name, *map(row, arms.values())] for name, row in rows.items()]
    print(*(f"| {' | '.join(line)} |" for line in lines), sep="\n", end="\n\n")


def main(folder: str | None = None) -> None:
    swept = {path.parent.name: read(path) for path in tables_in(folder)} if folder else {}

    def runs(name: str) -> list[Run]:
        return swept.get(name, []) if folder else measured(name)

    unseen, original = partial(cell, label="unseen"), {"Original": partial(cell, label="seen")}
    families = {f"`{family}`": partial(cell, label=family) for family in NEW}
    rows = {**families, "**Mean**": unseen, **original, "Mean, by seed": by_seed}
    table(by("augment", runs("rosie")), rows)
    cloth = {"`new_object`": unseen, **original}
    table(by("masks", runs("rosie_masks")), {**cloth, "`new_object`, by seed": by_seed})
    table(by("augment", runs("rosie_wrist")), cloth)


if __name__ == "__main__":
    main(*sys.argv[1:])
