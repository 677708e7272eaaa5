"""Scores a model or a checkpoint, in a simulator and on recordings that it never saw."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import NonNegativeInt

from semaug.data.dataset_options import check_outside_dataset, with_stored_options
from semaug.data.split import SplitHistory
from semaug.episode import Episode
from semaug.errors import SemaugError, counted
from semaug.evaluation.action_error import score_actions, score_edited
from semaug.evaluation.detection import Trial, score_detector
from semaug.evaluation.gym import Gym, GymAdapter
from semaug.evaluation.rollouts import Opener, Rollouts, recorded_rollouts, roll_out
from semaug.formats import open_dataset
from semaug.imagine.imagination import Imagination
from semaug.masks.backends.memo import Recent
from semaug.models.base import EpisodeModel
from semaug.models.checkpoint import load_model
from semaug.models.policy import Policy
from semaug.models.success.module import SuccessDetector
from semaug.record import TrainingRecord
from semaug.reports.attention_overlay import draw_attention
from semaug.reports.report import Report
from semaug.sim import SCENES
from semaug.spec import Spec
from semaug.store.cache import Cache
from semaug.store.keys import key_of
from semaug.store.pretrained import best_device
from semaug.store.recordings import groups
from semaug.utils.validation import check_value
from semaug.utils.wording import made_with
from semaug.variants.store import VariantStore

# The last test's demonstrations are kept, since a sweep's next job wants the same.
_TRIALS = Recent[list[Trial]](1)


@dataclass
class Evaluation(Report):
    """A checkpoint's report. Two are comparable if `test_key`, a hash of the test, is equal."""

    test_key: str = ""


def evaluate_checkpoint(
    checkpoint: str | PathLike[str],
    folder: str | PathLike[str],
    episodes: Sequence[Episode] | None = None,
    *,
    dataset: Mapping[str, Any] | None = None,
    rollouts: Rollouts | None = None,
    gym: Gym | None = None,
    imagination: Imagination | None = None,
    cache_dir: str | PathLike[str] = "~/.cache/semaug",
    attention: int = 3,
    device: str | None = None,
) -> Evaluation:
    """Scores the model on recordings that it wasn't trained on, and writes the report to `folder`.

    Args:
        episodes: The recordings. By default, the dataset that the checkpoint names is opened.
        dataset: Arguments of `open_dataset`, in place of those that the checkpoint names.
        gym: An environment to use in place of the checkpoint's simulator.
        imagination: With one, the recordings are also scored under its edits.
        attention: For how many episodes to draw where an RT-1 looks.
    """
    check_value("attention", attention, NonNegativeInt)
    folder, rollouts, dataset = Path(folder).expanduser(), rollouts or Rollouts(), dataset or {}
    if gym and rollouts.env:
        raise SemaugError("With gym.id, set gym.options in place of rollouts.env.")
    model = load_model(checkpoint).to(best_device(device))
    simulator = gym.id if gym else model.record.env
    if (gym or imagination) and not isinstance(model, Policy):
        raise SemaugError(f"{checkpoint} holds no policy. Leave out gym.id and augment.")
    if rollouts.tasks and not simulator:
        raise SemaugError(
            "The checkpoint names no simulator. Set gym.id, or leave out rollouts.tasks."
        )

    if episodes is None:
        # Whoever scores a model in their own environment needn't have its dataset at hand.
        is_needed = not gym or imagination or dataset.get("path") is not None
        dataset = with_stored_options((is_needed and model.record.dataset) or {}, dataset)
        check_outside_dataset(dataset["path"], output_dir=folder, cache_dir=str(cache_dir))
        if dataset["path"] is not None:
            episodes = _open_dataset(dataset, model.spec)
        elif imagination or not simulator:
            lacks = "no dataset to edit" if imagination else "no dataset and no simulator"
            raise SemaugError(f"The checkpoint names {lacks}. Set data.path, or pass episodes.")
    recordings = [] if episodes is None else unseen(model, [*map(model.spec.renamed, episodes)])

    report = evaluate(model, recordings, rollouts, folder, gym, attention)
    if imagination and isinstance(model, Policy):
        store = VariantStore(imagination, Cache(cache_dir), model.record.codec)
        score_edited(model, recordings, store, folder, report)
    report.save(folder)
    plan = completed(rollouts, model.record, gym)
    scenes = simulator and [simulator, plan.tasks, plan.env]
    test = [one.actions for one in recordings], scenes, report.used.get("Proxy's edits")
    return Evaluation(**vars(report), test_key=key_of(*test))


