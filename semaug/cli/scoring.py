"""`semaug eval`."""

from pathlib import Path

from semaug.cli.build import Settings, build
from semaug.cli.runs import quieten
from semaug.errors import SemaugError
from semaug.evaluation.checkpoints import evaluate, unseen
from semaug.formats import open_dataset
from semaug.models.checkpoint import load_model
from semaug.store.cache import refuse_inside
from semaug.store.pretrained import best_device


def run(settings: Settings, folder: Path) -> None:
    quieten()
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
    recordings = []
    if path is not None:
        for episode in open_dataset(str(path))[:1]:
            model.spec.check_dataset(episode)
        recordings = unseen(model, open_dataset(str(path), list(model.spec.cameras)))
    report = evaluate(model, recordings, rollouts, folder)
    report.save(folder)
    report.show()
