"""One edit on top of another."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from semaug.editors.base import Editor
from semaug.episode import Edit, Episode
from semaug.imagine.base import (
    EditedVideo,
    Painted,
    Recipe,
    check_any_edited,
    edited_of,
    frames_with,
)
from semaug.masks.base import Found, Query, Segmenter

Painter = Callable[[Episode, Segmenter], Painted]


def painter(recipe: Recipe, edit: Edit, editor: Editor) -> Painter:
    return lambda episode, masks: recipe.paint(episode, edit, masks, editor)


def in_stages(
    episode: Episode, masks: Segmenter, stages: Iterable[tuple[Painter, bool]]
) -> Painted:
    """Each stage comes with whether the whole edit fails if it finds nothing to paint."""
    original, painted = _InOriginal(masks, episode), dict[str, EditedVideo | str]()
    for paint, needed in stages:
        stage = paint(episode, original)
        if needed:
            check_any_edited(stage)
        painted = {**stage, **painted, **edited_of(stage)}
        episode = replace(episode, frames=frames_with(episode, stage))
    return painted


@dataclass(frozen=True)
class _InOriginal:
    """Looks in the recorded frames, where things still fit their names and masks are cached."""

    masks: Segmenter
    episode: Episode

    def describe(self) -> dict[str, Any]:
        return self.masks.describe()

    def load(self) -> None:
        self.masks.load()

    def find(self, episode: Episode, camera: str, query: Query) -> Found:
        return self.masks.find(self.episode, camera, query)
