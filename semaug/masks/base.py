"""What is asked of a segmenter, and what it answers."""

from dataclasses import dataclass
from typing import Any, Protocol

from semaug.episode import Episode
from semaug.masks.track import Track
from semaug.video import Mask


@dataclass(frozen=True)
class Query:
    """
    Attributes:
        target: What to find, in plain words.
        protect: What is no part of it, however much they overlap.
        surface: The target is one that things stand on. All of those are protected, named or not.
        twin: Another object, to be found only if it is clearly there.
    """

    target: str
    protect: tuple[str, ...] = ()
    surface: bool = False
    twin: str | None = None


@dataclass(frozen=True)
class Found:
    """One camera's answer to a Query."""

    target: Track
    protected: Track
    twin: Track

    def editable(self, step: int) -> Mask:
        """The only pixels (H, W) that an edit may change."""
        return (self.target[step] | self.twin[step]) & ~self.protected[step]


class Segmenter(Protocol):
    def describe(self) -> dict[str, Any]:
        """Its name, and every setting and weight that shapes its masks, as JSON values."""

    def load(self) -> None:
        """Loads its models now rather than at first use."""

    def find(self, episode: Episode, camera: str, query: Query) -> Found:
        """Raises Rejected if the target isn't there."""
