"""Self-imitation: a new policy from a task's buffer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lightning import seed_everything

from semaug.agent.fitting import Trainers, fit
from semaug.data.jitter import Jitter
from semaug.data.plan import Plan, Stored
from semaug.data.replay import ShardDataModule
from semaug.data.resume import check_workers
from semaug.episode import Episode
from semaug.models.controller import Controller
from semaug.store.codec import Codec


@dataclass(frozen=True)
class Imitation:
    """
    Attributes:
        model: Makes a new policy for some episodes, as `RT1.for_episodes` does.
        imagined: The share of each batch, if there is both. None draws every step alike.
        workers: Loader processes.
    """

    model: Callable[[Sequence[Episode]], Controller]
    trainers: Trainers
    batch_size: int = 16
    imagined: float | None = 0.5
    jitter: Jitter = field(default_factory=Jitter)
    codec: Codec = field(default_factory=Codec)
    workers: int = 0

    def __post_init__(self) -> None:
        Plan(self.batch_size, self.imagined or 0.0)
        check_workers(self.workers)

    def train(
        self,
        real: Sequence[Stored],
        imagined: Sequence[Stored],
        origin: Mapping[str, Any],
        seed: int,
        path: Path,
    ) -> None:
        """From scratch, so that a policy follows from its buffer and not from when it was made."""
        options = self.batch_size, self.imagined, self.jitter, self.codec, seed, self.workers
        data = ShardDataModule(real, imagined, *options)
        seed_everything(seed, verbose=False)
        model = self.model(data.train)
        model.origin |= origin
        fit(self.trainers(limit_val_batches=0), model, data, seed, path)