def evaluate(
    model: EpisodeModel,
    recordings: Sequence[Episode],
    rollouts: Rollouts,
    folder: Path,
    gym: Gym | None = None,
    attention: int = 0,
) -> Report:
    """Scores a model in `gym` or else its own simulator, and on recordings that it never saw.

    Args:
        attention: For how many episodes to draw where a policy looks, if it has attention maps.
    """
    report = Report(used=describe(model.record))
    for episode in recordings:
        model.spec.check_dataset(episode)
    simulator = model.record.env if rollouts.episodes else None
    if simulator or gym:
        rollouts = completed(rollouts, model.record, gym)
    for label, changes in rollouts.env.items() if simulator and not gym else ():
        report.used[f"Simulator for {label}"] = _as_overrides(changes)

    if isinstance(model, Policy):
        opener: Opener | None = partial(rollouts.open, simulator) if simulator else None
        if gym and rollouts.episodes:
            opener = lambda _: closing(GymAdapter(gym, model.spec))  # noqa: E731
            report.used["Environment"] = f"{gym.id} {_as_overrides(gym.options)}".strip()
        if opener:
            roll_out(model, opener, rollouts, folder, report)
        else:
            report.used["Closed-loop success"] = "unmeasured"
        if recordings:
            score_actions(model, recordings, report)
        shown = chain(recordings, recorded_rollouts(model, opener, rollouts) if opener else ())
        if model.attention and (episodes := list(islice(shown, attention))):
            report.files["Attention"] = folder / "attention.png"
            draw_attention(model, episodes, folder / "attention.png")
    elif isinstance(model, SuccessDetector):
        if recordings:
            labels = {task: label for label, task in rollouts.tried.items() if task}
            score_detector(model, [(recordings, labels)], folder, report)
        elif simulator:
            report.used["Judged on"] = f"demonstrations in fresh simulated {rollouts.scenes} scenes"
            trials = _TRIALS.get(
                key_of(simulator, vars(rollouts)), partial(_demonstrations, simulator, rollouts)
            )
            score_detector(model, trials, folder, report)
    if not (recordings or simulator or gym):
        report.used["Held-out error"] = "unmeasured"
    return report


def completed(plan: Rollouts, record: TrainingRecord, gym: Gym | None) -> Rollouts:
    """Fills a plan's gaps with the training run's tasks and their simulator settings."""
    tasks, changes = record.tasks, record.env_by_task
    if gym:
        # A task with simulator settings of its own can't be run in another environment.
        plain = {one: task for one, task in Rollouts(tasks).tried.items() if one not in changes}
        return replace(plan, tasks=plan.tasks or plain or {"gym": None})
    plan = replace(plan, tasks=plan.tasks or tasks or {"seen": None})
    kept = {label: changes[label] for label in plan.tried if label in changes}
    return replace(plan, env=kept | dict(plan.env))


def unseen(model: EpisodeModel, episodes: Sequence[Episode]) -> list[Episode]:
    """The real episodes that neither the model nor an ancestor was trained on, in any form."""
    episodes = list(episodes)
    recordings, trained, _ = SplitHistory.of(model.record, episodes).sides(episodes)
    found = [
        episode
        for episode, recording in zip(episodes, recordings, strict=True)
        if episode.provenance is None and recording not in trained
    ]
    if not found:
        raise SemaugError(
            "The model was trained on every episode of this dataset. Set data.path to other "
            "recordings, or train with data.held_out above 0."
        )
    return found


def describe(record: TrainingRecord) -> dict[str, str]:
    """What a model was trained on, in words."""
    count = len(set(groups(record.trained_on)))
    if dataset := record.dataset:
        source = f"{counted(count, 'recorded episode')} from {dataset['path']}"
    elif method := record.agent:
        source = f"{counted(count, 'simulated clip')} that an agent extracted with method={method}"
    else:
        source = counted(count, "simulated demonstration" if record.env else "episode")
    used = {"Trained on": source, "Recipe": "none"}
    if imagination := record.imagination:
        used |= made_with(imagination, simulated=not dataset and bool(record.env))
        used["Recipe"] += f", {record.imagined:.0%} of each batch"
    if record.jitter:
        used["Jitter"] = ", ".join(record.jitter)
    if earlier := record.earlier:
        used["Trained on"] += ", counting those of the model that it started from"
        used["Started from a model"] = "; ".join(f"{a}: {b}" for a, b in earlier.items())
    return used


def _as_overrides(settings: Mapping[str, Any]) -> str:
    return " ".join(f"{key}={value}" for key, value in settings.items())


def _demonstrations(simulator: Mapping[str, Any], plan: Rollouts) -> list[Trial]:
    """Collects one trial of demonstrations for each distinct setting of the simulator."""
    from semaug.sim.expert import collect

    trials: dict[str, tuple[list[Episode], dict[str, str]]] = {}
    for label in plan.tried:
        episodes, labels = trials.setdefault(key_of(plan.env.get(label, {})), ([], {}))
        with plan.open(simulator, label) as env:
            # If a label covers several tasks, their metrics are named by their instructions.
            if len(env.tasks) == 1:
                labels[env.tasks[0]] = label
            episodes += collect(env, plan.episodes, first_scene=SCENES[plan.scenes])
    return list(trials.values())


def _open_dataset(dataset: Mapping[str, Any], spec: Spec) -> Sequence[Episode]:
    """Opens the dataset with the model's cameras."""
    options = {key: value for key, value in dataset.items() if key != "cameras"}
    try:
        return open_dataset(cameras=list(spec.cameras), **options)
    except SemaugError:
        # The reader's message would offer other cameras. The model says which ones it needs.
        episodes = open_dataset(**options)
        spec.check_dataset(spec.renamed(episodes[0]))
        return episodes
