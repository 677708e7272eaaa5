"""`python -m benchmarks.rosie [FOLDER]`: the table of docs/kitchen.md.

It is drawn from each run's figures in docs/experiments/. FOLDER holds finished sweeps, each
under the name of its experiment, whose figures replace those first.
"""

import sys
from collections.abc import Sequence
from statistics import fmean

from benchmarks.runs import Arms, Run, by, exactly, keep_all, measured
from semaug.evaluation.rollouts import interval
from semaug.sim.kitchen.families import FAMILIES

SCENES = 50
NEW = [family for family in FAMILIES if family != "original"]


def cell(runs: Sequence[Run], label: str) -> str:
    """Over the scenes of all seeds, in percent, with Wilson's 95% interval."""
    share = fmean(exactly(runs, f"success/{label}"))
    tries = SCENES * len(runs) * (len(NEW) if label == "unseen" else 1)
    low, high = interval(round(share * tries), tries)
    return f"{100 * share:.0f} ({100 * low:.0f} to {100 * high:.0f})"


def table(arms: Arms) -> None:
    every = list(arms.values())
    rows = [["", *(f"`{arm.removeprefix('rosie/')}`" for arm in arms)], ["---"] * (len(arms) + 1)]
    names = {family: f"`{family}`" for family in NEW} | {"unseen": "**Mean**", "seen": "Original"}
    rows += [[name, *(cell(runs, label) for runs in every)] for label, name in names.items()]
    means = (exactly(runs, "success/unseen") for runs in every)
    rows.append(["Mean, by seed", *(", ".join(f"{100 * x:.0f}" for x in one) for one in means)])
    print("\n".join(f"| {' | '.join(row)} |" for row in rows))


def main(folder: str | None = None) -> None:
    keep_all(folder)
    table(by("augment", measured("rosie")))


if __name__ == "__main__":
    main(*sys.argv[1:])
