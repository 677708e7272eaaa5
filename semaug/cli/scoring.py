"""`semaug eval`."""

from collections.abc import Sequence
from pathlib import Path

from semaug.cli.build import Settings, build, without
from semaug.cli.cluster import leads
from semaug.cli.reading import as_trained, keep_out
from semaug.episode import Episode
from semaug.errors import SemaugError
from semaug.evaluation.checkpoints import evaluate, unseen
from semaug.evaluation.compare import Result, compare
from semaug.evaluation.report import Report
from semaug.formats import open_dataset
from semaug.models.checkpoint import load_model, read_checkpoint
from semaug.spec import Spec
from semaug.store.keys import key_of
from semaug.store.pretrained import best_device


def run(settings: Settings, folder: Path) -> None:
    if not leads():
        return
    if isinstance(checkpoints := settings["checkpoint"], list):
        _compare([str(one) for one in checkpoints], settings, folder).show()
    else:
        _score(str(checkpoints), settings, folder)[0].show()


def _compare(checkpoints: Sequence[str], settings: Settings, folder: Path) -> Report:
    if not checkpoints:
        raise SemaugError("The list is empty. Set 'checkpoint=[ONE/last.ckpt,OTHER/last.ckpt]'.")
    # A wrong path is named before the first of them has taken its time.
    for checkpoint in checkpoints:
        read_checkpoint(checkpoint)
    results, used, tests = [], {}, set()
    for number, checkpoint in enumerate(checkpoints):
        report, test = _score(checkpoint, settings, folder / str(number))
        results.append(Result(folder / str(number), {"checkpoint": checkpoint}, report.metrics))
        used[checkpoint] = ". ".join(f"{what}: {how}" for what, how in report.used.items())
        tests.add(test)
    if len(tests) > 1:
        used["Not comparable"] = "they were scored on different episodes, scenes or tasks"
    report = compare(results, folder)
    report.used = used
    report.write(folder)
    return report


def _score(checkpoint: str, settings: Settings, folder: Path) -> tuple[Report, str]:
    """Also gives a key for what it was scored on."""
    rollouts = build("rollouts", settings["rollouts"])
    model = load_model(checkpoint).to(best_device(settings["device"]))
    dataset = as_trained(model.origin.get("dataset") or {}, settings["data"])
    if dataset["path"] is None and not model.origin.get("env"):
        raise SemaugError("The checkpoint names no dataset and no simulator. Set data.path.")
    keep_out(dataset["path"], output_dir=folder)
    if rollouts.tasks and not model.origin.get("env"):
        raise SemaugError("The checkpoint names no simulator. Leave out rollouts.tasks.")
    recordings = [] if dataset["path"] is None else unseen(model, _open(dataset, model.spec))
    report = evaluate(model, recordings, rollouts, folder)
    report.save(folder)
    tasks = model.origin.get("env") and (rollouts.tasks or model.origin["tasks"])
    return report, key_of([one.actions for one in recordings], model.origin.get("env"), tasks)


def _open(dataset: Settings, spec: Spec) -> Sequence[Episode]:
    dataset = without(dataset, "cameras")
    try:
        episodes = open_dataset(cameras=list(spec.cameras), **dataset)
    except SemaugError:
        # The reader would offer other cameras. A model takes its own, or says what it lacks.
        episodes = open_dataset(**dataset)
        spec.check_dataset(spec.renamed(episodes[0]))
    return [spec.renamed(episode) for episode in episodes]
