"""Several results side by side: the jobs of a sweep, or checkpoints."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean

import numpy as np

from semaug.evaluation.bootstrap import success_rate
from semaug.evaluation.outcomes import Outcomes, successes
from semaug.reports.report import Report, Table
from semaug.store.files import atomic
from semaug.utils.wording import csv_row

SEEDS = ("seed", "augment.seed")
# These metrics appear only in results.csv, unless there is nothing else to show.
DETAILS = (
    *("edits/", "action/mae/", "action/mae_still/", "precision/", "recall/", "f1/", "auroc/"),
    *("curve/", "backward/", "clips/", "labels/"),
)


@dataclass(frozen=True)
class Result:
    """One run's metrics.

    Attributes:
        labels: What may distinguish it from the other runs, such as its settings.
    """

    folder: Path
    labels: Mapping[str, str]
    metrics: Mapping[str, float]

    @cached_property
    def outcomes(self) -> dict[str, str]:
        """Each scene's outcome, under the name "outcomes/LABEL", for the rates in `metrics`."""
        saved = Outcomes.load(self.folder)
        return {
            f"outcomes/{label}": letters
            for label, letters in (saved.by_label.items() if saved else ())
            if f"success/{label}" in self.metrics
        }


def compare(
    results: Sequence[Result], folder: Path, failed: Sequence[Mapping[str, str]] = ()
) -> Report:
    """Tabulates results, averaged over seeds, and writes every number to results.csv.

    Args:
        failed: The labels of the runs that failed. They count in finding the labels that vary.
    """
    every = [*(result.labels for result in results), *failed]
    labels = dict.fromkeys(label for one in every for label in one)
    varied = [label for label in labels if len({one.get(label) for one in every}) > 1]
    names = list(dict.fromkeys(name for result in results for name in result.metrics))
    outcomes = dict.fromkeys(name for result in results for name in result.outcomes)
    _write_csv(results, ["folder", *varied, *names, *outcomes], folder / "results.csv")

    apart = [label for label in varied if label not in SEEDS]
    groups: dict[tuple[str, ...], list[Result]] = {}
    for result in results:
        key = tuple(result.labels.get(label, "") for label in apart)
        groups.setdefault(key, []).append(result)
    bounds = {f"{name}_{end}" for name in names for end in ("low", "high")}
    shown = [name for name in names if name not in bounds and not name.startswith(DETAILS)] or names
    repeated = len(groups) < len(results)
    rows = [
        [*key, *[str(len(runs))] * repeated, *(_cell(runs, name) for name in shown)]
        for key, runs in groups.items()
    ]
    title = "Mean ± standard deviation over seeds" if repeated else "Results"
    if repeated and outcomes:
        title += ", and 95% intervals over seeds and scenes"
    table = Table(title, [*apart, *["Runs"] * repeated, *shown], rows)
    return Report(tables=[table], files={"Every number": folder / "results.csv"})


def _write_csv(results: Sequence[Result], header: Sequence[str], path: Path) -> None:
    with atomic(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(csv_row(header))
        for one in results:
            cells = {**one.labels, **one.metrics, **one.outcomes, "folder": str(one.folder)}
            writer.writerow(csv_row(cells.get(column, "") for column in header))


def _cell(runs: Sequence[Result], name: str) -> str:
    runs = [run for run in runs if name in run.metrics]
    if not (values := [run.metrics[name] for run in runs]):
        return "unmeasured"
    spread = f" ± {np.std(values, ddof=1):.2g}" if len(values) > 1 else ""
    low, high = _interval(runs, name)
    return f"{fmean(values):.4g}{spread}" + ("" if low is None else f" ({low:.2f} to {high:.2f})")


def _interval(runs: Sequence[Result], name: str) -> tuple[float | None, float | None]:
    if len(runs) == 1:
        return runs[0].metrics.get(f"{name}_low"), runs[0].metrics.get(f"{name}_high")
    letters = [run.outcomes.get(name.replace("success/", "outcomes/", 1), "") for run in runs]
    if not all(letters) or len(set(map(len, letters))) > 1:
        return None, None
    return success_rate([successes(letters)])[1:]
