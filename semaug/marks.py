"""What a user has pointed out in one camera, where words don't find it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from semaug.video import Mask, Pixels


@dataclass(frozen=True, eq=False)
class Mark:
    """
    Attributes:
        frame: A picture (H, W, 3) of the thing, from any episode.
        place: A box in it as x0 y0 x1 y1, or a point as x y.
        step: Which frame that is, if it is one of this very episode's.
    """

    frame: Pixels
    place: tuple[float, ...]
    step: int | None = None


@dataclass(frozen=True, eq=False)
class Marks:
    """
    Attributes:
        things: By name, in lower case and without an article.
        gripper: Where (H, W) a wrist camera sees its own gripper.
    """

    things: Mapping[str, Mark] = field(default_factory=dict)
    gripper: Mask | None = None
