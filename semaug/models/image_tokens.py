"""RT-1's image tokeniser: an EfficientNet that the instruction steers, then TokenLearner."""

import logging
from functools import partial
from pathlib import Path
from typing import Any

import timm
import torch
from einops import einsum, rearrange
from torch import Tensor, nn

from semaug.errors import SemaugError
from semaug.models import grounding
from semaug.models.recompute import kept_bytes, recomputed, room_for_activations
from semaug.store.pretrained import Pretrained

# A new token says mostly where it looked, which is the first thing that an action needs.
LOOK = 0.2
# Without this, tokens start as plain means of the picture, and often stay so.
FOCUS = 5.0

log = logging.getLogger(__name__)


class Film(nn.Module):
    """Scales and shifts each channel. It starts as the identity, to spare pretrained features."""

    def __init__(self, text_width: int, channels: int) -> None:
        super().__init__()
        self.project = nn.Linear(text_width, 2 * channels)
        nn.init.zeros_(self.project.weight)
        nn.init.zeros_(self.project.bias)

    def forward(self, features: Tensor, text: Tensor) -> Tensor:
        """Features (B, D, H, W) by text (B, D)."""
        scale, shift = self.project(text)[..., None, None].chunk(2, dim=1)
        return torch.addcmul(shift, 1 + scale, features)


class FilmEfficientNet(nn.Module):
    """
    Args:
        name: Any EfficientNet of timm.
        pretrained: Whether to start from its ImageNet weights, or a file that holds them.
        stages: How many of its stages to keep. None keeps all, and the top convolution.

    Attributes:
        recompute: Training keeps only each block's input. None decides by the first batch.
    """

    mean: Tensor
    deviation: Tensor
    recompute: bool | None = None

    def __init__(
        self, name: str, pretrained: bool | str, stages: int | None, width: int, drop_path: float
    ) -> None:
        super().__init__()
        net = _efficientnet(name, pretrained, drop_path)
        self.stem = nn.Sequential(net.conv_stem, net.bn1)
        self.blocks = nn.ModuleList(block for stage in net.blocks[:stages] for block in stage)
        self.top = nn.Sequential(*([net.conv_head, net.bn2] if stages is None else []))
        convolutions = (
            [layer for layer in block.modules() if isinstance(layer, nn.Conv2d)]
            for block in self.blocks
        )
        channels = [layers[-1].out_channels for layers in convolutions]
        self.films = nn.ModuleList(Film(width, count) for count in channels)
        last = net.num_features if stages is None else channels[-1]
        self.narrow = nn.Conv2d(last, width, 1, bias=False)
        self.last_film = Film(width, width)
        self.register_buffer("mean", 255 * torch.tensor(net.pretrained_cfg["mean"]))
        self.register_buffer("deviation", 255 * torch.tensor(net.pretrained_cfg["std"]))

    def forward(self, frames: Tensor, text: Tensor) -> Tensor:
        """uint8 (B, H, W, 3) and (B, D) to a grid (B, H', W', D)."""
        learning = self.training and torch.is_grad_enabled()
        if learning and self.recompute is None:
            self.recompute = self._is_too_large(frames, text)
        features = self.stem(rearrange((frames - self.mean) / self.deviation, "b h w c -> b c h w"))
        for block, film in zip(self.blocks, self.films, strict=True):
            step = partial(_steered, block, film)
            if learning and self.recompute:
                step = partial(recomputed, step, block)
            features = step(features, text)
        features = self.last_film(self.narrow(self.top(features)), text)
        return rearrange(features, "b d h w -> b h w d")

    def _is_too_large(self, frames: Tensor, text: Tensor) -> bool:
        if (room := room_for_activations(frames.device)) == float("inf"):
            return False
        # In evaluation, so that it draws no random number and learns no statistics.
        self.eval()
        one, two = (kept_bytes(partial(self, frames[[0] * n], text[[0] * n])) for n in (1, 2))
        self.train()
        if too_large := (two - one) * len(frames) > room:
            log.info("To fit the GPU, RT-1 computes part of each step twice. No result changes.")
        return too_large


class TokenLearner(nn.Module):
    """Version 1.1: each token is a weighted mean of the grid."""

    def __init__(self, width: int, tokens: int, grounded: bool = False) -> None:
        super().__init__()
        self.grounded = grounded
        # A mean forgets where it was taken, so each cell carries its place. RT-1 leaves that to
        # zero padding and 130,000 episodes.
        self.place = nn.Linear(2, width, bias=False)
        norm = nn.Identity() if grounded else nn.LayerNorm(width)
        self.weigh = nn.Sequential(
            norm, nn.Linear(width, 64), nn.GELU("tanh"), nn.Linear(64, tokens)
        )

    def forward(self, grid: Tensor) -> Tensor:
        """(B, H, W, D) to (B, N, D)."""
        axes = [torch.linspace(-2, 2, side, device=grid.device) for side in grid.shape[1:3]]
        cells = rearrange(grid, "b h w d -> b (h w) d")
        placed = LOOK * cells + self.place(torch.cartesian_prod(*axes))
        return einsum(self.shares(grid).flatten(1, 2), placed, "b p n, b p d -> b n d")

    def shares(self, grid: Tensor) -> Tensor:
        """(B, H, W, N): how much of each token each cell makes up."""
        cells = grid.flatten(1, 2)
        logits = grounding.scores(cells, self.weigh) if self.grounded else FOCUS * self.weigh(cells)
        return logits.softmax(1).unflatten(1, grid.shape[1:3])


def _steered(block: nn.Module, film: nn.Module, features: Tensor, text: Tensor) -> Tensor:
    return film(block(features), text)


def _efficientnet(name: str, pretrained: bool | str, drop_path: float) -> Any:
    # A checkpoint may give the name, so timm's prefixes for hubs and folders are ruled out.
    known = timm.list_models(module="efficientnet") + timm.list_models("test_efficientnet*")
    if name.partition(".")[0] not in known or ":" in name:
        raise SemaugError(f"{name!r} is no EfficientNet of timm. Try efficientnet_b3.ra2_in1k.")
    advice = "Set model.pretrained to a file of its weights or to false, or use model=rt1_small."
    file = {"file": str(Path(pretrained).expanduser())} if isinstance(pretrained, str) else None
    with Pretrained(f"timm/{name}", advice).explained():
        return timm.create_model(
            name, bool(pretrained), pretrained_cfg_overlay=file, drop_path_rate=drop_path
        )
