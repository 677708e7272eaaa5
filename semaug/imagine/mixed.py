"""Recipes that choose among others: several side by side, or one for only some tasks."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any

from semaug.editors.base import AnyEditor
from semaug.episode import Edit, Episode
from semaug.errors import SemaugError, listing
from semaug.imagine.base import Painted, Recipe, needs_editor
from semaug.imagine.composed import Composed, advice_of
from semaug.imagine.options import phrases
from semaug.imagine.stages import Combining, Stage, in_full
from semaug.language.rewrite import label
from semaug.language.task_diff import words
from semaug.masks.base import Segmenter


class Mixed(Combining):
    """Several recipes side by side. An episode gets the variants of every recipe that fits it."""

    def __init__(self, recipes: Sequence[Recipe]) -> None:
        # The gate rejects a variant without new pixels, unless none of the recipes needs an editor.
        if len({recipe.describe()["name"] == "instruction" for recipe in recipes}) != 1:
            raise SemaugError(
                "augment.recipes needs at least one recipe, and `instruction` mixes with no other."
            )
        self.recipes, self.paints = recipes, any(recipe.paints for recipe in recipes)

    def describe(self) -> dict[str, Any]:
        return {"name": "mixed", "version": 1, "of": [one.describe() for one in self.recipes]}

    def needs_editor(self, editor: AnyEditor) -> bool:
        return any(needs_editor(recipe, editor) for recipe in self.recipes)

    def edits(self, episode: Episode) -> list[Edit]:
        return list(self.makers(episode))

    def makers(self, episode: Episode) -> dict[Edit, int]:
        """Each edit, with the number of the first recipe that offers it."""
        found: dict[Edit, int] = {}
        for number, recipe in enumerate(self.recipes):
            for edit in recipe.edits(episode):
                found.setdefault(edit, number)
        return found

    def advice(self) -> str:
        return advice_of(*self.recipes)

    def paint(self, episode: Episode, edit: Edit, masks: Segmenter, editor: AnyEditor) -> Painted:
        return self.maker(episode, edit).paint(episode, edit, masks, editor)

    def maker(self, episode: Episode, edit: Edit) -> Recipe:
        """The edit's recipe. An Edit doesn't name it, since all its fields go into cache keys."""
        return next(
            one for one in self.recipes if _unseeded(edit) in map(_unseeded, one.edits(episode))
        )

    def inner(self, stage: Stage) -> list[Stage]:
        return [stage._replace(recipe=self.maker(stage.worded, stage.edit))]

    def in_full(self, masked: bool) -> Recipe:
        return Mixed([in_full(recipe, masked) for recipe in self.recipes])


def makers(recipe: Recipe, episode: Episode) -> Iterable[int]:
    """For each of the episode's edits, the number of its recipe in a mix, or 0 without a mix."""
    if isinstance(recipe, TaskFilter):
        return makers(recipe.recipe, episode)
    return recipe.makers(episode).values() if isinstance(recipe, Mixed) else repeat(0)


def idle(recipe: Recipe, episodes: Sequence[Episode]) -> list[Recipe]:
    """The recipes of a mix that fit no episode."""
    if isinstance(recipe, TaskFilter):
        return idle(recipe.recipe, episodes)
    if isinstance(recipe, Composed):
        return [one for part in recipe.recipes for one in idle(part, episodes)]
    recipes = recipe.recipes if isinstance(recipe, Mixed) else ()
    return [one for one in recipes if not any(map(one.edits, episodes))]


def _unseeded(edit: Edit) -> Edit:
    return replace(edit, seed=0)


class TaskFilter(Combining):
    """Lets a recipe edit only the episodes of some tasks.

    Args:
        tasks: Whole instructions, in which * stands for any words.
    """

    def __init__(self, recipe: Recipe, tasks: str | Sequence[str]) -> None:
        self.recipe, self.paints = recipe, recipe.paints
        self.tasks = phrases("imagine_from", tasks)
        self._pattern = re.compile(
            "|".join("(?:.* )?".join(map(_spaced, task.split("*"))) for task in self.tasks)
        )

    def describe(self) -> dict[str, Any]:
        return self.recipe.describe()

    def needs_editor(self, editor: AnyEditor) -> bool:
        return needs_editor(self.recipe, editor)

    def edits(self, episode: Episode) -> list[Edit]:
        fits = any(self._pattern.fullmatch(_spaced(task)) for task in episode.tasks)
        return self.recipe.edits(episode) if fits else []

    def advice(self) -> str:
        return (
            f"imagine_from takes only whole instructions like {listing(self.tasks)}, with * for "
            f"any words. If that is right, the recipe fits none of those. {self.recipe.advice()}"
        )

    def paint(self, episode: Episode, edit: Edit, masks: Segmenter, editor: AnyEditor) -> Painted:
        return self.recipe.paint(episode, edit, masks, editor)

    def inner(self, stage: Stage) -> list[Stage]:
        return [stage._replace(recipe=self.recipe)]

    def in_full(self, masked: bool) -> Recipe:
        return TaskFilter(in_full(self.recipe, masked), self.tasks)


def _spaced(text: str) -> str:
    return "".join(f"{word} " for word in words(label(text)))
