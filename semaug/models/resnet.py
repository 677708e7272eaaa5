"""DAAG's policy: a ResNet-18 and a two-layer MLP, from one frame to one action."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import torch
import torch.nn.functional as F
from einops import rearrange, repeat
from pydantic import conlist
from timm.models.resnet import BasicBlock, downsample_conv
from torch import Tensor, nn

from semaug.episode import Episode
from semaug.language.task_diff import words
from semaug.models.actions import fit_actions
from semaug.models.base import Optimiser
from semaug.models.policy import Batch, Observation, Policy, acting_spec
from semaug.models.rt1.image_tokenizer import FiLM
from semaug.utils.validation import Count, check_value
from semaug.windows import History

MOST_WORDS = 1024


@dataclass(frozen=True)
class Architecture:
    """The network's sizes. The defaults are ResNet-18's.

    Attributes:
        widths: Each stage's channels. Each stage after the first halves the grid.
        blocks: The number in each stage.
        pool: Halves the grid once more, before the first stage.
        keypoints: Gives the MLP the place where each channel is strongest, and how strong. The
            usual mean over the grid forgets where things are.
    """

    image_size: int = 224
    widths: Sequence[int] = (64, 128, 256, 512)
    blocks: int = 2
    pool: bool = True
    keypoints: bool = False
    hidden: int = 512

    def __post_init__(self) -> None:
        for name in ("image_size", "blocks", "hidden"):
            check_value(f"model.architecture.{name}", getattr(self, name), Count)
        check_value("model.architecture.widths", list(self.widths), conlist(Count, min_length=1))


class ResNetPolicy(Policy):
    """DAAG's policy. It sees one frame and the words that tell its tasks apart, but no state.

    Build one with `for_episodes`. The constructor takes what a checkpoint holds.
    """

    kind = "resnet"

    def __init__(self, settings: Mapping[str, Any], optimiser: Optimiser | None = None) -> None:
        super().__init__(settings, optimiser)
        self.size = size = Architecture(**settings["architecture"])
        self.window = History(size.image_size)
        self.words: list[str] = settings["words"]

        first = size.widths[0]
        self.stem = nn.Sequential(
            *(nn.Conv2d(3, first, 7, 2, 3, bias=False), nn.BatchNorm2d(first), nn.ReLU()),
            nn.MaxPool2d(3, 2, 1) if size.pool else nn.Identity(),
        )
        outputs = [width for width in size.widths for _ in range(size.blocks)]
        self.blocks = nn.ModuleList(
            _block(before, after, halves=place > 0 and place % size.blocks == 0)
            for place, (before, after) in enumerate(zip([first, *outputs], outputs, strict=False))
        )
        self.films = nn.ModuleList(FiLM(len(self.words), width) for width in outputs if self.words)
        seen = len(self.spec.cameras) * outputs[-1] * (3 if size.keypoints else 1)
        self.mlp = nn.Sequential(
            nn.Linear(seen, size.hidden),
            nn.ReLU(),
            nn.Linear(size.hidden, len(self.actions)),
        )
        self.to(memory_format=torch.channels_last)

    @classmethod
    def for_episodes(  # type: ignore[override]
        cls,
        episodes: Sequence[Episode],
        architecture: Architecture | None = None,
        optimiser: Optimiser | None = None,
        imagined_instructions: Sequence[str] = (),
    ) -> "ResNetPolicy":
        """A new model for the cameras and actions of these training episodes."""
        texts = {*(task for one in episodes for task in one.tasks), *imagined_instructions}
        counts = Counter(word for text in sorted(texts) for word in _placed(text))
        settings = {
            "architecture": asdict(architecture or Architecture()),
            "spec": replace(acting_spec(episodes[0]), state_names=()).to_dict(),
            "actions": [asdict(one) for one in fit_actions(episodes, relative=False)],
            "words": [word for word, n in counts.most_common(MOST_WORDS) if n < len(texts)],
        }
        return cls(settings, optimiser)

    def encode_text(self, instructions: Sequence[str]) -> Tensor:
        """(B, words): whether each instruction has each of the known words."""
        said = [[word in text for word in self.words] for text in map(_placed, instructions)]
        return torch.tensor(said, dtype=torch.float32, device=self.device)

    def forward(self, frames: Tensor, text: Tensor) -> Tensor:
        """Scaled actions (B, 1, A), for frames (B, 1, K, H, W, 3) and encoded instructions."""
        text = repeat(text, "b d -> (b k) d", k=frames.shape[2])
        grid = self.stem(rearrange(frames / 64 - 2, "b t k h w c -> (b t k) c h w"))
        for place, block in enumerate(self.blocks):
            grid = self.films[place](block(grid), text) if self.words else block(grid)
        features = spatial_softmax(grid) if self.size.keypoints else grid.mean((2, 3))
        return self.mlp(features.reshape(len(frames), 1, -1)).float() / 2 + 0.5

    def loss(self, batch: Batch) -> Tensor:
        scaled = self(batch["frames"], self.encode_text(batch["instruction"]))
        # A few wrongly labelled episodes don't move the optimum of the absolute error.
        return F.l1_loss(scaled, self.actions.scale(batch["actions"][:, 0]).clamp(0, 1))

    def predict(self, batch: Batch) -> Tensor:
        scaled = self(batch["frames"], self.encode_text(batch["instruction"]))
        return self.actions.unscale(scaled.clamp(0, 1))

    def plan(self, window: Sequence[Observation]) -> Tensor:
        batch = self.as_batch(window)
        scaled = self.graphed(self.forward)(batch["frames"], self.encode_text(batch["instruction"]))
        return self.actions.unscale(scaled[0].clamp(0, 1))


def _placed(instruction: str) -> list[str]:
    """Each word with its position, since "a on b" has the same words as "b on a"."""
    return [f"{place} {word}" for place, word in enumerate(words(instruction))]


def _block(before: int, after: int, halves: bool) -> nn.Module:
    shortcut = downsample_conv(before, after, 1, 2) if halves else None
    return BasicBlock(before, after, 2 if halves else 1, shortcut)


def spatial_softmax(grid: Tensor) -> Tensor:
    """Where each channel peaks, and how high. (B, D, H, W) to (B, 3 D)."""
    axes = [torch.linspace(-1, 1, side, device=grid.device) for side in grid.shape[2:]]
    cells = grid.flatten(2)
    places = cells.softmax(2) @ torch.cartesian_prod(*axes).to(cells)
    return torch.cat([places.flatten(1), cells.amax(2) / 8], dim=1)
