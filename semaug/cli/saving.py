"""Checkpoints: every so many steps, and when the cluster asks the job to stop."""

import logging
from pathlib import Path
from typing import Any

from lightning import Callback, LightningModule, Trainer
from tqdm import tqdm

from semaug.cli.signals import Stops
from semaug.data import team
from semaug.data.resume import ResumableData

# While training waits for an edit, it looks for a signal this often.
SECONDS = 0.5

log = logging.getLogger(__name__)


class SaveRegularly(Callback):
    def __init__(self, checkpoint: Path, every: int) -> None:
        self.checkpoint, self.every = checkpoint, every

    def on_train_batch_end(self, trainer: Trainer, model: LightningModule, *batch: Any) -> None:
        if self.every and ends_step(trainer) and trainer.global_step % self.every == 0:
            trainer.save_checkpoint(self.checkpoint, weights_only=False)


class SaveOnSignal(Callback):
    """Does the waiting for edits between steps, where all ranks can stop at once."""

    def __init__(self, checkpoint: Path, stops: Stops, data: ResumableData, advice: str) -> None:
        self.checkpoint, self.stops, self.data, self.advice = checkpoint, stops, data, advice

    def on_train_start(self, trainer: Trainer, model: LightningModule) -> None:
        # In place of Lightning's handler, which saves nothing and mixes up the ranks' collectives.
        self.stops.listen()

    def on_train_batch_end(self, trainer: Trainer, model: LightningModule, *batch: Any) -> None:
        if not ends_step(trainer):
            # trainer.max_time asks again at the step's end.
            trainer.should_stop = False
            return
        waiting = 1.0
        while waiting:
            ready = self.data.ready(SECONDS)
            signalled, waiting = team.summed(bool(self.stops.caught), not ready)
            if signalled:
                trainer.save_checkpoint(self.checkpoint, weights_only=False)
                with tqdm.external_write_mode():
                    log.info("Stopped and saved at step %d. %s", trainer.global_step, self.advice)
                for logger in trainer.loggers:
                    logger.save()
                # The first rank to end takes the others with it.
                team.meet()
                raise SystemExit(Stops.STATUS)


def ends_step(trainer: Trainer) -> bool:
    """Whether the batch just done left no gradient waiting, which a checkpoint would lose."""
    return (trainer.fit_loop.epoch_loop.batch_idx + 1) % trainer.accumulate_grad_batches == 0
