"""What a tracker is given, and what it does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from semaug.masks.appearance import Appearance
from semaug.masks.keyframes import KeyFrame
from semaug.masks.sam import View
from semaug.masks.track import Track
from semaug.video import Mask, Pixels, Video


@dataclass(frozen=True)
class Thing:
    """
    Attributes:
        anchors: Its mask at the steps where that is surest, the best first.
        look: Its colours, where a mask of other ones would mean that the tracker has slipped.
    """

    anchors: Mapping[int, Mask]
    look: Appearance | None = None


class Tracker(Protocol):
    def look(self, frame: Pixels) -> View:
        """Encodes a frame (H, W, 3), so that boxes and points in it can be outlined."""

    def spot(self, keys: Sequence[KeyFrame], thing: Thing) -> dict[int, Mask]:
        """The thing in each key frame that shows it."""

    def follow(
        self, video: Video, keys: Sequence[KeyFrame], things: Sequence[Thing], stride: int
    ) -> list[Track]:
        """Each thing in every frame. It may leave all but every `stride`-th to optical flow."""
