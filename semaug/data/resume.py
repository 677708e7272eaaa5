"""Where in its one long epoch a run stands."""

from collections.abc import Iterator

from lightning import Trainer

from semaug.errors import SemaugError


class BatchNumbers:
    """The numbers of the batches still to come, which is all the state that a loader has."""

    def __init__(self, trainer: Trainer) -> None:
        if trainer.max_steps < 1:
            raise SemaugError("Training runs for a number of steps: set trainer.max_steps above 0.")
        self.trainer = trainer

    def __len__(self) -> int:
        # Lightning counts on from the restored batch, so this is the full length even on resume.
        return self.trainer.max_steps * self.trainer.accumulate_grad_batches

    def __iter__(self) -> Iterator[int]:
        done = self.trainer.global_step * self.trainer.accumulate_grad_batches
        return iter(range(done, len(self)))
