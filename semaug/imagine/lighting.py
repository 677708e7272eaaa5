"""Another light on the same episode."""

from typing import Annotated, Any

from pydantic import Field

from semaug.compositing.edited_video import EditedVideo, recorded
from semaug.compositing.light import Light
from semaug.editors.base import AnyEditor
from semaug.episode import Edit, Episode
from semaug.geometry.camera_motion import is_fixed
from semaug.imagine.base import Painted
from semaug.imagine.options import positive
from semaug.language.task_diff import words
from semaug.language.vocabulary import COLOURS
from semaug.masks.base import Segmenter
from semaug.utils.validation import check_value


class Lighting:
    """One new light for all of an episode's cameras and steps. It needs no masks and no editor.

    Args:
        strength: Scales every change. At 1, the exposure is a third to twice the recorded one.
        variants: How many lights each episode gets. A live dataset has a new one for every look.
    """

    paints = False

    def __init__(self, strength: float = 1.0, variants: int = 4) -> None:
        check_value("augment.strength", strength, Annotated[float, Field(ge=0.1, le=2)])
        self.strength, self.variants = float(strength), positive("variants", variants)

    def describe(self) -> dict[str, Any]:
        return {"name": "lighting", "version": 1, "strength": self.strength}

    def edits(self, episode: Episode) -> list[Edit]:
        task = episode.instruction
        return [Edit(None, "another light", task, seed=seed) for seed in range(self.variants)]

    def advice(self) -> str:
        return "It fits every episode."

    def paint(self, episode: Episode, edit: Edit, masks: Segmenter, editor: AnyEditor) -> Painted:
        told = " ".join([edit.instruction, *episode.tasks]).replace("-", " ")
        faithful, painted = not COLOURS.isdisjoint(words(told)), {}
        for camera in episode.frames:
            moves = not is_fixed(recorded(video := episode.video(camera)))
            light = Light(edit.seed, self.strength, even=moves, faithful=faithful)
            painted[camera] = EditedVideo.whole(video, light)
        return painted
