"""Training's progress bar."""

from typing import Any

from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import ProgressBar
from tqdm import tqdm


class StepBar(ProgressBar):
    """Counts steps and redraws by the clock. Lightning's own draws every batch, flooding a log."""

    def __init__(self) -> None:
        super().__init__()
        self._bar = tqdm(disable=True)
        self._enabled = True

    def disable(self) -> None:
        self._enabled = False

    def enable(self) -> None:
        self._enabled = True

    def on_train_start(self, trainer: Trainer, model: LightningModule) -> None:
        self._bar = tqdm(
            desc="Training",
            total=trainer.max_steps,
            initial=trainer.global_step,
            unit="step",
            mininterval=0.5,
            dynamic_ncols=True,
            disable=not self._enabled,
        )

    def on_train_batch_end(self, trainer: Trainer, model: LightningModule, *_: Any) -> None:
        self._bar.set_postfix(trainer.progress_bar_metrics, refresh=False)
        self._bar.update(trainer.global_step - self._bar.n)

    def on_validation_start(self, *_: Any) -> None:
        self._bar.set_description("Validating")

    def on_validation_end(self, trainer: Trainer, model: LightningModule) -> None:
        self._bar.set_postfix(trainer.progress_bar_metrics, refresh=False)
        self._bar.set_description("Training")

    def on_train_end(self, *_: Any) -> None:
        self._bar.close()
