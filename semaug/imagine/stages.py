"""One edit on top of another."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from semaug.editors.base import Editor
from semaug.episode import Edit, Episode
from semaug.errors import Rejected
from semaug.imagine.base import EditedVideo, Painted, Recipe
from semaug.masks.base import Found, Query, Segmenter
from semaug.video import Frames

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
        edited = {name: new for name, new in stage.items() if isinstance(new, EditedVideo)}
        if needed and not edited:
            raise Rejected("; ".join(dict.fromkeys(map(str, stage.values()))))
        painted = {**stage, **painted, **edited}
        videos = {camera: episode.video(camera) for camera in episode.frames}
        episode = replace(episode, frames=Frames(videos | edited))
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
