"""What a checkpoint records about how its model was trained."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from semaug.store.codec import Codec


@dataclass(frozen=True)
class TrainingRecord:
    """What a model was trained on. Reports, `semaug eval` and later runs' splits read it.

    Attributes:
        trained_on, held_out: Recordings, as `recording_of` gives them, in this or any earlier run.
        prompts: All that was painted for this or any earlier run.
        codec: What the training frames went through. Live frames go through it too.
        jitter: The random changes that every training sample got, in words.
        imagination: The description of the recipe, masks and editor.
        imagined: The imagined share of the last batch.
        dataset: The arguments of `open_dataset`.
        env, tasks, env_by_task: The simulator's settings, and the tasks that it is scored on.
        agent: The method of the lifelong agent that trained it.
        earlier: A description of the model that it was fine-tuned from.
        real_goals, imagined_goals: The tasks for which a success detector saw a goal frame.
        failed_endings: For a success detector, how to label the end of a failed episode, by task.
    """

    trained_on: Sequence[str] = ()
    held_out: Sequence[str] = ()
    prompts: Sequence[str] = ()
    codec: Codec = field(default_factory=Codec)
    jitter: Sequence[str] = ()
    imagination: Mapping[str, Any] | None = None
    imagined: float = 0.0
    vetoes: Sequence[str] = ()
    dataset: Mapping[str, Any] | None = None
    env: Mapping[str, Any] | None = None
    tasks: Mapping[str, Any] = field(default_factory=dict)
    env_by_task: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    agent: str | None = None
    earlier: Mapping[str, str] | None = None
    real_goals: Sequence[str] | None = None
    imagined_goals: Sequence[str] = ()
    failed_endings: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "TrainingRecord":
        return cls(**{**stored, "codec": Codec(**stored.get("codec", {}))})

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"codec": self.codec.describe()}

    def including(self, other: "TrainingRecord") -> "TrainingRecord":
        """Adds the other's recordings and prompts, which a model must never forget (rule 5)."""
        return replace(
            self,
            trained_on=sorted({*self.trained_on, *other.trained_on}),
            held_out=sorted({*self.held_out, *other.held_out}),
            prompts=sorted({*self.prompts, *other.prompts}),
        )
