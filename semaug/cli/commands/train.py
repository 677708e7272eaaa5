"""`semaug train` builds a model and a DataModule from the settings, and hands them to `train`."""

import json
import logging
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from pathlib import Path

from lightning import seed_everything
from lightning.pytorch.loggers import Logger

from semaug.cli.builders import build_data, build_imagination, open_simulator, vetoes_in_force
from semaug.cli.console import rank_initializer
from semaug.cli.instantiate import Settings, build, model_class, trainer_options
from semaug.cli.live import build_live_data
from semaug.data.dataset_options import for_checkpoint
from semaug.data.live_module import LiveDataModule
from semaug.data.module import EpisodeDataModule
from semaug.errors import SemaugError
from semaug.evaluation.evaluate import describe
from semaug.evaluation.rollouts import Rollouts
from semaug.models.base import EpisodeModel
from semaug.models.checkpoint import load_model
from semaug.store.keys import key_of
from semaug.training.launch import launch_ranks
from semaug.training.pipeline import restore_data, train
from semaug.training.pretrain import pretrain
from semaug.training.run import check_folder, lock_folder
from semaug.training.trainer import create_trainer
from semaug.utils.cluster import Rank
from semaug.utils.validation import Seed, check_value

log = logging.getLogger(__name__)


def run(settings: Settings, folder: Path) -> None:
    if "explore" in settings:
        raise SemaugError("This experiment is the agent's. Run it with `semaug lifelong`.")
    if settings["export"] is not None:
        raise SemaugError("export goes with `semaug augment`. Run that with the same settings.")
    check_value("seed", settings["seed"], Seed)
    if settings["pretraining"] is not None:
        # A mistake in the second training's settings is named before the first has taken its time.
        _build_rollouts(settings)
        build_imagination(settings)
        settings = settings | {"init_from": str(pretrain(settings, _launch))}
    _launch(settings, folder)


def _launch(settings: Settings, folder: Path) -> None:
    # A resumed run must have the same vetoes, wherever their file lies now.
    settings = settings | {"vetoes": sorted(vetoes_in_force(settings))}
    launch_ranks(_train, settings, folder, rank_initializer())


def _train(settings: Settings, folder: Path, rank: Rank) -> None:
    options = trainer_options(settings)
    options["logger"] = _build_loggers(settings, folder)
    # `train` makes these checks too. Here they name a mistake before the dataset is read.
    create_trainer(folder, **options)
    with lock_folder(folder) if rank.number == 0 else nullcontext():
        check_folder(folder, settings)
    options |= {key: settings[key] for key in ("seed", "checkpoint_every")}

    if "path" in settings["data"]:
        rollouts = _build_rollouts(settings)
        data = build_live_data(settings) or build_data(settings)
        model = _build_model(settings, data, folder)
        model.record = replace(model.record, **_evaluation_setup(settings, data, rollouts))
        report = train(model, data, folder, rollouts=rollouts, settings=settings, **options)
        if rank.number == 0:
            report.show()
    else:
        # experiment=editor trains the small editor, on drawn pictures.
        seed_everything(settings["seed"], verbose=False)
        editor = build("model", settings["model"])
        pictures = build("data", settings["data"], seed=settings["seed"])
        train(editor, pictures, folder, settings=settings, **options)
        if rank.number == 0:
            editor.export(weights := folder / "small.safetensors")
            log.info("Use it with editor=small editor.weights=%s", weights)


def _build_loggers(settings: Settings, folder: Path) -> list[Logger]:
    loggers = []
    for name, options in (settings.get("logger") or {}).items():
        if name == "wandb":
            # Every start of a job in this folder writes to the same run there.
            options = {"id": key_of(str(folder)), "name": "/".join(folder.parts[-2:]), **options}
        try:
            loggers.append(build(f"logger.{name}", options, save_dir=folder))
        except ModuleNotFoundError as error:
            raise SemaugError(f"logger.{name} needs its package: pip install {name}") from error
    return loggers


def _build_rollouts(settings: Settings) -> Rollouts:
    """Also tries each task in the simulator, so that a wrong one is named before training."""
    rollouts: Rollouts = build("rollouts", settings["rollouts"])
    if settings.get("env"):
        _try_tasks(json.dumps([settings["env"], rollouts.tasks, rollouts.env]))
    elif rollouts.tasks:
        raise SemaugError("There is no simulator. Set env, or leave out rollouts.tasks.")
    return rollouts


@cache
def _try_tasks(plan: str) -> None:
    """Takes JSON, so that a sweep's jobs try each plan only once."""
    simulator, tasks, changes = json.loads(plan)
    # The simulator is first opened alone, so that its own faults aren't blamed on a task.
    with open_simulator({"env": simulator}):
        pass
    rollouts = Rollouts(tasks, env=changes)
    for label in rollouts.tried:
        with rollouts.open(simulator, label) as env:
            env.reset()


def _build_model(settings: Settings, data: EpisodeDataModule, folder: Path) -> EpisodeModel:
    """A new model, or that of `init_from` with a new optimiser."""
    if (start := settings["init_from"]) is None:
        # The action bins come from the training episodes, so a resumed run's split is needed first.
        restore_data(data, folder)
        seed_everything(settings["seed"], verbose=False)
        imagined = data.imagined_instructions
        return build(
            "model", settings["model"], episodes=data.train, imagined_instructions=imagined
        )
    seed_everything(settings["seed"], verbose=False)
    wanted = model_class(settings["model"])
    model = load_model(str(start))
    if not isinstance(model, wanted):
        raise SemaugError(f"{start} holds a model of another kind. Add model={model.kind}.")
    model.spec.check_dataset(data.train[0])
    if optimiser := settings["model"].get("optimiser"):
        model.optimiser = build("model.optimiser", optimiser)
    model.record = replace(model.record, earlier=describe(model.record))
    return model.train()


def _evaluation_setup(settings: Settings, data: EpisodeDataModule, rollouts: Rollouts) -> Settings:
    """What the checkpoint must record so that `semaug eval` needs nothing else."""
    dataset = None if settings["data"]["path"] is None else for_checkpoint(settings["data"])
    return {
        "dataset": data.looks.reading if dataset and isinstance(data, LiveDataModule) else dataset,
        "agent": None,
        "env": settings.get("env"),
        "tasks": dict(rollouts.tasks) or {"seen": data.train[0].instruction},
        "env_by_task": dict(rollouts.env),
    }
