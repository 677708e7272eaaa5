"""A run's folder and its Trainer. The same command on the same folder goes on where it stopped."""

import atexit
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from filelock import Timeout
from lightning import Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment, TorchElasticEnvironment
from lightning.pytorch.strategies import DDPStrategy
from lightning.pytorch.utilities.exceptions import SIGTERMException

from semaug.cli.bar import StepBar
from semaug.cli.build import Settings, build, check_value, without
from semaug.cli.cluster import Rank
from semaug.cli.logs import DataLog, build_loggers, close_loggers
from semaug.cli.mistakes import flat
from semaug.cli.parts import use_threads, vetoes_in_force
from semaug.cli.saving import SaveOnSignal, SaveRegularly
from semaug.cli.signals import Stops
from semaug.data import team
from semaug.data.resume import ResumableData
from semaug.errors import SemaugError, listing
from semaug.models.base import Model
from semaug.models.checkpoint import CheckpointFiles, read_checkpoint
from semaug.store.files import locked, read_json, write_json

# A resumed run may differ in these, since it is still the same experiment.
FREE = (
    *("output_dir", "cache_dir", "checkpoint_every", "rollouts.", "logger.", "preview."),
    *("threads", "editor.device", "masks.device", "llm.device", "llm.timeout", "llm.retries"),
    *("data.workers", "data.validation_samples", "trainer.limit_val_batches"),
    *("trainer.max_steps", "trainer.max_time", "trainer.val_check_interval", "trainer.callbacks"),
    *("trainer.log_every_n_steps", "trainer.enable_progress_bar", "trainer.profiler"),
    # What these stand for is checked in their place: the files' content, and the whole batch.
    *("data.path", "data.marks", "data.vetoes"),
    *("data.batch_size", "trainer.accelerator", "trainer.devices", "trainer.num_nodes"),
)
# A job that was just killed may take a moment to let go of its folder.
LOCK_SECONDS = 5

log = logging.getLogger(__name__)


class Run:
    """One rank's part in a run. Only the first writes to the folder."""

    def __init__(self, settings: Settings, folder: Path, rank: Rank) -> None:
        self.settings, self.folder, self.leads = settings, folder, rank.number == 0
        self.checkpoint, self._record = folder / "last.ckpt", folder / "settings.json"
        for key in ("seed", "checkpoint_every"):
            check_value(key, settings[key], int)
            if not 0 <= settings[key] < 2**32:
                raise SemaugError(f"{key} must be from 0 to {2**32 - 1}, not {settings[key]}.")
        # Vetoes choose samples by what their file says, wherever it lies.
        self._identity = settings | {"vetoes": sorted(vetoes_in_force(settings))}
        use_threads(settings["threads"])
        self.trainer = _trainer(settings, folder, rank)
        self._saved: dict[str, Any] = {}

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Has the folder to itself, and ends on all ranks together."""
        lock = locked(self.checkpoint)
        try:
            if self.leads:
                lock.acquire(LOCK_SECONDS)
                for left_by_a_kill in self.folder.glob(".*.partial"):
                    left_by_a_kill.unlink()
        except Timeout:
            raise SemaugError(
                f"Another job is training in {self.folder}. End it, or set another output_dir."
            ) from None
        try:
            team.meet()
            self._read_folder()
            yield
            team.meet()
        finally:
            close_loggers(self.trainer)
            lock.release()

    def check(self, data: ResumableData) -> int:
        """Refuses data that the checkpoint wasn't trained on. Gives the batches that are done."""
        if state := self._saved.get(type(data).__qualname__):
            data.load_state_dict(state)
        return self._saved.get("global_step", 0) * self.trainer.accumulate_grad_batches

    def fit(self, model: Model, data: ResumableData) -> None:
        if self._saved:
            log.info("Going on from step %d.", self._saved["global_step"])
        if self.leads:
            write_json(self._record, self._identity, indent=2)
        model.seed = self.settings["seed"]
        start = self.checkpoint if self._saved else None
        advice = f"To go on, run the same command with output_dir={self.settings['output_dir']}"
        with (stops := Stops()).held():
            # In this order, so that the time of saving isn't logged as waiting for data.
            self.trainer.callbacks += [  # type: ignore[attr-defined]
                SaveRegularly(self.checkpoint, self.settings["checkpoint_every"]),
                DataLog(data),
                SaveOnSignal(self.checkpoint, stops, data, advice),
            ]
            team.meet()
            try:
                self.trainer.fit(model, data, ckpt_path=start, weights_only=True)
            # A signal just before the first step goes to Lightning, whose status would be 0.
            except SIGTERMException:
                raise SystemExit(Stops.STATUS) from None
            stops.listen()
            self.trainer.save_checkpoint(self.checkpoint, weights_only=False)

    def _read_folder(self) -> None:
        if self.checkpoint.exists():
            self._check_same()
            contents = read_checkpoint(self.checkpoint)
            self._saved = without(contents, "state_dict", "optimizer_states")
        if len(set(team.gathered(self._saved.get("global_step")))) > 1:
            raise SemaugError(
                f"The ranks find different checkpoints in {self.folder}. Set output_dir to a "
                "folder that all nodes share."
            )

    def _check_same(self) -> None:
        before = dict(flat(read_json(self._record))) if self._record.exists() else {}
        now = dict(flat(self._identity))
        # Where a chunk's frames attend to each other, its size shapes their pixels.
        free = FREE if now.get("editor.whole_chunk") else (*FREE, "editor.batch_size")
        changed = [key for key in before | now if before.get(key) != now.get(key)]
        if changed := [key for key in changed if not key.startswith(free)]:
            raise SemaugError(
                f"{self.folder} holds a run that differs in {listing(changed, 4)}. "
                "Set output_dir to a new folder, or repeat that run's settings to go on with it."
            )


def _trainer(settings: Settings, folder: Path, rank: Rank) -> Trainer:
    options = settings["trainer"]
    if "strategy" in options:
        raise SemaugError("Leave out trainer.strategy. trainer=ddp trains on every GPU.")
    callbacks = [build("trainer.callbacks", one) for one in options.get("callbacks") or []]
    several = rank.world > 1
    trainer: Trainer = build(
        "trainer",
        without(options, "callbacks"),
        default_root_dir=folder,
        logger=build_loggers(settings, folder) or False,
        callbacks=callbacks + [StepBar()] * bool(options.get("enable_progress_bar", True)),
        # The search keeps DDP from regrouping the gradients after its first step, which would
        # round the first step of a resumed run differently.
        strategy=DDPStrategy(find_unused_parameters=True) if several else "auto",
        # The ranks are already there, so Lightning mustn't start any, or act on SLURM's behalf.
        plugins=[
            CheckpointFiles(),
            (TorchElasticEnvironment if several else LightningEnvironment)(),
        ],
        enable_checkpointing=False,
        enable_autolog_hparams=False,
        enable_model_summary=False,
        num_sanity_val_steps=0,
        check_val_every_n_epoch=None,
    )
    if trainer.max_steps < 1:
        raise SemaugError("Training runs for a number of steps: set trainer.max_steps above 0.")
    if several and not torch.distributed.is_initialized():
        # Without it, Lightning would choose the number of threads anew.
        os.environ.setdefault("OMP_NUM_THREADS", str(torch.get_num_threads()))
        # Now, before a cold cache can make one rank later than the others.
        trainer.strategy.setup_environment()
        atexit.register(_disconnect)
    return trainer


def _disconnect() -> None:
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
