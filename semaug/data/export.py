"""Recorded and imagined episodes as one LeRobot dataset, and the held-out ones as another."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path

from semaug.data.filling import make_all, make_steps, store_all
from semaug.data.order import ordered
from semaug.data.split import split
from semaug.data.variants import Outcome, Variant, VariantStore, kept_of, store_real
from semaug.episode import Episode
from semaug.errors import SemaugError, listing
from semaug.formats.base import LazyEpisodes
from semaug.formats.choosing import OPTIONS
from semaug.formats.lerobot.features import Features, columns_of
from semaug.formats.lerobot.writer import Destination
from semaug.imagine.imagination import Imagination, reworded
from semaug.progress import progress
from semaug.spec import Spec
from semaug.store.cache import Cache
from semaug.store.codec import Codec
from semaug.store.keys import episode_key, key_of
from semaug.store.shards import Shard

# How far the imagined share may be from the one that was asked for, without a warning.
NEAR = 0.05

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Exported:
    """
    Attributes:
        train: The source's episodes in the export, beside the kept `outcomes`.
        share: Of the export's frames, those that are imagined.
    """

    train: Sequence[Episode]
    held_out: Sequence[Episode]
    outcomes: Sequence[Outcome]
    share: float


def held_out_folder(folder: str | PathLike[str]) -> Path:
    root = Path(folder).expanduser().resolve()
    return root.parent / f"{root.name}-held-out"


def export(
    episodes: Sequence[Episode],
    folder: str | PathLike[str],
    imagination: Imagination | None,
    cache: Cache,
    codec: Codec,
    imagined: float = 0.5,
    held_out: float = 0.1,
    vetoes: Collection[str] = (),
) -> Exported:
    """Both halves are read from the cache, so that they have passed through the same encoders.

    Args:
        imagined: The share of the frames. 1 is every variant, and no recorded episode.
    """
    if not 0 <= imagined <= 1:
        raise SemaugError(f"data.imagined is a share from 0 to 1, which {imagined} isn't.")
    episodes = list(progress(episodes, "Reading"))
    spec = Spec.common(episodes)
    train, spare = split(episodes, held_out)
    # Whatever can fail fast comes before whatever takes long.
    Features.of(episodes[:1])
    store = VariantStore(imagination, cache, codec, vetoes) if imagination and imagined else None
    variants = ordered(store, train) if store else []
    mix = store and (imagined, [variant.key for variant in variants], sorted(vetoes))
    key = key_of(_content(train), _content(spare), asdict(codec), mix)
    main = Destination(folder, key)
    apart = Destination(held_out_folder(folder), key) if spare else None
    if (side := max(map(max, spec.cameras.values()))) > codec.max_side:
        log.warning(
            "Frames are scaled down to %d pixels. data.codec.max_side=%d keeps their size.",
            *(codec.max_side, side),
        )

    outcomes = _imagine(store, variants, train, imagined) if store else []
    kept = kept_of(outcomes)
    train = [] if store and imagined == 1 else train
    made = sum(len(one) for one in [*_imagined(train), *(variant.source for variant in kept)])
    share = made / (made + sum(len(one) for one in train if one.provenance is None))
    features = Features.of([*train, *spare, *(reworded(one.source, one.edit) for one in kept)])
    _warn(kept, features, share, imagined if store else share)

    store_all([*train, *spare], cache, codec)
    real = partial(_real, cache, codec)
    if apart:
        apart.write(LazyEpisodes([partial(real, one) for one in spare]), features)
    reads = [partial(real, one) for one in train] + [partial(_variant, cache, one) for one in kept]
    main.write(LazyEpisodes(reads), features)
    return Exported(train, spare, outcomes, share)


def _imagine(
    store: VariantStore, variants: Sequence[Variant], train: Sequence[Episode], share: float
) -> list[Outcome]:
    if share == 1:
        return make_all(store, variants)
    # The source may be an export itself.
    already = sum(map(len, _imagined(train)))
    recorded = sum(map(len, train)) - already
    return make_steps(store, variants, recorded * share / (1 - share) - already)


def _warn(kept: Sequence[Variant], features: Features, share: float, asked: float) -> None:
    if abs(share - asked) > NEAR:
        log.warning(
            "%.0f%% of the frames are imagined, and not %.0f%%: the edits that were kept come no "
            "nearer in whole episodes.",
            *(100 * share, 100 * asked),
        )
    if any(variant.edit.instruction != variant.source.instruction for variant in kept):
        log.warning(
            "Some tasks are rewritten, so train a policy that reads language, such as SmolVLA or "
            "pi0. ACT and Diffusion Policy don't, and can't tell the tasks apart."
        )
    if "observation.state" not in features.columns:
        columns = [name for name in features.columns if name.startswith("observation.")]
        log.warning(
            "There is no state, which ACT and most of LeRobot's policies need. data.state makes "
            "one of the columns that you choose%s.",
            f", such as {listing(columns, OPTIONS)}" if columns else "",
        )
    for why in dict.fromkeys(features.lost.values()):
        names = [name for name in features.lost if features.lost[name] == why]
        log.warning("Left out: the columns %s, which %s.", listing(names), why)


def _content(episodes: Sequence[Episode]) -> list[str]:
    def key(episode: Episode) -> str:
        columns = {name: one and one.values for name, one in columns_of(episode).items()}
        return key_of(episode_key(episode), columns, episode.action_names, episode.state_names)

    return [key(episode) for episode in episodes]


def _imagined(episodes: Sequence[Episode]) -> list[Episode]:
    return [episode for episode in episodes if episode.provenance is not None]


def _real(cache: Cache, codec: Codec, episode: Episode) -> Episode:
    return replace(episode, frames=Shard(store_real(episode, cache, codec)).episode().frames)


def _variant(cache: Cache, variant: Variant) -> Episode:
    stored = Shard(cache.shard(variant.key)).episode()
    return replace(
        reworded(variant.source, variant.edit),
        frames=stored.frames,
        name=stored.name,
        provenance=stored.provenance,
    )
