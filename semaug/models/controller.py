"""What a policy's network offers to whoever runs it one step at a time."""

from abc import abstractmethod
from collections.abc import Sequence

from torch import Tensor

from semaug.episode import Episode
from semaug.errors import SemaugError
from semaug.models.actions import Coding
from semaug.models.base import EpisodeModel
from semaug.spec import Spec
from semaug.windows import History


class Controller(EpisodeModel):
    window: History
    actions: Coding

    @abstractmethod
    def read(self, instructions: Sequence[str]) -> Tensor:
        """(B, D), on the model's device."""

    @abstractmethod
    def look(self, frames: Tensor, sentences: Tensor) -> Tensor:
        """Tokens (B, T, N, D) for frames (B, T, K, H, W, 3), each frame on its own."""

    @abstractmethod
    def decide(self, tokens: Tensor) -> Tensor:
        """Places among the actions' bins (B, C, A), for the last of the tokens' frames."""

    def with_state(self, tokens: Tensor, state: Tensor) -> Tensor:
        return tokens


def acting_spec(episode: Episode) -> Spec:
    if not (spec := Spec.of(episode)).action_names:
        raise SemaugError(
            "A policy needs actions, and plain videos have none. They serve for "
            "model=success_detector and for `semaug preview`."
        )
    return spec
