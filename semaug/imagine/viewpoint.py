"""The same episode, from cameras that stand a little differently."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from semaug.compositing.edited_video import EditedVideo, recorded
from semaug.compositing.moved_camera import MovedCamera
from semaug.editors.base import AnyEditor
from semaug.episode import Edit, Episode
from semaug.errors import SemaugError
from semaug.formats.name_matching import choose_cameras
from semaug.geometry.camera_motion import is_fixed
from semaug.imagine.base import Painted
from semaug.imagine.options import camera_names, positive
from semaug.masks.base import Segmenter
from semaug.store.keys import seed_of
from semaug.utils.validation import check_value

PROMPT = "another viewpoint"
# The least and the most of each setting. Beyond them, much of the picture would be made up.
LIMITS = {"degrees": (0, 15), "move": (0, 0.2), "field_of_view": (20, 120), "pitch": (20, 90)}


class Viewpoint:
    """A new pose for each fixed camera, for the whole episode. It needs no masks and no editor.

    Args:
        degrees: The largest turn, about any axis.
        move: The largest move in any direction, as a share of the distance to the table.
        field_of_view: The cameras' own, in degrees along the picture's longer side.
        pitch: How many degrees the cameras look down on the table. 90 is from straight above.
        variants: How many poses each episode gets. A live dataset has a new one for every look.
        cameras: The only ones to move. None is all that are fixed.
    """

    paints = False

    def __init__(
        self,
        degrees: float = 5.0,
        move: float = 0.05,
        field_of_view: float = 60.0,
        pitch: float = 45.0,
        variants: int = 4,
        cameras: str | Sequence[str] | None = None,
    ) -> None:
        given = dict(zip(LIMITS, (degrees, move, field_of_view, pitch), strict=True))
        for name, (least, most) in LIMITS.items():
            check_value(f"augment.{name}", given[name], Annotated[float, Field(ge=least, le=most)])
        if not (degrees or move):
            raise SemaugError("No camera would move. Set augment.degrees or augment.move above 0.")
        self.settings = {name: float(value) for name, value in given.items()}
        self.variants, self.cameras = positive("variants", variants), camera_names(cameras)

    def describe(self) -> dict[str, Any]:
        return {"name": "viewpoint", "version": 1, "cameras": self.cameras, **self.settings}

    def edits(self, episode: Episode) -> list[Edit]:
        task = episode.instruction
        return [Edit(None, PROMPT, task, seed=seed) for seed in range(self.variants)]

    def advice(self) -> str:
        return "It fits every episode that has a fixed camera."

    def paint(self, episode: Episode, edit: Edit, masks: Segmenter, editor: AnyEditor) -> Painted:
        chosen = choose_cameras(list(episode.frames), self.cameras or None)
        painted: dict[str, EditedVideo | str] = {}
        for camera in episode.frames:
            if camera not in chosen:
                painted[camera] = "it is left out of augment.cameras"
            elif not is_fixed(recorded(video := episode.video(camera))):
                painted[camera] = "the camera moves, and only a fixed one gets another viewpoint"
            else:
                layer = MovedCamera(seed_of(edit.seed, camera), **self.settings)
                moved = EditedVideo.whole(video, layer)
                # Every shape is somewhere else now, so recorded depth holds nowhere.
                painted[camera] = replace(moved, spill=moved.found.target)
        return painted
