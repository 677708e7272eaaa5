"""Which steps of an episode make one sample. A model says so, and the DataModule obeys."""

from dataclasses import dataclass
from typing import Protocol


class Window(Protocol):
    @property
    def image_size(self) -> int: ...

    @property
    def chunk(self) -> int:
        """How many actions go with each frame."""

    def steps(self, step: int, length: int) -> list[int]:
        """The sample for `step` of an episode. Steps from `length` on are padding."""

    def checked(self, length: int) -> range:
        """The steps whose samples validation takes."""


@dataclass(frozen=True)
class History:
    """Up to `frames` frames, `stride` steps apart.

    At an episode's start the window fills from its first place, as RT-1's does on the robot.
    In training, the places after `step` hold the frames that follow; a causal model can't see them.

    Attributes:
        windows: How many windows, each a frame later than the last, one sample holds.
    """

    image_size: int
    frames: int
    stride: int
    chunk: int
    windows: int = 1

    def place(self, step: int) -> int:
        """Where in its window a step stands."""
        return min(step // self.stride, self.frames - 1)

    def steps(self, step: int, length: int) -> list[int]:
        first = step - self.place(step) * self.stride
        # Further windows come after the step's own, or before it where the episode ends.
        more, left = self.windows - 1, (length - 1 - step) // self.stride
        first -= min(max(more - left, 0), first // self.stride) * self.stride
        return list(range(first, first + (self.frames + more) * self.stride, self.stride))

    def checked(self, length: int) -> range:
        return range(0, length, self.chunk)


@dataclass(frozen=True)
class Ends:
    """One frame from the first `early` of an episode, and one from the last `late`."""

    image_size: int
    early: float = 0.4
    late: float = 0.05
    chunk: int = 1

    def steps(self, step: int, length: int) -> list[int]:
        return [int(step * self.early), length - 1 - int(step * self.late)]

    def checked(self, length: int) -> range:
        # From the end, which pairs with the latest and hardest of the early frames.
        return range(length - 1, -1, -max(1, length // 4))
