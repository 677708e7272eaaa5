"""Several recipes side by side, so that one training learns from all of their variants."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any

from semaug.editors.base import Editor
from semaug.episode import Edit, Episode
from semaug.errors import SemaugError
from semaug.imagine.base import Painted, Recipe, advice_of
from semaug.imagine.composed import Composed
from semaug.imagine.only import Only
from semaug.masks.base import Segmenter


class Mixed:
    """Each variant is by one of the recipes. An episode gets those of every recipe that fits it."""

    def __init__(self, recipes: Sequence[Recipe]) -> None:
        # The gate rejects a variant without new pixels, unless none of them has any.
        if len({recipe.paints for recipe in recipes}) != 1:
            raise SemaugError(
                "augment.recipes needs at least one recipe, and `instruction` mixes with no other."
            )
        self.recipes, self.paints = recipes, recipes[0].paints

    def describe(self) -> dict[str, Any]:
        return {"name": "mixed", "version": 1, "of": [one.describe() for one in self.recipes]}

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

    def paint(self, episode: Episode, edit: Edit, masks: Segmenter, editor: Editor) -> Painted:
        recipe = next(
            one for one in self.recipes if _unseeded(edit) in map(_unseeded, one.edits(episode))
        )
        return recipe.paint(episode, edit, masks, editor)


def makers(recipe: Recipe, episode: Episode) -> Iterable[int]:
    """For each of the episode's edits, which recipe of a mix it is by. Outside one, all are 0."""
    if isinstance(recipe, Only):
        return makers(recipe.recipe, episode)
    return recipe.makers(episode).values() if isinstance(recipe, Mixed) else repeat(0)


def idle(recipe: Recipe, episodes: Sequence[Episode]) -> list[Recipe]:
    """Those of a mix that fit no episode."""
    if isinstance(recipe, Only):
        return idle(recipe.recipe, episodes)
    if isinstance(recipe, Composed):
        return [one for part in recipe.recipes for one in idle(part, episodes)]
    recipes = recipe.recipes if isinstance(recipe, Mixed) else ()
    return [one for one in recipes if not any(map(one.edits, episodes))]


def _unseeded(edit: Edit) -> Edit:
    return replace(edit, seed=0)
