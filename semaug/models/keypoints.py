"""A policy so small that a CPU trains it in minutes, for experiments with many runs."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Annotated, Any

import torch
import torch.nn.functional as F
from einops import rearrange
from pydantic import Field
from torch import Tensor, nn

from semaug.episode import Episode
from semaug.errors import SemaugError, listing
from semaug.models.base import Optimiser
from semaug.models.policy import Batch, Policy
from semaug.models.resnet import spatial_softmax
from semaug.utils.validation import Count, check_value
from semaug.windows import History

PATCH = 4
# The weight of the auxiliary loss.
GROUNDING = 0.05


class KeypointPolicy(Policy):
    """A few convolutions and a spatial softmax, then an MLP that also gets the robot's state.

    It sees one frame of each camera and no instruction, so it learns a single task.
    """

    kind = "keypoints"

    def __init__(self, settings: Mapping[str, Any], optimiser: Optimiser | None = None) -> None:
        super().__init__(settings, optimiser)
        widths, hidden = settings["widths"], settings["hidden"]
        self.window = History(settings["image_size"])

        layers: list[nn.Module] = [nn.Conv2d(3, widths[0], PATCH, PATCH, bias=False)]
        for place, (before, after) in enumerate(pairwise(widths)):
            convolution = nn.Conv2d(before, after, 3, 1 if place else 2, 1, bias=False)
            layers += [nn.BatchNorm2d(before), nn.ReLU(inplace=True), convolution]
        self.see = nn.Sequential(*layers, nn.BatchNorm2d(widths[-1]))
        seen = 3 * widths[-1] * len(self.spec.cameras)
        self.mlp = nn.Sequential(
            *(nn.Linear(seen + len(self.state), hidden), nn.ReLU()),
            *(nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, len(self.actions))),
        )
        self.locate = nn.Linear(seen, 3 * len(self.state)) if len(self.state) else None
        self.to(memory_format=torch.channels_last)

    @classmethod
    def for_episodes(  # type: ignore[override]
        cls,
        episodes: Sequence[Episode],
        image_size: int = 64,
        widths: Sequence[int] = (16, 32, 32),
        hidden: int = 128,
        optimiser: Optimiser | None = None,
        imagined_instructions: Sequence[str] = (),
    ) -> Policy:
        """A new model for these episodes' set-up. `widths` are each convolution's channels."""
        check_value("model.image_size", image_size, Annotated[int, Field(ge=PATCH)])
        check_value("model.widths", widths, Annotated[Sequence[Count], Field(min_length=2)])
        check_value("model.hidden", hidden, Count)
        # With other tasks under the same pixels, it would learn their mean.
        if len(tasks := {*imagined_instructions, *(t for one in episodes for t in one.tasks)}) > 1:
            raise SemaugError(
                f"model=keypoints reads no instruction, and there are {listing(sorted(tasks), 3)}. "
                "Choose one with data.task, or use model=rt1_small."
            )
        sizes: dict[str, Any] = {"image_size": image_size, "widths": list(widths), "hidden": hidden}
        return super().for_episodes(episodes, optimiser=optimiser, **sizes)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Scaled actions (B, 1, A), and the keypoints (B, 1, D) that they came from."""
        # In place, since allocating each new copy takes longer than the arithmetic.
        frames = batch["frames"].to(torch.float32, copy=True).div_(64).sub_(2)
        grid = self.see(rearrange(frames, "b t k h w c -> (b t k) c h w"))
        seen = keypoints = spatial_softmax(grid).reshape(len(frames), 1, -1)
        if self.locate:
            seen = torch.cat([keypoints, self._centred(batch["state"])], dim=-1)
        return self.mlp(seen).float() / 2 + 0.5, keypoints

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        scaled, keypoints = self(batch)
        terms = {"loss": F.l1_loss(scaled, self.actions.scale(batch["actions"][:, 0]).clamp(0, 1))}
        if self.locate:
            # Telling where the hand is, where it grasps and where it ends, keypoints find the task.
            states = torch.cat([batch["state"][:, :, None], batch["landmarks"]], dim=2)
            error = F.l1_loss(self.locate(keypoints), self._centred(states).flatten(2))
            terms["grounding"] = GROUNDING * error
        return terms

    def predict(self, batch: Batch) -> Tensor:
        return self.actions.unscale(self(batch)[0].clamp(0, 1))

    def _centred(self, state: Tensor) -> Tensor:
        """With a mean near 0 and a spread near 1."""
        return 4 * self.state.scale(state) - 2
