"""How well a success detector tells a finished task from an unfinished one, task by task."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from semaug.data.split import SplitHistory
from semaug.episode import Episode
from semaug.errors import counted
from semaug.language.wordings import first_spellings
from semaug.models.success.inference import TrainedDetector
from semaug.models.success.metrics import UNKNOWN, DetectionScores, Pair
from semaug.models.success.module import SuccessDetector, endings
from semaug.reports.report import Report, Table
from semaug.store.files import atomic
from semaug.utils.progress import progress

# How many of the commonest tasks are scored, and how many are plotted.
SCORED, PLOTTED = 64, 8
MEAN = "mean"
FOLDS = 10

# Episodes that serve as each other's negatives, and the metrics' labels for some instructions.
Trial = tuple[Sequence[Episode], Mapping[str, str]]


class _Frames(NamedTuple):
    """One episode's scores and Pairs (T, tasks), and the scores that validation would use."""

    scores: Tensor
    pairs: Tensor
    validated: DetectionScores


def score_detector(
    model: SuccessDetector, trials: Sequence[Trial], folder: Path, report: Report
) -> None:
    detector, judged, thresholds = TrainedDetector(model), {}, {}
    for trial in trials:
        for label, one, at in _by_task(detector, *trial):
            judged[label], thresholds[label] = one, at
    name = model.settings["towers"]["name"] + ", zero-shot" * model.settings.get("zero_shot", False)
    report.used["Detector"] = f"{name}, threshold {model.threshold:.3f}"
    if not judged:
        report.used["Detection"] = "unmeasured, since no held-out episode is known to succeed"
        return
    measures = {label: one.measures(thresholds[label]) for label, one in judged.items()}
    names = list(next(iter(measures.values())))
    if (used := torch.cat(list(thresholds.values()))).isnan().any():
        names = ["auroc"]
        report.used["Accuracy"] = (
            "unmeasured, since a recording that chose the threshold needs others to be judged by. "
            "Set data.path to other recordings, or raise data.held_out"
        )
    elif (used != detector.threshold).any():
        report.used["Accuracy"] = (
            "each recording that chose the threshold is judged at one that the others choose"
        )
    measures[MEAN] = {n: float(np.mean([one[n] for one in measures.values()])) for n in names}
    report.metrics |= {f"{n}/{label}": one[n] for label, one in measures.items() for n in names}
    rows = [[label, *(f"{one[n]:.3f}" for n in names)] for label, one in measures.items()]
    count = sum(len(episodes) for episodes, _ in trials)
    title = f"Success detection on {counted(count, 'held-out episode')}; chance is 0.5"
    report.tables.append(Table(title, ["Task", *names], rows))
    report.files["Scores"] = folder / "scores.png"
    _plot(dict(list(judged.items())[:PLOTTED]), detector.threshold, folder / "scores.png")


def _by_task(
    detector: TrainedDetector, episodes: Sequence[Episode], labels: Mapping[str, str]
) -> Iterator[tuple[str, DetectionScores, Tensor]]:
    """Each task's label and scores, and the threshold (N,) that each score is judged at."""
    model = detector.model
    spelled = first_spellings([*labels, *(one.last_task for one in episodes)])
    counts = Counter(spelled[one.last_task] for one in episodes)
    tasks = [task for task, _ in counts.most_common(SCORED)]
    recordings, _, held_out = SplitHistory.of(model.record, episodes).sides(episodes)
    ends = endings(episodes, model.settings["instructions"] if model.settings["labelled"] else ())
    parts = []
    for episode, recording, end in zip(
        progress(episodes, "Judging"), recordings, ends, strict=True
    ):
        # Training saw the whole dataset, so it knows better whether that marks successes.
        if recording in held_out and episode.success is False:
            end = model.ending(episode.last_task, failed=True)
        parts.append(_judge(detector, episode, end, tasks))
    fair = _thresholds(model, parts, recordings, held_out)
    at = torch.cat([torch.full([len(one.pairs)], x) for one, x in zip(parts, fair, strict=True)])
    scores, pairs = torch.cat([one.scores for one in parts]), torch.cat([p.pairs for p in parts])
    # Only the ends of another task's episodes count, since their early frames are easy.
    kept = (pairs != Pair.ANOTHER_TASK) | (torch.arange(len(pairs)) % 2 == 1)[:, None]
    kept &= pairs != UNKNOWN
    for n, task in enumerate(tasks):
        if (judged := DetectionScores(scores[kept[:, n], n], pairs[kept[:, n], n])).is_measurable:
            yield labels.get(task, task), judged, at[kept[:, n]]


def _judge(detector: TrainedDetector, episode: Episode, end: int, tasks: Sequence[str]) -> _Frames:
    """Scores the frames that validation takes, which are early and late ones in turn."""
    model, own, length = detector.model, episode.last_task, len(episode)
    texts = list(dict.fromkeys([*tasks, *model.validation_texts, own]))
    windows = [model.window.steps(n, length) for n in model.window.validation_steps(length)]
    steps = [step for pair in windows for step in pair]
    scores = torch.from_numpy(detector.score_episode(episode, texts, steps))
    pairs = model.pairs([own], [end], texts)[0].repeat(len(windows), 1)
    validated = model.validated([own], texts).cpu() & (pairs != UNKNOWN)
    count = len(tasks)
    return _Frames(
        scores[:, :count], pairs[:, :count], DetectionScores(scores[validated], pairs[validated])
    )


def _thresholds(
    model: SuccessDetector, parts: Sequence[_Frames], recordings: Sequence[int], held_out: set[int]
) -> list[float]:
    """Cross-validates: each episode gets a threshold chosen without it, or NaN if none can be."""
    folds = {one: place % FOLDS for place, one in enumerate(sorted(held_out & {*recordings}))}
    chosen: dict[int | None, float] = {None: float(model.threshold)}
    for fold in {*folds.values()}:
        pairs = zip(parts, recordings, strict=True)
        chosen[fold] = float("nan")
        if rest := [part.validated for part, one in pairs if folds.get(one) != fold]:
            scores, kinds = torch.cat([r.scores for r in rest]), torch.cat([r.pairs for r in rest])
            if (judged := DetectionScores(scores, kinds)).is_measurable:
                chosen[fold] = judged.best_threshold(model.settings["strictness"])
    return [chosen[folds.get(one)] for one in recordings]


def _plot(judged: Mapping[str, DetectionScores], threshold: float, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((8, 1 + 0.8 * len(judged)), layout="constrained")
    axes, rng = figure.subplots(), np.random.default_rng(0)
    for pair in Pair:
        scores = [one.scores[one.pairs == pair].numpy() for one in judged.values()]
        rows = np.repeat(np.arange(len(scores)), [len(one) for one in scores])
        if len(rows):
            heights = rows + 0.18 * (pair - 1.5) + rng.uniform(-0.06, 0.06, len(rows))
            name = pair.name.lower().replace("_", " ")
            axes.scatter(np.concatenate(scores), heights, 6, f"C{pair}", alpha=0.5, label=name)
    axes.axvline(threshold, color="black", linestyle="--", label="threshold")
    axes.set_yticks(range(len(judged)), [label[:40] for label in judged], parse_math=False)
    axes.set(xlabel="Cosine of frame and task", ylim=(len(judged) - 0.5, -0.5))
    figure.legend(loc="outside upper center", ncols=5, frameon=False, markerscale=2)
    with atomic(path) as partial:
        figure.savefig(partial, format="png")
