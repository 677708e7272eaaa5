"""Recorded and imagined episodes as one LeRobot dataset, and the held-out ones as another."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np

from semaug.data.split import split
from semaug.episode import Episode
from semaug.errors import SemaugError, counted, listing
from semaug.export.calibration import warn_of_calibration
from semaug.export.depth import depth_names, reshaping, with_holes
from semaug.export.encoding import Exportable, choose_encoding
from semaug.export.mix import make_mix
from semaug.formats.base import LazyEpisodes
from semaug.formats.lerobot.carried import further_files, meta_folders
from semaug.formats.lerobot.features import Features, columns_of, warn_of_policies
from semaug.formats.lerobot.tables import ASIDE
from semaug.formats.lerobot.writer import Destination, is_export
from semaug.imagine.imagination import Imagination
from semaug.imagine.rewording import reworded
from semaug.origin import Origin
from semaug.spec import Spec
from semaug.store.cache import Cache
from semaug.store.codec import Codec
from semaug.store.keys import episode_key, file_key, key_of
from semaug.store.recordings import recording_of
from semaug.store.shards import Shard
from semaug.utils.progress import progress
from semaug.variants.order import ordered
from semaug.variants.shares import Shares
from semaug.variants.store import Outcome, Variant, VariantStore, kept_of, store_all, store_real
from semaug.variants.vetoes import VETOED

# How far the imagined share may be from the one that was asked for, without a warning.
NEAR = 0.05

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Exported:
    """What went into an export, and what was held out of it.

    Attributes:
        train: The source's episodes in the export, beside the kept `outcomes`.
        share: The imagined share of the export's frames.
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
    """Writes the dataset.

    Both halves are read from the cache, so that they have passed through the same encoders.

    Args:
        imagined: The share of the frames. 1 is every variant, and no recorded episode.
    """
    if not 0 <= imagined <= 1:
        raise SemaugError(f"data.imagined is a share from 0 to 1, which {imagined} isn't.")
    episodes = [
        episode if episode.origin else replace(episode, origin=Origin(place))
        for place, episode in enumerate(progress(episodes, "Reading"))
    ]
    for source in meta_folders(episodes):
        if Path(folder).expanduser().resolve().is_relative_to(source.parent.resolve()):
            raise SemaugError(
                f"{folder} lies inside the dataset, which semaug never writes to. Export to a "
                "folder outside it."
            )
    codec = codec.for_export(max(map(max, Spec.common(episodes).cameras.values())))
    train, spare = split(episodes, held_out)
    if strays := len(episodes) - len(train) - len(spare):
        log.warning("Left out: %s of held-out recordings.", counted(strays, "earlier variant"))
    # Columns that LeRobot can't hold are refused now, before anything is painted.
    Features.of(episodes[:1])
    store = VariantStore(imagination, cache, codec, vetoes) if imagination and imagined else None
    variants = ordered(store, train) if store else []
    mix = store and (imagined, [variant.key for variant in variants], sorted(vetoes))
    key = key_of(_content(train), _content(spare), codec.describe(), mix)
    main, beside = Destination(folder, key), held_out_folder(folder)
    apart = Destination(beside, key) if spare else None
    if not spare and is_export(beside):
        raise SemaugError(
            f"{beside} is left from an earlier export, and this one would train on its episodes. "
            "Delete it, or set export to a new folder."
        )

    shares = Shares(train, imagined)
    outcomes = make_mix(store, variants, shares) if store else []
    kept = kept_of(outcomes)
    train = [] if store and imagined == 1 else train
    total = sum(map(len, train)) + sum(len(variant.source) for variant in kept)
    share = (total - sum(len(one) for one in train if one.provenance is None)) / total
    features = Features.of([*train, *spare, *(reworded(one.source, one.edit) for one in kept)])
    if store and abs(share - imagined) > NEAR:
        log.warning(
            "%.0f%% of the frames are imagined, and not %.0f%%: %s.",
            *(100 * share, 100 * imagined, _why(outcomes, shares)),
        )
    _warn(kept, features, cache)

    store_all([*train, *spare], cache, codec)
    real = [Exportable(one, partial(_real, cache, codec, one)) for one in (*train, *spare)]
    made = [Exportable(one.source, partial(_variant, cache, one)) for one in kept]
    encodings = None
    if not main.is_whole() or (apart and not apart.is_whole()):
        encodings = {
            one: choose_encoding(one, features.fps, real, made) for one in features.cameras
        }
    if apart:
        apart.write(LazyEpisodes([one.read for one in real[len(train) :]]), features, encodings)
    main.write(LazyEpisodes([one.read for one in real[: len(train)] + made]), features, encodings)
    return Exported(train, spare, outcomes, share)


def _why(outcomes: Sequence[Outcome], shares: Shares) -> str:
    """The reason why the mix isn't the one that was asked for."""
    sources = len({*map(shares.source, kept := kept_of(outcomes))})
    if sources < shares.recordings / 2 and sum(len(one.source) for one in kept) < shares.steps:
        return shares.why(sources)
    if any(outcome.rejected == VETOED for outcome in outcomes):
        return "nothing on a vetoed variant's masks takes its place"
    return "the edits that were kept come no nearer in whole episodes"


def _warn(kept: Sequence[Variant], features: Features, cache: Cache) -> None:
    """Says what in the export may surprise someone who trains on it."""
    retold = any(reworded(one.source, one.edit).tasks != one.source.tasks for one in kept)
    warn_of_policies(features, retold)
    warn_of_calibration((one.source, one.edit) for one in kept)
    for why in dict.fromkeys(features.lost.values()):
        names = [name for name in features.lost if features.lost[name] == why]
        log.warning(
            "Left out of the tables: the columns %s, which %s. %s has them.",
            *(listing(names), why, ASIDE),
        )
    if (maps := depth_names(features)) and any(reshaping(cache.regions(v.key)) for v in kept):
        log.warning(
            "Where an edit changes the scene's shape or moves a camera, %s hold zeros, for no "
            "reading. A policy that reads them can tell imagined things by that.",
            listing(maps),
        )


def _content(episodes: Sequence[Episode]) -> list[str]:
    """Keys for all that an export holds of each episode, and of their datasets' metadata."""

    def key(episode: Episode) -> str:
        columns = {
            name: one and (repr(one.values.tolist()) if one.declared else one.values)
            for name, one in columns_of(episode).items()
        }
        origin, names = episode.origin or Origin(0), (episode.action_names, episode.state_names)
        depth = {name: (one.fingerprint(), one.steps) for name, one in origin.depth.items()}
        told = episode.name, origin.number, repr(origin.facts())
        aside = {n: v if isinstance(v, np.ndarray) else repr(v) for n, v in origin.aside().items()}
        return key_of(episode_key(episode), columns, names, depth, told, aside)

    files = [file_key(path) for folder in meta_folders(episodes) for path in further_files(folder)]
    return [*map(key, episodes), *files]


def _real(cache: Cache, codec: Codec, episode: Episode) -> Episode:
    frames = Shard(store_real(episode, cache, codec)).episode().frames
    return replace(_traced(episode), frames=frames)


def _variant(cache: Cache, variant: Variant) -> Episode:
    stored, episode = variant.stored(cache), reworded(_traced(variant.source), variant.edit)
    episode = with_holes(episode, reshaping(cache.regions(variant.key)))
    return replace(episode, frames=stored.frames, name=stored.name, provenance=stored.provenance)


def _traced(episode: Episode) -> Episode:
    """Notes which recording the episode is, since its frames are about to be replaced."""
    assert episode.origin is not None
    return replace(episode, origin=replace(episode.origin, recording=recording_of(episode)))
