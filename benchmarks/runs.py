"""Each run's figures, as docs/experiments/ keeps them."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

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


def keep_all(sweeps: str | None) -> None:
    for table in Path(sweeps).glob("*/results.csv") if sweeps else ():
        keep(table)


def rounded(cell: str) -> str:
    try:
        return f"{round(float(cell), 4):g}"
    except ValueError:
        return cell


def measured(name: str) -> list[Run]:
    return read(table) if (table := KEPT / f"{name}.csv").exists() else []


def by(key: str, runs: Sequence[Run]) -> Arms:
    return {run[key]: [one for one in runs if one[key] == run[key]] for run in runs}


def exactly(runs: Sequence[Run], name: str) -> list[float]:
    return [float(run[name]) for run in runs]
