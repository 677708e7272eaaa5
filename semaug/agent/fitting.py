"""One training, from a new model to its checkpoint."""

import signal
from collections.abc import Callable
from pathlib import Path

from lightning import Trainer
from lightning.pytorch.utilities.exceptions import SIGTERMException

from semaug.data.resume import ResumableData
from semaug.models.base import Model

# Gives a new Trainer, with any options that are named in place of its own.
Trainers = Callable[..., Trainer]


def fit(trainer: Trainer, model: Model, data: ResumableData, seed: int, path: Path) -> None:
    model.seed = seed
    try:
        trainer.fit(model, data)
    # Lightning's status would be 0, as if the work were done.
    except SIGTERMException:
        raise SystemExit(128 + signal.SIGTERM) from None
    # Lightning turns Ctrl-C into a silent status of 1.
    except SystemExit:
        if trainer.interrupted:
            raise KeyboardInterrupt from None
        raise
    trainer.save_checkpoint(path, weights_only=True)
