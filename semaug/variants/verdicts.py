"""What the cache knows of each variant that was tried, kept or not."""

from dataclasses import asdict, dataclass, field
from typing import Any

from semaug.errors import SemaugError, listing
from semaug.store.cache import Cache
from semaug.store.files import read_json, write_json
from semaug.utils.progress import progress


@dataclass(frozen=True)
class Verdict:
    """What the gate said of a variant, and enough about it to show it without its dataset.

    Attributes:
        rejected: The reason, or None if the variant was kept.
        source: The name of the real episode; `instruction` and `steps` are its own too.
        recording: The name of the source's recording, whichever cameras and steps are chosen.
        original: The key of the source's shard.
        made_with: The Imagination's description.
        unedited: Why a camera kept its frames, by its name.
        mask_seconds: None if any of its masks came from the cache.
        edit_seconds: For painting, the gate and encoding.
        left_out: Why a recipe that the variant can do without has failed, by its name.
    """

    key: str
    rejected: str | None
    source: str
    instruction: str
    steps: int
    recording: str
    original: str
    edit: dict[str, Any]
    made_with: dict[str, Any]
    unedited: dict[str, str]
    mask_seconds: float | None
    edit_seconds: float
    left_out: dict[str, str] = field(default_factory=dict)

    @property
    def recipes(self) -> list[str]:
        """The name of its recipe, or of each that was composed into it."""
        recipe = self.made_with["recipe"]
        return [part["name"] for part in recipe.get("parts", [recipe])]

    def save(self, cache: Cache) -> None:
        write_json(cache.verdict(self.key), asdict(self))


def read_verdict(cache: Cache, key: str) -> Verdict | None:
    """None if it is absent or damaged, in which case the variant is made again."""
    try:
        return Verdict(**read_json(cache.verdict(key)))
    except (FileNotFoundError, ValueError, TypeError):
        return None


def cached_verdicts(cache: Cache) -> list[Verdict]:
    """All that the cache holds, by recipe, then episode, then prompt."""

    def order(one: Verdict) -> tuple[object, ...]:
        # By length first, which puts episode 9 before episode 10.
        return one.recipes, len(one.source), one.source, one.edit["prompt"] or ""

    found = (read_verdict(cache, key) for key in progress(cache.judged(), "Listing", "variant"))
    return sorted(filter(None, found), key=order)


def of_recipe(verdicts: list[Verdict], recipe: str) -> list[Verdict]:
    if not (chosen := [one for one in verdicts if recipe in one.recipes]):
        known = sorted({name for one in verdicts for name in one.recipes})
        raise SemaugError(f"No variant is of recipe={recipe}. Choose from {listing(known)}.")
    return chosen
