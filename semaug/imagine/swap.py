"""Another object in place of one that the instruction names."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from semaug.editors.base import Editor
from semaug.editors.objects import repaint
from semaug.episode import Edit, Episode
from semaug.errors import Rejected, SemaugError
from semaug.imagine.base import ROBOT, EditedVideo, Painted, count, phrase, phrases
from semaug.language.base import LLM
from semaug.language.proposals import Proposal, propose
from semaug.language.rewrite import bare, mentions, trade
from semaug.language.suggestions import suggest as suggested
from semaug.masks.base import Query, Segmenter


class Swap:
    """The outline stays, and so the grasp. A target that is already there trades places.

    Args:
        source: The object, as the instructions name it. Episodes that don't are left alone.
        target: What it becomes: one phrase or several.
        variants: How many pictures of each target to make of each episode.
        target_task: In place of source and target: one task or several, for which every episode
            is edited that one swap can turn into it.
        keep_instruction: For policies that ignore language. The look changes and the task
            doesn't, so any episode is edited and nothing trades places.
        suggest: In place of target: what to have the LLM list, such as "30 cans".
    """

    paints = True

    def __init__(
        self,
        source: str | None = None,
        target: str | Sequence[str] | None = None,
        variants: int = 1,
        protect: Sequence[str] = ROBOT,
        target_task: str | Sequence[str] | None = None,
        keep_instruction: bool = False,
        suggest: str | None = None,
        llm: LLM | None = None,
    ) -> None:
        self.variants = count("variants", variants)
        self.protect = tuple(phrases("protect", protect)) if protect else ()
        self.keep_instruction, self.llm = keep_instruction, llm
        # Thousands of episodes share a few instructions.
        self._proposals = cache(self._propose)
        self.tasks = [] if target_task is None else phrases("target_task", target_task)
        if self.tasks:
            if source or target or suggest or keep_instruction:
                raise SemaugError(
                    "augment.target_task chooses the objects and the instruction itself. "
                    "Leave out source, target, suggest and keep_instruction."
                )
            return
        self.source = bare(phrase("source", source))
        if suggest is not None:
            listed = suggested(suggest, llm)
            target = [name for name in listed if bare(name).casefold() != self.source.casefold()]
        self.targets = [bare(name) for name in phrases("target", target)]
        if self.source.casefold() in map(str.casefold, self.targets):
            raise SemaugError(f"{self.source!r} is both source and target. Name another target.")

    def describe(self) -> dict[str, Any]:
        llm = {"llm": self.llm.describe()} if self.llm else {}
        return {"name": "swap", "version": 1, **llm}

    def edits(self, episode: Episode) -> list[Edit]:
        return [
            Edit(
                one.region,
                one.prompt,
                one.instruction,
                tuple(dict.fromkeys((*self.protect, *one.protect))),
                seed,
                twin=None if self.keep_instruction else one.name,
            )
            for seed in range(self.variants)
            for one in self._proposals(episode.instruction)
        ]

    def advice(self) -> str:
        if self.tasks:
            return "Set augment.target_task to one of the instructions with another object in it."
        return f"Set augment.source to an object that the instructions name; {self.source!r} isn't."

    def paint(self, episode: Episode, edit: Edit, masks: Segmenter, editor: Editor) -> Painted:
        assert edit.region is not None
        assert edit.prompt is not None
        if not (editor.follows_prompt or self.keep_instruction):
            raise SemaugError(
                "This editor ignores prompts, so a new instruction would be wrong. "
                "Add augment.keep_instruction=true, or use editor=sd15 or editor=small."
            )
        painted: dict[str, EditedVideo | str] = {}
        for camera in episode.frames:
            try:
                found = masks.find(
                    episode, camera, Query(edit.region, edit.protect, twin=edit.twin)
                )
            except Rejected as reason:
                painted[camera] = str(reason)
                continue
            video = episode.video(camera)
            layers = [
                *repaint(editor, [(video, found.target)], edit.prompt, edit.seed),
                *repaint(editor, [(video, found.twin)], edit.region, edit.seed + 1),
            ]
            painted[camera] = EditedVideo(video, found, layers)
        return painted

    def _propose(self, instruction: str) -> list[Proposal]:
        if self.tasks:
            return [one for task in self.tasks if (one := propose(instruction, task, self.llm))]
        if self.keep_instruction:
            return [Proposal(self.source, name, name, instruction) for name in self.targets]
        return [
            Proposal(self.source, name, name, trade(instruction, self.source, name))
            for name in self.targets
            if mentions(instruction, self.source)
        ]
