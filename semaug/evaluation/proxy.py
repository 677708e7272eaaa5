"""A proxy for robustness without a simulator: action error under edits that training never saw."""

from collections.abc import Sequence
from pathlib import Path

from semaug.data.filling import make_all
from semaug.data.variants import VariantStore, kept_of
from semaug.episode import Episode
from semaug.errors import SemaugError, counted, listing
from semaug.evaluation.edits import EPISODES, draw_variants
from semaug.evaluation.replay import mean_errors
from semaug.evaluation.report import Report, Table
from semaug.models.controller import Controller
from semaug.models.policy import Policy
from semaug.store.shards import Shard
from semaug.words import made_with


def score_edited(
    model: Controller,
    episodes: Sequence[Episode],
    store: VariantStore,
    folder: Path,
    report: Report,
) -> None:
    """Each episode gets one edit, and is compared with itself as recorded."""
    trained = set(model.origin.get("prompts", ()))
    options = [store.variants(episode) for episode in episodes]
    if not any(options):
        raise SemaugError(f"No held-out episode fits the edit. {store.imagination.recipe.advice()}")
    fresh = [[one for one in some if not one.edit.prompts & trained] for some in options]
    if not (variants := [min(some, key=lambda one: one.edit.seed) for some in fresh if some]):
        raise SemaugError(
            f"The model was trained on {listing(sorted(trained), 4)}. Give other prompts."
        )
    kept, policy = kept_of(make_all(store, variants)), Policy(model)
    report.files["Before and after"] = picture = folder / "before_after.png"
    draw_variants(kept[:EPISODES], store.cache, picture)
    edited = [Shard(store.path(variant)).episode() for variant in kept]
    (changed, _), (recorded, still) = (
        mean_errors(policy, model.actions, some).mean(1)
        for some in (edited, [variant.source for variant in kept])
    )
    errors = {"mae": changed, "mae_recorded": recorded, "mae_still": still}
    report.metrics |= {f"proxy/{name}": float(error) for name, error in errors.items()}
    prompts = sorted(set().union(*(variant.edit.prompts for variant in kept)))
    means = made_with(store.imagination.description).items()
    report.used["Proxy's edits"] = "; ".join(
        [
            f"{len(kept)} of {len(variants)} kept, with {listing(prompts, 6)}",
            *(f"{what.lower()}: {how}" for what, how in means),
        ]
    )
    title = f"A proxy, and no measure of success: action error on {counted(len(kept), 'episode')}"
    columns = ["Under held-out edits", "As recorded", "Holding still"]
    report.tables.append(Table(title, columns, [[f"{error:.4f}" for error in errors.values()]]))
