"""Another object in place of one that the instruction names."""

from collections.abc import Sequence
from typing import Any

from semaug.editors.base import Editor
from semaug.editors.objects import repaint
from semaug.episode import Edit, Episode
from semaug.errors import Rejected, SemaugError
from semaug.imagine.base import ROBOT, EditedVideo, Painted, count, phrase, phrases
from semaug.language.rewrite import bare, mentions, trade
from semaug.masks.base import Query, Segmenter


class Swap:
    """The outline stays, and so the grasp. A target that is already there trades places.

    Args:
        source: The object, as the instructions name it. Episodes that don't are left alone.
        target: What it becomes: one phrase or several.
        variants: How many pictures of each target to make of each episode.
    """

    paints = True

    def __init__(
        self,
        source: str,
        target: str | Sequence[str],
        variants: int = 1,
        protect: Sequence[str] = ROBOT,
    ) -> None:
        self.source = bare(phrase("source", source))
        self.targets = [bare(name) for name in phrases("target", target)]
        self.variants = count("variants", variants)
        self.protect = tuple(phrases("protect", protect)) if protect else ()
        if self.source.casefold() in map(str.casefold, self.targets):
            raise SemaugError(f"{self.source!r} is both source and target. Name another target.")

    def describe(self) -> dict[str, Any]:
        return {"name": "swap", "version": 1}

    def edits(self, episode: Episode) -> list[Edit]:
        if not mentions(episode.instruction, self.source):
            return []
        rewritten = {name: trade(episode.instruction, self.source, name) for name in self.targets}
        return [
            Edit(self.source, target, instruction, self.protect, seed)
            for seed in range(self.variants)
            for target, instruction in rewritten.items()
        ]

    def advice(self) -> str:
        return f"Set augment.source to an object that the instructions name; {self.source!r} isn't."

    def paint(self, episode: Episode, edit: Edit, masks: Segmenter, editor: Editor) -> Painted:
        assert edit.region is not None
        assert edit.prompt is not None
        painted: dict[str, EditedVideo | str] = {}
        for camera in episode.frames:
            try:
                found = masks.find(
                    episode, camera, Query(edit.region, edit.protect, twin=edit.prompt)
                )
            except Rejected as reason:
                painted[camera] = str(reason)
                continue
            video = episode.video(camera)
            layers = [
                repaint(editor, video, found.target, edit.prompt, edit.seed),
                repaint(editor, video, found.twin, edit.region, edit.seed + 1),
            ]
            painted[camera] = EditedVideo(video, found, layers)
        return painted
