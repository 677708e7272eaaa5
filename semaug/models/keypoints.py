"""A policy so small that a CPU trains it in a minute, for experiments with many runs."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import torch
import torch.nn.functional as F
from einops import rearrange
from pydantic import conlist
from torch import Tensor, nn

from semaug.models.base import Optimiser
from semaug.models.policy import Batch, Policy
from semaug.models.resnet import spatial_softmax
from semaug.utils.validation import Count, check_value
from semaug.windows import History

PATCH = 4
# The weight of the auxiliary loss.
GROUNDING = 0.15


class KeypointPolicy(Policy):
    """A few convolutions and a spatial softmax, then an MLP that also gets the robot's state.

    It sees one frame of each camera and no instruction, so it learns a single task.

    Its settings are `image_size`, `widths` (each convolution's channels) and `hidden`.
    """

    kind = "keypoints"

    def __init__(self, settings: Mapping[str, Any], optimiser: Optimiser | None = None) -> None:
        super().__init__(settings, optimiser)
        widths, hidden = settings["widths"], settings["hidden"]
        check_value("model.widths", widths, conlist(Count, min_length=2))
        for name in ("image_size", "hidden"):
            check_value(f"model.{name}", settings[name], Count)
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

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Scaled actions (B, 1, A), and the keypoints (B, 1, D) that they came from."""
        frames = batch["frames"].float() / 64 - 2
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
