"""One training, from a new model to its checkpoint."""

from collections.abc import Callable
from pathlib import Path

from lightning import Trainer

from semaug.data.resume import ResumableData, plain_stops
from semaug.models.base import Model

# Gives a new Trainer, with any options that are named in place of its own.
Trainers = Callable[..., Trainer]


def fit(trainer: Trainer, model: Model, data: ResumableData, seed: int, path: Path) -> None:
    model.seed = seed
    with plain_stops(trainer):
        trainer.fit(model, data)
    trainer.save_checkpoint(path, weights_only=True)
