"""`semaug eval`."""

from collections.abc import Sequence
from pathlib import Path

from semaug.cli.build import Settings, build
from semaug.episode import Episode
from semaug.errors import SemaugError
from semaug.evaluation.checkpoints import evaluate, unseen
from semaug.formats import open_dataset
from semaug.models.checkpoint import load_model
from semaug.spec import Spec
from semaug.store.cache import refuse_inside
from semaug.store.pretrained import best_device


def run(settings: Settings, folder: Path) -> None:
    rollouts = build("rollouts", settings["rollouts"])
    model = load_model(str(settings["checkpoint"])).to(best_device(settings["device"]))
    path = settings["data"]["path"]
    if path is None and (dataset := model.origin.get("dataset")):
        if not Path(path := dataset["path"]).exists():
            raise SemaugError(f"The model's dataset is no longer at {path}. Set data.path to it.")
        refuse_inside(path, output_dir=folder)
    if path is None and not model.origin.get("env"):
        raise SemaugError("The checkpoint names no dataset and no simulator. Set data.path.")
    if rollouts.tasks and not model.origin.get("env"):
        raise SemaugError("The checkpoint names no simulator. Leave out rollouts.tasks.")
    recordings = [] if path is None else unseen(model, _open(str(path), model.spec))
    report = evaluate(model, recordings, rollouts, folder)
    report.save(folder)
    report.show()


def _open(path: str, spec: Spec) -> Sequence[Episode]:
    try:
        return open_dataset(path, list(spec.cameras))
    except SemaugError:
        # The reader would offer other cameras, which a trained model can't take.
        spec.check_dataset(open_dataset(path)[0])
        raise
