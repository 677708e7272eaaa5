"""What all trainable models share: the optimiser, the checkpoint's contents and the hand-over."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import torch
from lightning import Callback, LightningModule
from lightning.pytorch.utilities.types import OptimizerLRScheduler

from semaug.episode import Episode
from semaug.errors import SemaugError
from semaug.record import TrainingRecord
from semaug.spec import Spec
from semaug.store.keys import seed_of
from semaug.windows import Window

FORMAT = 2
# The classes that a checkpoint may name, by their `kind`. Defining a subclass adds it.
KINDS: dict[str, type["EpisodeModel"]] = {}


@dataclass(frozen=True)
class Optimiser:
    """AdamW. The defaults are RT-1's: no weight decay, no warm-up and no decay of the rate."""

    lr: float = 1e-4
    weight_decay: float = 0.0
    warmup_steps: int = 0
    cosine: bool = False

    def factor(self, step: int, total: int) -> float:
        warm = min(1.0, (step + 1) / (self.warmup_steps + 1))
        return warm * (1 + math.cos(math.pi * min(1, step / total))) / 2 if self.cosine else warm


class Model(LightningModule):
    """A model that can be built again from its `settings`, which are plain values."""

    kind: ClassVar[str]

    def __init__(self, settings: Mapping[str, Any], optimiser: Optimiser | None) -> None:
        super().__init__()
        self.settings = dict(settings)
        self.optimiser = optimiser or Optimiser()
        self.record = TrainingRecord()
        self.seed = 0

    def configure_optimizers(self) -> OptimizerLRScheduler:
        options, total = self.optimiser, self.trainer.max_steps
        trained = [parameter for parameter in self.parameters() if parameter.requires_grad]
        # Lightning can't clip a fused optimiser's gradients in mixed precision.
        adam = torch.optim.AdamW(
            trained, options.lr, weight_decay=options.weight_decay, foreach=True
        )
        schedule = torch.optim.lr_scheduler.LambdaLR(adam, lambda n: options.factor(n, total))
        return {"optimizer": adam, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        # Dropout and noise then depend on the batch's number, not on when the run last resumed.
        seed = seed_of(self.seed, batch_idx, self.global_rank)
        # Seeding devices that aren't in use takes a small model's step half as long again.
        (torch.default_generator if self.device.type == "cpu" else torch).manual_seed(seed)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["semaug"] = {
            "format": FORMAT,
            "kind": self.kind,
            "settings": self.settings,
            # The stored format calls the TrainingRecord "origin".
            "origin": self.record.to_dict(),
        }


class EpisodeModel(Model):
    """A model that learns from episodes of one set-up. Its `kind` defaults to its class's name."""

    window: Window

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.kind = vars(cls).get("kind", cls.__name__)
        # A module may run twice, as in a notebook, so a class may replace one of its own name.
        if (taken := KINDS.get(cls.kind, cls)).__name__ != cls.__name__:
            raise SemaugError(f"{taken.__name__} has the kind {cls.kind!r}. Choose another.")
        KINDS[cls.kind] = cls

    def __init__(self, settings: Mapping[str, Any], optimiser: Optimiser | None = None) -> None:
        super().__init__(settings, optimiser)
        self.spec = Spec(**settings["spec"])

    def configure_callbacks(self) -> Callback:
        return Handover()

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        saved = TrainingRecord.from_dict(checkpoint["semaug"]["origin"])
        self.record = replace(self.record.including(saved), imagined=saved.imagined)

    def before_training(
        self,
        train: Sequence[Episode],
        held_out: Sequence[Episode],
        imagined_tasks: Sequence[tuple[Episode, str]],
    ) -> None:
        """For a model that must see whole episodes, and each variant's source and last task."""

    def after_training(self, validation: Callable[[], Iterable[Any]]) -> None:
        """For a model that must go through the validation batches once more."""


class Handover(Callback):
    """The one place where a model and its `EpisodeDataModule` meet. Neither refers to the other.

    Every model brings this callback along, so a plain `Trainer` needs no setting up.
    """

    def setup(self, trainer: Any, model: Any, stage: str) -> None:
        if trainer.datamodule is not None:
            trainer.datamodule.serve(model.window, list(model.spec.cameras))

    def on_fit_start(self, trainer: Any, model: Any) -> None:
        # By now Lightning has restored any checkpoint, so the split that follows is final.
        data = trainer.datamodule
        model.spec.check_dataset(data.train[0])
        model.record = data.recorded(data.follow(model.record))
        model.before_training(data.train, data.held_out, data.imagined_tasks)

    def on_train_batch_start(self, trainer: Any, model: Any, batch: Any, number: int) -> None:
        model.record = replace(model.record, imagined=trainer.datamodule.imagined_share(number))

    def on_train_end(self, trainer: Any, model: Any) -> None:
        model.after_training(trainer.datamodule.val_dataloader)
