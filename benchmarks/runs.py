"""Each run's figures, as docs/experiments/ keeps them.

`python -m benchmarks.runs FOLDER` replaces them with those of the finished sweeps in a folder, each
under the name of its experiment.
"""

import csv
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from semaug.evaluation.bootstrap import Estimate

PICTURES = Path(__file__).parents[1] / "docs/pictures"
KEPT = PICTURES.with_name("experiments")

Run = Mapping[str, str]
# By each arm's name, its runs.
Arms = Mapping[str, Sequence[Run]]


def read(table: Path) -> list[Run]:
    with table.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def keep(table: Path) -> None:
    """Without the runs' folders, and to four decimals."""
    runs = read(table)
    names = [name for name in runs[0] if name != "folder"]
    with (KEPT / f"{table.parent.name}.csv").open("w", encoding="utf-8", newline="") as file:
        rows = ([rounded(run[name]) for name in names] for run in runs)
        csv.writer(file, lineterminator="\n").writerows([names, *rows])


def tables_in(sweeps: str) -> list[Path]:
    if not (tables := sorted(Path(sweeps).expanduser().glob("*/results.csv"))):
        sys.exit(f"Error: {sweeps} holds no finished sweep. Give the folder above their own.")
    return tables


def rounded(cell: str) -> str:
    try:
        return f"{round(float(cell), 4):g}"
    except ValueError:
        return cell


def measured(name: str) -> list[Run]:
    return read(table) if (table := KEPT / f"{name}.csv").exists() else []


def by(key: str, runs: Sequence[Run]) -> Arms:
    """A sweep with one value of the key has no column for it."""
    arms = dict.fromkeys(run.get(key, "") for run in runs)
    return {arm: [run for run in runs if run.get(key, "") == arm] for arm in arms}


def exactly(runs: Sequence[Run], name: str) -> list[float]:
    return [float(run[name]) for run in runs]


def in_percent(estimate: Estimate, sign: str = "") -> str:
    """`sign` is "+" for a difference."""
    value, low, high = (f"{100 * one:{sign}z.0f}" for one in estimate)
    return f"{value} ({low} to {high})"


if __name__ == "__main__":
    for found in tables_in(*sys.argv[1:]):
        if found.parent.name == "metaworld":
            print(f"Skipped {found.parent}. Add it with `python -m benchmarks.metaworld`.")
            continue
        keep(found)
        print(f"Replaced {KEPT / found.parent.name}.csv")
