"""A video with new pixels laid over it. Rule 2 is enforced here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from semaug.compositing.matte import blended, outlined
from semaug.editors.base import Layer
from semaug.errors import SemaugError
from semaug.masks.base import Found, Kind
from semaug.masks.track import Track
from semaug.store.frame_cache import decoded_video
from semaug.store.keys import key_of
from semaug.utils.threads import threaded
from semaug.video import ArrayVideo, Mask, Pixels, Video, stream


@dataclass(frozen=True)
class EditedVideo:
    """One camera's video under an editor's layers, of which only the editable pixels are used.

    Attributes:
        source: The frames before this edit. Where recipes are composed, it is an EditedVideo too.
        spill: Where a new shape may reach beyond the old one, in each frame.
        name: What the target is called, or for a room the surface that it lies around.
        ground: The surface on which new things stand, if a moving camera makes them travel.
        finished: The resulting frames, once `composited` has made them.
        passed: The gate has judged this stage before the next was painted, and needn't again.
    """

    source: Video
    found: Found
    layers: Sequence[Layer]
    kind: Kind = "object"
    spill: Sequence[Mask] | None = None
    name: str | None = None
    ground: Track | None = None
    finished: Video | None = None
    passed: bool = False

    @classmethod
    def whole(cls, source: Video, layer: Layer) -> "EditedVideo":
        """For a recipe that changes the whole frame, robot and all, as other lighting would."""
        length, height, width = source.shape[:3]
        everything = Track(length, height, width).filled([np.ones((height, width), bool)] * length)
        nothing = Track(length, height, width)
        return cls(source, Found(everything, nothing, nothing), [layer], "frame")

    @property
    def shape(self) -> tuple[int, ...]:
        return self.source.shape

    def stages(self) -> list["EditedVideo"]:
        """Each recipe's part, the first one first."""
        return [*self.source.stages(), self] if isinstance(self.source, EditedVideo) else [self]

    def editable(self, step: int) -> Mask:
        """The only pixels (H, W) that this stage may change, but for a soft edge."""
        if self.spill is None:
            return self.found.editable(step)
        return self.found.editable(step) | (self.spill[step] & ~self.found.protected[step])

    def composited(self) -> "EditedVideo":
        """The same video with all its frames made now, so that reading them costs little."""
        return replace(self, finished=decoded_video(self))

    def read(self, steps: Sequence[int]) -> Pixels:
        if self.finished is not None:
            return self.finished.read(steps)
        frames = self.source.read(steps)
        list(threaded(self._composite_frame, steps, frames))
        return frames

    def _composite_frame(self, step: int, frame: Pixels) -> None:
        """Enforces rule 2: whatever the layers draw, `frame` changes only where it is editable."""
        # A copy, since a layer may draw in place.
        drawn = frame.copy()
        for layer in self.layers:
            drawn = np.asarray(layer.draw(step, drawn))
            if (drawn.dtype, drawn.shape) != (frame.dtype, frame.shape):
                raise SemaugError(
                    f"{type(layer).__name__}.draw must return a uint8 frame of shape "
                    f"{frame.shape}, but it returned {drawn.dtype} {drawn.shape}."
                )
        # A new shape brings a soft edge of its own, and a dataset's masks are exact.
        if self.found.estimated and self.spill is None:
            blend = outlined if self.kind == "object" else blended
            frame[:] = blend(frame, drawn, self.editable(step))
        else:
            frame[:] = cv2.copyTo(drawn, self.editable(step).view(np.uint8), frame.copy())

    def fingerprint(self) -> str:
        return key_of([ArrayVideo(frame).fingerprint() for frame in stream(self)])


def recorded(video: Video) -> Video:
    """The frames before any edit."""
    return video.stages()[0].source if isinstance(video, EditedVideo) else video
