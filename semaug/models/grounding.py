"""What lets an RT-1 from random weights learn which thing an instruction names.

Actions alone teach that too slowly: the tokens stay means of the picture, and the policy goes by
its state. Where the robot later stands says where to look, and takes no label.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor, nn

from semaug.gripper import is_gripper

# The loss's weight beside the actions', and the error below which it is quadratic.
WEIGHT, NEAR = 3.0, 0.1


class Foresight(nn.Linear):
    """Has each camera's first two tokens tell the arm's state at an episode's landmarks."""

    def __init__(self, cameras: int, width: int, names: Sequence[str]) -> None:
        arm = [place for place, name in enumerate(names) if not is_gripper(name)]
        super().__init__(cameras * width, len(arm), bias=False)
        self.cameras, self.arm = cameras, arm
        # A random start would ask the tokens for a turned or mirrored picture.
        nn.init.zeros_(self.weight)

    def loss(self, tokens: Tensor, states: Tensor) -> Tensor:
        """For the images' tokens (B, N, D) and the scaled states (B, 2, S)."""
        first = rearrange(tokens, "b (k n) d -> b n (k d)", k=self.cameras)[:, :2]
        errors = self(first).float() - states[..., self.arm]
        # Without the batch's mean, or a token learns to give that, by staring at one corner.
        errors = errors - errors.mean(0)
        return WEIGHT * F.smooth_l1_loss(errors, torch.zeros_like(errors), beta=NEAR)


def scores(cells: Tensor, weigh: nn.Module) -> Tensor:
    """TokenLearner's logits, by how cells (B, N, D) differ from their picture's mean.

    FiLM adds the instruction to all cells alike, and soon so much of it that nothing else shows.
    """
    centred = cells - cells.mean(1, keepdim=True)
    contrast = centred * (centred.square().mean((1, 2), keepdim=True) + 1e-5).rsqrt()
    # So tokens start on what stands out, which is mostly objects.
    return weigh(contrast) + (contrast.square().mean(-1, keepdim=True) + 0.05).log()
