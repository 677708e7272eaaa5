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
        seen = 3 * widths[-1] * len(self.spec.cameras) + len(self.state)
        self.mlp = nn.Sequential(
            *(nn.Linear(seen, hidden), nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU()),
            nn.Linear(hidden, len(self.actions)),
        )
        self.to(memory_format=torch.channels_last)

    def forward(self, frames: Tensor, state: Tensor) -> Tensor:
        """Scaled actions (B, 1, A), for frames (B, 1, K, H, W, 3) and the state (B, 1, S)."""
        grid = self.see(rearrange(frames.float() / 64 - 2, "b t k h w c -> (b t k) c h w"))
        seen = [spatial_softmax(grid).reshape(len(frames), 1, -1)]
        if len(self.state):
            seen.append(4 * self.state.scale(state) - 2)
        return self.mlp(torch.cat(seen, dim=-1)).float() / 2 + 0.5

    def loss(self, batch: Batch) -> Tensor:
        scaled = self(batch["frames"], batch["state"])
        return F.l1_loss(scaled, self.actions.scale(batch["actions"][:, 0]).clamp(0, 1))

    def predict(self, batch: Batch) -> Tensor:
        return self.actions.unscale(self(batch["frames"], batch["state"]).clamp(0, 1))
