"""What an agent's life came to, as metrics, tables and curves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from semaug.evaluation.curves import plot_curves
from semaug.evaluation.report import Report, Table

COLUMNS = ("Task", "While at task", "Episodes", "Real", "Imagined", "Rejected", "Success")


@dataclass(frozen=True)
class Score:
    """One policy on one task.

    Attributes:
        task, stage: Its number, and that of the task that the agent was then at.
        episodes: Explored for the latter.
        real, imagined, rejected: The clips in its buffer, and the edits that the gate refused.
    """

    task: int
    text: str
    stage: int
    episodes: int
    wins: int
    tries: int
    real: int
    imagined: int
    rejected: int

    @property
    def success(self) -> float:
        return self.wins / self.tries

    def __str__(self) -> str:
        when = f"{self.episodes} episodes" if self.task == self.stage else f"task {self.stage}"
        return (
            f"Task {self.task} after {when}: {self.wins}/{self.tries}, from {self.real} real and "
            f"{self.imagined} imagined clips"
        )


def summarise(
    scores: Sequence[Score], labels: Mapping[str, float], folder: Path, report: Report
) -> None:
    curves: dict[str, dict[float, list[float]]] = {}
    for one in scores:
        if one.task == one.stage:
            report.metrics[f"success/{one.task}"] = one.success
            report.metrics[f"curve/{one.task}/{one.episodes}"] = one.success
            curves.setdefault(one.text, {})[one.episodes] = [one.success]
        else:
            report.metrics[f"backward/{one.task}/{one.stage}"] = one.success
        for kind in ("real", "imagined", "rejected"):
            report.metrics[f"clips/{one.task}/{kind}"] = getattr(one, kind)
    counts = ((s.stage, s.episodes, s.real, s.imagined, s.rejected) for s in scores)
    rows = [
        [one.text, *map(str, numbers), f"{one.wins}/{one.tries}"]
        for one, numbers in zip(scores, counts, strict=True)
    ]
    report.tables.append(Table("Each policy, and the clips that it learned from", COLUMNS, rows))
    if labels:
        report.metrics |= {f"labels/{name}": value for name, value in labels.items()}
        row = [
            f"{value:.0f}" if name == "count" else f"{value:.1%}" for name, value in labels.items()
        ]
        title = "The detector's labels, against the simulator's truth"
        report.tables.append(Table(title, [name.capitalize() for name in labels], [row]))
    report.files["Curves"] = folder / "curves.png"
    plot_curves({"": curves}, "Episodes explored", folder / "curves.png")
