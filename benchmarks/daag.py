"""`python -m benchmarks.daag`: docs/experiments.md's tables and plots, from docs/experiments/."""

from collections.abc import Mapping, Sequence
from itertools import product
from statistics import fmean, stdev

import numpy as np
from matplotlib.figure import Figure

from benchmarks.runs import PICTURES, Run, by, exactly, measured
from semaug.reports.curves import Curve, plot_curves

SETTINGS = {"stacking": "Stacking", "room": "Room", "language_table": "Language Table"}
GOOD = 0.8
MEASURES = {"accuracy": "Balanced accuracy", "auroc": "AUROC"}

# By panel, arm and bar, each seed's figure.
Panels = Mapping[str, Mapping[str, Mapping[str, list[float]]]]


def values(runs: Sequence[Run], *prefixes: str) -> list[float]:
    """For each run, the mean of the metrics whose names start so."""
    names = [name for name in runs[0] if name.startswith(prefixes)]
    names = [name for name in names if not name.endswith(("_low", "_high"))]
    return [fmean(float(run[name]) for name in names) for run in runs]


def row(labels: Sequence[str], cells: Sequence[Sequence[float]], digits: int = 2) -> None:
    def figure(seeds: Sequence[float]) -> str:
        deviation = f" ± {stdev(seeds):.{digits}f}" if len(seeds) > 1 else ""
        return f"{fmean(seeds):.{digits}f}{deviation}"

    print("|", " | ".join([*labels, *map(figure, cells)]), "|")


def bars(measures: Mapping[str, Panels], name: str) -> None:
    """A row of panels for each measure."""
    columns = max(map(len, measures.values()))
    figure = Figure((2.5 + 3 * columns, 0.8 + 2.4 * len(measures)), layout="constrained")
    grid = figure.subplots(len(measures), columns, sharey=True, squeeze=False)
    for axes, (up, panels) in zip(grid, measures.items(), strict=True):
        print(up)
        axes[0].set(ylabel=up, ylim=(0, 1.05))
        for one, (title, arms) in zip(axes, panels.items(), strict=True):
            for number, (arm, cells) in enumerate(arms.items()):
                places = np.arange(len(cells)) + 0.4 * number - 0.2
                means, errors = ([f(seeds) for seeds in cells.values()] for f in (fmean, stdev))
                one.bar(places, means, 0.38, yerr=errors, label=f"augment={arm}")
                one.set(xticks=range(len(cells)), xticklabels=list(cells), title=title)
                row([*[title] * bool(title), f"`{arm}`"], list(cells.values()), 3)
    legend = grid[0, 0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(PICTURES / f"{name}.png")


def labels(title: str, runs: Sequence[Run]) -> None:
    shares = [100 * np.array(exactly(runs, f"labels/{n}")) for n in ("wrong", "mistimed", "missed")]
    row([f"Labels, {title}", f"{sum(exactly(runs, 'labels/count')):.0f}"], shares, 1)


def detectors() -> None:
    names = {"Never shown": "unseen", "First shown": "seen", "Second shown": "seen_too"}

    def panels(measure: str) -> Panels:
        return {
            title: {
                arm: {bar: exactly(runs, f"{measure}/{name}") for bar, name in names.items()}
                for arm, runs in by("augment", measured(f"detector_{setting}")).items()
            }
            for setting, title in SETTINGS.items()
            if measured(f"detector_{setting}")
        }

    bars({up: panels(measure) for measure, up in MEASURES.items()}, "detectors")


def clutter() -> None:
    arms = {
        arm: {"Among clutter": values(runs, "f1/unseen"), "Bare table": values(runs, "f1/seen")}
        for arm, runs in by("augment", measured("detector_clutter")).items()
    }
    bars({"F1": {"": arms}}, "clutter")


def metaworld() -> None:
    shifts = ["table", "room", "lighting", "distractors", "camera"]
    arms = {
        **{
            f"`augment={arm}`": r
            for arm, r in by("augment", measured("detector_metaworld")).items()
        },
        "Zero-shot": measured("detector_metaworld_zero_shot"),
    }
    for (measure, title), (arm, runs) in product(MEASURES.items(), arms.items()):
        names = [f"{measure}/{label}" for label in ("seen", *shifts)]
        if runs:
            row([title, arm], [*(exactly(runs, name) for name in names), values(runs, *names[1:])])


def scratch() -> None:
    panels: dict[str, dict[str, Curve]] = {}
    for setting in ("stacking", "room"):
        arms = by("method", measured(f"scratch_{setting}"))
        for arm, runs in arms.items():
            rounds = [name for name in runs[0] if name.startswith("curve/1/")][1:]
            curve = {float(name.split("/")[-1]): exactly(runs, name) for name in rounds}
            panels.setdefault(SETTINGS[setting], {})[arm] = curve
            enough = next((f"{n:g}" for n, one in curve.items() if fmean(one) >= GOOD), "Never")
            row([SETTINGS[setting], f"`{arm}`", enough], list(curve.values()))
        if arms:
            labels(SETTINGS[setting], arms["daag"])
    plot_curves(panels, "Episodes explored", PICTURES / "scratch.png")


def transfer() -> None:
    kinds = {"Each task in its turn": "success/", "Earlier tasks, later": "backward/"}
    panels: dict[str, dict[str, Curve]] = {title: {} for title in kinds}
    for arm, runs in (arms := by("method", measured("transfer"))).items():
        for title, prefix in kinds.items():
            counts = by("given.successes", runs).items()
            panels[title][arm] = curve = {float(n): values(some, prefix) for n, some in counts}
            row([title, f"`{arm}`"], list(curve.values()))
        ten = by("given.successes", runs)["10"]
        stages = ("success/1", "backward/1/2", "backward/1/3", "success/2", "backward/2/3")
        row(["At 10", f"`{arm}`"], [exactly(ten, name) for name in (*stages, "success/3")])
    labels("transfer", by("given.successes", arms["daag"])["100"])
    plot_curves(panels, "Real successes of each task", PICTURES / "transfer.png")


def rooms() -> None:
    names = ["seen", "unseen", *(f"unseen_{look}" for look in range(2, 6))]
    arms = {
        arm: {
            **{str(n or "Usual"): exactly(runs, f"success/{name}") for n, name in enumerate(names)},
            "Mean": values(runs, "success/unseen"),
        }
        for arm, runs in by("augment", measured("five_rooms")).items()
    }
    bars({"Success": {"": arms}}, "rooms")


# Each figure, with one of the experiments that it shows.
FIGURES = {
    "detector_stacking": detectors,
    "detector_clutter": clutter,
    "detector_metaworld": metaworld,
    "scratch_stacking": scratch,
    "transfer": transfer,
    "five_rooms": rooms,
}


def main() -> None:
    for name, figure in FIGURES.items():
        if measured(name):
            print(f"\n{figure.__name__}")
            figure()


if __name__ == "__main__":
    main()
