"""Another surface under the same task."""

from collections.abc import Sequence
from typing import Any

from semaug.editors.base import Editor
from semaug.editors.scenes import resurface
from semaug.episode import Edit, Episode
from semaug.errors import Rejected
from semaug.imagine.base import ROBOT, EditedVideo, Painted, count, phrase, phrases
from semaug.language.base import LLM
from semaug.language.suggestions import suggest as suggested
from semaug.masks.base import Query, Segmenter
from semaug.masks.motion import is_fixed
from semaug.masks.track import Track


class Background:
    """All that stands on the surface is kept, named or not. A moving camera stays unedited.

    Args:
        prompts: What the surface becomes.
        region: The surface to replace.
        variants: How many pictures of each prompt to make of each episode.
        suggest: In place of prompts: what to have the LLM list, such as "30 tablecloths".
    """

    paints = True

    def __init__(
        self,
        prompts: str | Sequence[str] | None = None,
        region: str = "table",
        variants: int = 1,
        protect: Sequence[str] = ROBOT,
        suggest: str | None = None,
        llm: LLM | None = None,
    ) -> None:
        prompts = prompts if suggest is None else suggested(suggest, llm)
        self.prompts, self.region = phrases("prompts", prompts), phrase("region", region)
        self.variants = count("variants", variants)
        self.protect = tuple(phrases("protect", protect)) if protect else ()

    def describe(self) -> dict[str, Any]:
        return {"name": "background", "version": 1}

    def edits(self, episode: Episode) -> list[Edit]:
        return [
            Edit(self.region, prompt, episode.instruction, self.protect, seed)
            for seed in range(self.variants)
            for prompt in self.prompts
        ]

    def advice(self) -> str:
        return "Set augment.prompts."

    def paint(self, episode: Episode, edit: Edit, masks: Segmenter, editor: Editor) -> Painted:
        assert edit.region is not None
        assert edit.prompt is not None
        painted: dict[str, EditedVideo | str] = {}
        for camera in episode.frames:
            video = episode.video(camera)
            try:
                if not is_fixed(video):
                    raise Rejected("the camera moves")
                found = masks.find(episode, camera, Query(edit.region, edit.protect, "surface"))
                bare = Track(*video.shape[:3]).filled(map(found.editable, range(len(episode))))
                if not bare.any():
                    raise Rejected(f"the {edit.region!r} is always covered")
            except Rejected as reason:
                painted[camera] = str(reason)
                continue
            layer = resurface(editor, video, bare, edit.prompt, edit.seed)
            painted[camera] = EditedVideo(video, found, [layer], "surface")
        return painted
