"""A run's folder and its Trainer. The same command on the same folder goes on where it stopped."""

import logging
from pathlib import Path

from lightning import LightningDataModule, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint

from semaug.cli.bar import StepBar
from semaug.cli.build import Settings, build, check_value
from semaug.cli.mistakes import flat
from semaug.cli.parts import use_threads, vetoes_in_force
from semaug.errors import SemaugError, listing
from semaug.models.base import Model
from semaug.models.checkpoint import read_checkpoint
from semaug.store.files import read_json, write_json

# A resumed run may differ in these, since it is still the same experiment.
FREE = (
    *("output_dir", "cache_dir", "checkpoint_every", "rollouts.", "logger."),
    *("data.workers", "data.validation_samples", "trainer.", "editor.device", "masks.device"),
    *("editor.batch_size", "threads", "llm.device", "llm.timeout", "llm.retries"),
    *("data.vetoes", "preview."),
)

log = logging.getLogger(__name__)


class Run:
    def __init__(self, settings: Settings, folder: Path) -> None:
        self.settings, self.checkpoint = settings, folder / "last.ckpt"
        self._record = folder / "settings.json"
        for key in ("seed", "checkpoint_every"):
            check_value(key, settings[key], int)
            if not 0 <= settings[key] < 2**32:
                raise SemaugError(f"{key} must be from 0 to {2**32 - 1}, not {settings[key]}.")
        # Vetoes choose samples by what their file says, wherever it lies.
        self._identity = settings | {"vetoes": sorted(vetoes_in_force(settings))}
        use_threads(settings["threads"])
        if self.checkpoint.exists():
            self._check_same()
        loggers = [
            build(f"logger.{name}", logger, save_dir=folder)
            for name, logger in (settings.get("logger") or {}).items()
        ]
        saving = ModelCheckpoint(
            folder,
            "last",
            every_n_train_steps=settings["checkpoint_every"],
            enable_version_counter=False,
        )
        shown = settings["trainer"].get("enable_progress_bar", True)
        self.trainer: Trainer = build(
            "trainer",
            settings["trainer"],
            default_root_dir=folder,
            logger=loggers or False,
            callbacks=[saving, *[StepBar()] * bool(shown)],
            enable_model_summary=False,
            num_sanity_val_steps=0,
            check_val_every_n_epoch=None,
            use_distributed_sampler=False,
        )
        if self.trainer.max_steps < 1:
            raise SemaugError("Training runs for a number of steps: set trainer.max_steps above 0.")

    def fit(self, model: Model, data: LightningDataModule) -> None:
        resuming = self.checkpoint.exists()
        if resuming:
            log.info("Going on from step %d.", read_checkpoint(self.checkpoint)["global_step"])
        write_json(self._record, self._identity, indent=2)
        model.seed = self.settings["seed"]
        self.trainer.fit(
            model, data, ckpt_path=self.checkpoint if resuming else None, weights_only=True
        )
        self.trainer.save_checkpoint(self.checkpoint)

    def _check_same(self) -> None:
        before = dict(flat(read_json(self._record))) if self._record.exists() else {}
        now = dict(flat(self._identity))
        changed = [key for key in before | now if before.get(key) != now.get(key)]
        if changed := [key for key in changed if not key.startswith(FREE)]:
            raise SemaugError(
                f"{self.checkpoint.parent} holds a run that differs in {listing(changed, 4)}. "
                "Set output_dir to a new folder, or repeat that run's settings to go on with it."
            )
