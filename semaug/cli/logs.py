"""A run's loggers, and what they are told beside the model's own numbers."""

from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import Logger, TensorBoardLogger, WandbLogger
from PIL import Image

from semaug.cli.build import Settings, build
from semaug.cli.saving import ends_step
from semaug.data import team
from semaug.data.module import EpisodeDataModule
from semaug.data.resume import BatchNumbers, ResumableData
from semaug.errors import SemaugError
from semaug.store.keys import key_of


def build_loggers(settings: Settings, folder: Path) -> list[Logger]:
    loggers = []
    for name, options in (settings.get("logger") or {}).items():
        if name == "wandb":
            # One run there for each folder here, however often the job is started.
            options = {"id": key_of(str(folder)), "name": "/".join(folder.parts[-2:]), **options}
        try:
            loggers.append(build(f"logger.{name}", options, save_dir=folder))
        except ModuleNotFoundError as error:
            raise SemaugError(f"logger.{name} needs its package: pip install {name}") from error
    return loggers


def log_picture(trainer: Trainer, name: str, path: Path) -> None:
    for logger in trainer.loggers:
        if isinstance(logger, TensorBoardLogger):
            with Image.open(path) as picture:
                logger.experiment.add_image(name, np.array(picture), dataformats="HWC")
        elif isinstance(logger, WandbLogger):
            logger.log_image(name, [str(path)])


def close_loggers(trainer: Trainer) -> None:
    # Lightning leaves the run open, and the next job of a sweep would write into it.
    if any(isinstance(logger, WandbLogger) for logger in trainer.loggers):
        import wandb

        wandb.finish()


class DataLog(Callback):
    """The mix, the wait for batches and the count of edits, over all ranks, since the last row."""

    def __init__(self, data: ResumableData) -> None:
        self.data = data

    def on_train_start(self, trainer: Trainer, model: LightningModule) -> None:
        self._start_row()

    def on_train_batch_start(
        self, trainer: Trainer, model: LightningModule, batch: Any, batch_idx: int
    ) -> None:
        self._waited += perf_counter() - self._idle_since
        if "imagined" in batch:
            # Left as a tensor, since reading it would make a GPU wait.
            self._imagined += batch["imagined"].sum()
            self._samples += len(batch["imagined"])

    def on_train_batch_end(self, trainer: Trainer, model: LightningModule, *batch: Any) -> None:
        every = trainer.loggers and trainer.log_every_n_steps  # type: ignore[attr-defined]
        if every and ends_step(trainer) and trainer.global_step % every == 0:
            model.log_dict(self._row(trainer))
            self._start_row()
        self._idle_since = perf_counter()

    def on_validation_start(self, trainer: Trainer, model: LightningModule) -> None:
        self._waited += perf_counter() - self._idle_since

    def on_validation_end(self, trainer: Trainer, model: LightningModule) -> None:
        self._idle_since = perf_counter()

    def _start_row(self) -> None:
        self._since = self._idle_since = perf_counter()
        self._waited, self._imagined, self._samples = 0.0, 0, 0

    def _row(self, trainer: Trainer) -> dict[str, float]:
        own = self._waited, perf_counter() - self._since, int(self._imagined), self._samples
        waited, passed, imagined, samples = team.summed(*own)
        row = {"data/wait_seconds": waited / trainer.world_size, "data/wait_share": waited / passed}
        if samples:
            row["data/imagined_share"] = imagined / samples
        if isinstance(data := self.data, EpisodeDataModule) and data.pool is not None:
            kept, fresh, rejected = data.pool.counts(
                data.growth.size(BatchNumbers(trainer).done - 1)
            )
            (made,) = team.summed(fresh)
            row |= {"edits/made": made, "edits/cached": kept - made, "edits/rejected": rejected}
        return {name: float(value) for name, value in row.items()}
