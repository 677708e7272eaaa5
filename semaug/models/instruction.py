"""An instruction's vector as RT-1 gets it."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

LEAST_SPREAD = 0.25
# Of a grounded model: the length of what goes in, and of what comes out.
INTO, OUT = 2.5, 4.0


class InstructionEmbedding(nn.Linear):
    """Takes out what a dataset's instructions share, since they often differ in one word alone."""

    centre: Tensor
    spread: Tensor

    def __init__(self, text_width: int, width: int, grounded: bool = False) -> None:
        super().__init__(text_width, width)
        self.grounded = grounded
        self.register_buffer("centre", torch.zeros(text_width))
        self.register_buffer("spread", torch.tensor(1.0))

    def fit(self, sentences: Tensor) -> None:
        """To the unit vectors (B, D) of the distinct training instructions."""
        self.centre = sentences.mean(0)
        if len(sentences) > 1:
            self.spread = (sentences - self.centre).norm(dim=1).mean().clamp(min=LEAST_SPREAD)

    def forward(self, sentences: Tensor) -> Tensor:
        """(B, D) to (B, D)."""
        distinct = (sentences - self.centre) / self.spread
        if self.grounded:
            # At a small model's learning rate, it would otherwise grow until it drowns the picture.
            return OUT * F.normalize(super().forward(INTO * distinct), dim=-1)
        # From unit length to unit variance, which the initial weights assume.
        return super().forward(distinct * self.in_features**0.5)
