"""Several recipes in one variant, such as a swap on a new table among distractors."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain as joined
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from semaug.editors.base import AnyEditor
from semaug.episode import Edit, Episode
from semaug.errors import Rejected, SemaugError
from semaug.imagine.base import Painted, Recipe, needs_editor
from semaug.imagine.rewording import reworded
from semaug.imagine.stages import LAST, Combining, Stage, in_full, in_stages, single_stages
from semaug.masks.base import Segmenter
from semaug.store.keys import seed_of
from semaug.utils.validation import Count, check_value

# The order of painting. The place that an object leaves must show the new table, and distractors
# must know the final instruction. A recipe of the user's own comes in the place of None.
ORDER = (
    *("room", "background", "fixture", "swap", "mixed", "instruction", "distractors"),
    *(None, *LAST),
)


class Composed(Combining):
    """Several recipes on top of each other. It fits the episodes that all of them fit.

    An episode gets as many variants as the recipe with the most would give it. The others' edits
    take turns, from a start that differs between episodes. A variant can do without a recipe that
    is given as `Sometimes(recipe)`.
    """

    def __init__(self, recipes: Sequence[Recipe]) -> None:
        if not recipes:
            raise SemaugError("Composed needs at least one recipe.")
        # Another recipe, such as a swap, may belong between those of a Some.
        parts = (one.recipes if isinstance(one, Some) else [one] for one in recipes)
        self.recipes: list[Recipe] = sorted(joined.from_iterable(parts), key=_rank)
        self.paints = any(recipe.paints for recipe in recipes)
        limits = (one.variants for one in recipes if isinstance(one, Some))
        self.variants: int | None = min(filter(None, limits), default=None)

    def describe(self) -> dict[str, Any]:
        parts = [recipe.describe() for recipe in self.recipes]
        return {"name": " + ".join(part["name"] for part in parts), "version": 1, "parts": parts}

    def needs_editor(self, editor: AnyEditor) -> bool:
        return any(needs_editor(recipe, editor) for recipe in self.recipes)

    def edits(self, episode: Episode) -> list[Edit]:
        # A chain has one edit of each recipe so far. The next sees the instruction that it leaves.
        chains: list[tuple[Edit, ...]] = [()]
        for number, recipe in enumerate(self.recipes):
            worded = [reduce(reworded, chain, episode) for chain in chains]
            distinct = {one.tasks: one for one in worded}
            edits = {tasks: _options(recipe, one) for tasks, one in distinct.items()}
            pairs = [(chain, edits[one.tasks]) for chain, one in zip(chains, worded, strict=True)]
            if not (pairs := [(chain, options) for chain, options in pairs if options]):
                return []
            start = seed_of(episode.actions, number)
            turns = max(len(pairs), *map(len, edits.values()))
            chains = []
            for turn in range(turns):
                chain, options = pairs[turn % len(pairs)]
                chains.append((*chain, options[(start + turn) % len(options)]))
        chains = [chain for chain in chains if any(self._chances(chain))][: self.variants]
        if any(isinstance(one, Sometimes) for one in self.recipes):
            rng = np.random.default_rng(seed_of(episode.actions, "chance"))
            chains = [self._thinned(chain, rng) for chain in chains]
        return [edit_of(chain, " + ") for chain in dict.fromkeys(chains)]

    def _chances(self, chain: Sequence[Edit]) -> list[float]:
        return [
            recipe.share * (not _is_blank(part)) if isinstance(recipe, Sometimes) else 1
            for recipe, part in zip(self.recipes, chain, strict=True)
        ]

    def _thinned(self, chain: Sequence[Edit], rng: np.random.Generator) -> tuple[Edit, ...]:
        absent = absent_by_chance(self._chances(chain), rng)
        return tuple(_blank(one.instruction) if n in absent else one for n, one in enumerate(chain))

    def advice(self) -> str:
        every = "one" if all(isinstance(one, Sometimes) for one in self.recipes) else "every"
        return f"An episode must fit {every} recipe. {advice_of(*self.recipes)}"

    def paint(self, episode: Episode, edit: Edit, masks: Segmenter, editor: AnyEditor) -> Painted:
        return in_stages(episode, masks, editor, single_stages(Stage(self, edit, episode, False)))

    def inner(self, stage: Stage) -> list[Stage]:
        stages, edit, worded = [], stage.edit, stage.worded
        for number, (recipe, part) in enumerate(zip(self.recipes, edit.parts, strict=True)):
            seeded = replace(part, seed=seed_of(edit.seed, number))
            stages.append(Stage(recipe, seeded, worded, recipe.paints, stage.chance))
            worded = reworded(worded, part)
        return stages

    def in_full(self, masked: bool) -> Recipe:
        full = copy(self)
        full.recipes = [in_full(recipe, masked) for recipe in self.recipes]
        return full


class Some(Composed):
    """Recipes on top of each other, of which a variant can do without any, but not without all.

    Args:
        variants: The most that an episode gets. None is as many as the recipe with the most gives.
    """

    def __init__(self, recipes: Sequence[Recipe], variants: int | None = None) -> None:
        if not recipes:
            raise SemaugError("augment.recipes needs at least one recipe.")
        super().__init__([one if isinstance(one, Sometimes) else Sometimes(one) for one in recipes])
        check_value("augment.variants", variants, Count | None)
        self.variants = variants


class Sometimes(Combining):
    """A part of a composition that is left out by chance, and wherever it doesn't fit or fails.

    Args:
        recipe: It must keep the instruction, which would be false without its pixels.
        chance: The share of variants, or of a live dataset's looks, that it is drawn for.

    Attributes:
        share: The share of a composition's edits that have it.
    """

    def __init__(self, recipe: Recipe, chance: float = 1.0) -> None:
        check_value("augment.chance", chance, Annotated[float, Field(gt=0, le=1)])
        self.recipe, self.chance, self.paints = recipe, float(chance), recipe.paints
        self.share = self.chance

    def describe(self) -> dict[str, Any]:
        return {**self.recipe.describe(), "chance": self.chance}

    def needs_editor(self, editor: AnyEditor) -> bool:
        return needs_editor(self.recipe, editor)

    def edits(self, episode: Episode) -> list[Edit]:
        edits = self.recipe.edits(episode)
        if any(reworded(episode, edit).tasks != episode.tasks for edit in edits):
            name = self.recipe.describe()["name"]
            raise SemaugError(
                f"The recipe {name} changes the instruction here, so a variant can't do without "
                f"it. Add it with also={name} and no chance, or let it keep the instruction."
            )
        return edits

    def advice(self) -> str:
        return self.recipe.advice()

    def paint(self, episode: Episode, edit: Edit, masks: Segmenter, editor: AnyEditor) -> Painted:
        return self.recipe.paint(episode, edit, masks, editor)

    def inner(self, stage: Stage) -> list[Stage]:
        if not _is_blank(stage.edit):
            return [stage._replace(recipe=self.recipe, chance=self.chance)]
        fits = self.recipe.edits(stage.worded)
        return [] if fits else [stage._replace(recipe=_Unfit(self.recipe), chance=self.chance)]

    def in_full(self, masked: bool) -> Recipe:
        full = Sometimes(in_full(self.recipe, masked), self.chance)
        full.share = 1.0 if masked or not self.paints else self.chance
        return full


@dataclass
class _Unfit:
    """Stands in for a recipe that has no edit for an episode, so that this is counted too."""

    recipe: Recipe
    paints: bool = False

    def describe(self) -> dict[str, Any]:
        return self.recipe.describe()

    def edits(self, episode: Episode) -> list[Edit]:
        return []

    def advice(self) -> str:
        return self.recipe.advice()

    def paint(self, episode: Episode, edit: Edit, masks: Segmenter, editor: AnyEditor) -> Painted:
        raise Rejected(f"it doesn't fit the episode. {self.advice()}")


def absent_by_chance(chances: Sequence[float], rng: np.random.Generator) -> frozenset[int]:
    """The places of the stages to leave out. If that would be all, one is drawn to stay."""
    draws = zip(rng.random(len(chances)).tolist(), chances, strict=True)
    absent = frozenset(place for place, (luck, chance) in enumerate(draws) if luck >= chance)
    if len(absent) < len(chances):
        return absent
    return absent - {int(rng.choice(len(chances), p=np.divide(chances, sum(chances))))}


def edit_of(parts: Sequence[Edit], separator: str) -> Edit:
    """One edit that is all of these, in order."""
    regions = dict.fromkeys(part.region for part in parts if part.region)
    return Edit(
        separator.join(regions) or None,
        separator.join(part.prompt for part in parts if part.prompt) or None,
        parts[-1].instruction,
        tuple(dict.fromkeys(name for part in parts for name in part.protect)),
        parts=tuple(parts),
    )


def advice_of(*recipes: Recipe) -> str:
    """Each recipe's advice, after its name."""
    return " ".join(f"{one.describe()['name']}: {one.advice()}" for one in recipes)


def _options(recipe: Recipe, episode: Episode) -> list[Edit]:
    return recipe.edits(episode) or [_blank(episode.instruction)] * isinstance(recipe, Sometimes)


def _blank(instruction: str) -> Edit:
    """The part of a recipe that is left out. No other edit has an empty prompt."""
    return Edit(None, "", instruction)


def _is_blank(edit: Edit) -> bool:
    return edit.prompt == ""


def _rank(recipe: Recipe) -> int:
    name = recipe.describe()["name"]
    return ORDER.index(name if name in ORDER else None)
