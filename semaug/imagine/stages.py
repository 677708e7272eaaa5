"""Paints several recipes' edits on top of each other."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from semaug.compositing.edited_video import EditedVideo
from semaug.editors.base import AnyEditor
from semaug.episode import Edit, Episode
from semaug.errors import Rejected
from semaug.imagine.base import Painted, Recipe, check_any_edited, edited_of, frames_with
from semaug.masks.base import Found, Query, Segmenter

# These come after all others, whose masks fit only the recorded view. A variant can do without
# them, as it must if it has no fixed camera.
LAST = ("lighting", "viewpoint")


class Stage(NamedTuple):
    """One of several edits that are painted on top of each other.

    Attributes:
        worded: The episode under the tasks that this edit was planned for.
        needed: The whole variant is rejected if this stage finds nothing to paint.
        chance: How often it is painted, if the variant can do without it.
    """

    recipe: Recipe
    edit: Edit
    worded: Episode
    needed: bool
    chance: float | None = None

    @property
    def name(self) -> str:
        return str(self.recipe.describe()["name"])


class Combining(ABC):
    """A recipe that hands its edits to others."""

    @abstractmethod
    def inner(self, stage: Stage) -> list[Stage]:
        """What a stage of this recipe comes down to, one level further in."""

    @abstractmethod
    def in_full(self, masked: bool) -> Recipe:
        """The same recipe, but that its edits leave nothing out by chance.

        Args:
            masked: That holds for the stages that use masks too.
        """


def in_full(recipe: Recipe, masked: bool) -> Recipe:
    return recipe.in_full(masked) if isinstance(recipe, Combining) else recipe


def single_stages(stage: Stage) -> list[Stage]:
    """The stages that it comes down to, in the order of painting. None of them combines others."""
    if not isinstance(stage.recipe, Combining):
        return [stage]
    stages = [one for part in stage.recipe.inner(stage) for one in single_stages(part)]
    return sorted(stages, key=lambda one: LAST.index(one.name) if one.name in LAST else -1)


class Staged(dict[str, EditedVideo | str]):
    """What several stages have painted.

    Attributes:
        kept: Each stage that is part of it, with the cameras that this stage edited.
        left_out: Why each other one isn't, by the name of its recipe.
    """

    def __init__(self) -> None:
        self.kept: list[tuple[Stage, dict[str, EditedVideo]]] = []
        self.left_out: dict[str, str] = {}


def left_out_of(painted: Painted) -> dict[str, str]:
    return painted.left_out if isinstance(painted, Staged) else {}


def composited(painted: Painted) -> Painted:
    """The same, with all of its frames made now."""
    done = copy(painted) if isinstance(painted, Staged) else dict(painted)
    done.update({camera: video.composited() for camera, video in edited_of(painted).items()})
    return done


def in_stages(
    episode: Episode,
    masks: Segmenter,
    editor: AnyEditor,
    stages: Iterable[Stage],
    check: Callable[[Painted], None] | None = None,
) -> Staged:
    """Paints each stage over the frames that the stage before it left.

    Args:
        check: Judges each stage that has a chance. One that fails is left out, and the rest go on.
    """
    original, painted = _InOriginal(masks, episode), Staged()
    for stage in stages:
        recipe, edit, worded, needed, chance = stage
        optional = chance is not None or stage.name in LAST
        try:
            new = recipe.paint(replace(worded, frames=episode.frames), edit, original, editor)
            if needed or optional:
                check_any_edited(new)
            is_judged = all(one.passed for one in edited_of(new).values())
            if optional and recipe.paints and check and not is_judged:
                check(new)
                new = {**new, **{n: replace(one, passed=True) for n, one in edited_of(new).items()}}
        except Rejected as reason:
            if not optional:
                raise
            painted.left_out[stage.name] = str(reason)
            continue
        painted.update({**new, **painted, **edited_of(new)})
        painted.kept.append((stage, edited_of(new)))
        episode = replace(episode, frames=frames_with(episode, new))
    if painted.left_out and not painted.kept:
        raise Rejected("; ".join(f"{name}: {why}" for name, why in painted.left_out.items()))
    return painted


@dataclass(frozen=True)
class _InOriginal:
    """Finds masks in the recorded frames, where things still fit their names."""

    masks: Segmenter
    episode: Episode

    def describe(self) -> dict[str, Any]:
        return self.masks.describe()

    def load(self) -> None:
        self.masks.load()

    def find(self, episode: Episode, camera: str, query: Query) -> Found:
        return self.masks.find(self.episode, camera, query)
