"""`python -m benchmarks.rosie [FOLDER]`: the tables of docs/kitchen.md.

They are drawn from each run's figures in docs/experiments/. FOLDER holds finished sweeps, each
under the name of its experiment, whose figures replace those first.
"""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from statistics import fmean

from benchmarks.runs import Arms, Run, by, exactly, keep_all, measured
from semaug.evaluation.rollouts import interval
from semaug.sim.kitchen.families import FAMILIES

SCENES = 50
NEW = [family for family in FAMILIES if family != "original"]


def cell(runs: Sequence[Run], label: str, families: int = 1) -> str:
    """Over the scenes of all seeds, in percent, with Wilson's 95% interval."""
    share = fmean(exactly(runs, f"success/{label}"))
    tries = SCENES * len(runs) * families
    low, high = interval(round(share * tries), tries)
    return f"{100 * share:.0f} ({100 * low:.0f} to {100 * high:.0f})"


def by_seed(runs: Sequence[Run]) -> str:
    return ", ".join(f"{100 * share:.0f}" for share in exactly(runs, "success/unseen"))


def table(arms: Arms, rows: Mapping[str, Callable[[Sequence[Run]], str]]) -> None:
    lines = [["", *(f"`{arm.removeprefix('rosie/')}`" for arm in arms)], ["---"] * (len(arms) + 1)]
    lines += [[name, *map(row, arms.values())] for name, row in rows.items()]
    print(*(f"| {' | '.join(line)} |" for line in lines), sep="\n", end="\n\n")


def main(folder: str | None = None) -> None:
    keep_all(folder)
    original = {"Original": partial(cell, label="seen")}
    rows = {f"`{family}`": partial(cell, label=family) for family in NEW}
    rows["**Mean**"] = partial(cell, label="unseen", families=len(NEW))
    table(by("augment", measured("rosie")), {**rows, **original, "Mean, by seed": by_seed})
    cloth = {"`new_object`": partial(cell, label="unseen"), "By seed": by_seed, **original}
    table(by("masks", measured("rosie_masks")), cloth)
    table(by("augment", measured("rosie_wrist")), cloth)


if __name__ == "__main__":
    main(*sys.argv[1:])
