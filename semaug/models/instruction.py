"""An instruction's vector as RT-1 gets it."""

import torch
from torch import Tensor, nn

LEAST_SPREAD = 0.25


class InstructionEmbedding(nn.Linear):
    """Takes out what a dataset's instructions share, since they often differ in one word alone."""

    centre: Tensor
    spread: Tensor

    def __init__(self, text_width: int, width: int) -> None:
        super().__init__(text_width, width)
        self.register_buffer("centre", torch.zeros(text_width))
        self.register_buffer("spread", torch.tensor(1.0))

    def fit(self, sentences: Tensor) -> None:
        """To the unit vectors (B, D) of the distinct training instructions."""
        self.centre = sentences.mean(0)
        if len(sentences) > 1:
            self.spread = (sentences - self.centre).norm(dim=1).mean().clamp(min=LEAST_SPREAD)

    def forward(self, sentences: Tensor) -> Tensor:
        """(B, D) to (B, D)."""
        # From unit length to unit variance, which the initial weights assume.
        return super().forward((sentences - self.centre) / self.spread * self.in_features**0.5)
