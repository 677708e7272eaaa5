"""`semaug eval`."""

from collections.abc import Sequence
from pathlib import Path

from semaug.cli.build import Settings, build, without
from semaug.cli.reading import as_trained, keep_out
from semaug.episode import Episode
from semaug.errors import SemaugError
from semaug.evaluation.checkpoints import evaluate, unseen
from semaug.formats import open_dataset
from semaug.models.checkpoint import load_model
from semaug.spec import Spec
from semaug.store.pretrained import best_device


def run(settings: Settings, folder: Path) -> None:
    rollouts = build("rollouts", settings["rollouts"])
    model = load_model(str(settings["checkpoint"])).to(best_device(settings["device"]))
    dataset = as_trained(model.origin.get("dataset") or {}, settings["data"])
    if dataset["path"] is None and not model.origin.get("env"):
        raise SemaugError("The checkpoint names no dataset and no simulator. Set data.path.")
    keep_out(dataset["path"], output_dir=folder)
    if rollouts.tasks and not model.origin.get("env"):
        raise SemaugError("The checkpoint names no simulator. Leave out rollouts.tasks.")
    recordings = [] if dataset["path"] is None else unseen(model, _open(dataset, model.spec))
    report = evaluate(model, recordings, rollouts, folder)
    report.save(folder)
    report.show()


def _open(dataset: Settings, spec: Spec) -> Sequence[Episode]:
    dataset = without(dataset, "cameras")
    try:
        return open_dataset(cameras=list(spec.cameras), **dataset)
    except SemaugError:
        # The reader would offer other cameras, which a trained model can't take.
        spec.check_dataset(open_dataset(**dataset)[0])
        raise
