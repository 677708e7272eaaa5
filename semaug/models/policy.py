"""A trained policy, one step at a time, in the dataset's own units."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from semaug.errors import SemaugError, listing
from semaug.graphs import Replayed
from semaug.models.checkpoint import load_model
from semaug.models.controller import Controller
from semaug.store.pretrained import best_device
from semaug.video import Floats, Pixels


@dataclass
class _Moment:
    frames: list[Pixels]
    state: Tensor
    tokens: Tensor | None = None


class Policy:
    """Call `act` once for every step, at `spec.fps`, and `reset` between episodes.

    Attributes:
        chunk: How many steps it plans at once.
    """

    def __init__(self, model: Controller) -> None:
        self._model = model.eval()
        self.spec, self.chunk = model.spec, model.window.chunk
        self._codec = model.codec
        self._look, self._decide = Replayed(model.look), Replayed(model.decide)
        self.reset()

    def reset(self) -> None:
        window = self._model.window
        self._history: deque[_Moment] = deque(maxlen=(window.frames - 1) * window.stride + 1)
        self._planned: deque[Floats] = deque()
        self._instruction: str | None = None

    def act(
        self, frames: Mapping[str, Pixels], instruction: str, state: ArrayLike | None = None
    ) -> Floats:
        """The action (A,) for this step. A chunk is played out, unless the instruction changes.

        Args:
            frames: Camera name to RGB uint8 (H, W, 3). Cameras that it doesn't use are ignored.
            state: (S,), if `spec.state_names` lists any.
        """
        self.spec.check_frames(frames)
        if not isinstance(instruction, str):
            raise SemaugError(f"The instruction must be a string, not {instruction!r}.")
        # Copies, because camera drivers reuse their buffers.
        views = [np.array(frames[camera]) for camera in self.spec.cameras]
        self._history.append(_Moment(views, self._checked(state)))
        if instruction != self._instruction:
            self._instruction = instruction
            self._planned.clear()
            for moment in self._history:
                moment.tokens = None
        if not self._planned:
            self._planned.extend(self._predict(instruction))
        return self._planned.popleft()

    @torch.inference_mode()
    def _predict(self, instruction: str) -> Floats:
        model = self._model
        moments = list(self._history)[:: -model.window.stride][::-1]
        tokens = torch.cat([self._tokens(moment, instruction) for moment in moments], dim=1)
        return model.actions.decode(self._decide(tokens)[0], moments[-1].state).cpu().numpy()

    def _tokens(self, moment: _Moment, instruction: str) -> Tensor:
        """(1, 1, N, D). A frame is encoded once, however many windows it is part of."""
        if moment.tokens is None:
            model, size = self._model, self._model.window.image_size
            views = np.stack([self._codec.as_trained_on(frame, size) for frame in moment.frames])
            frames = torch.from_numpy(views).to(model.device)[None, None]
            seen = self._look(frames, model.read([instruction]))
            moment.tokens = model.with_state(seen, moment.state[None, None])
        return moment.tokens

    def _checked(self, state: ArrayLike | None) -> Tensor:
        names = self.spec.state_names
        values = np.array([] if state is None or not names else state, np.float32)
        if values.shape != (len(names),) or not np.isfinite(values).all():
            raise SemaugError(
                f"This policy needs a state of {len(names)} finite numbers ({listing(names)}), "
                f"but got {state!r}."
            )
        return torch.from_numpy(values).to(self._model.device)


def load_policy(checkpoint: str | PathLike[str], device: str | None = None) -> Policy:
    """The policy in a checkpoint of `semaug train`, on `device` or else the GPU if there is one."""
    model = load_model(checkpoint)
    if not isinstance(model, Controller):
        raise SemaugError(f"{checkpoint} holds a {model.kind}. Give the checkpoint of a policy.")
    return Policy(model.to(best_device(device)))
