"""Writes the tables and the metadata by which LeRobot knows a live dataset. They hold no frames."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import accumulate
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from semaug.episode import Episode
from semaug.errors import SemaugError, listing
from semaug.export.calibration import warn_of_calibration
from semaug.export.depth import depth_names
from semaug.formats.lerobot.carried import Carried
from semaug.formats.lerobot.features import Features, warn_of_policies
from semaug.formats.lerobot.tables import Histograms, Tables, histogram
from semaug.formats.lerobot.writer import INFO, info_of
from semaug.imagine.rewording import reworded
from semaug.live.files import readable
from semaug.live.looks import Looks
from semaug.store.files import atomic, read_json, write_json
from semaug.video import spread

# LeRobot prints this name if it has no reader for it, so the name says what to do.
STORAGE_FORMAT = (
    "semaug-live: install semaug, then add --dataset.discover_packages_path=semaug.lerobot to the "
    "command, or import semaug.lerobot in your program"
)
LINKS, REWORDED = "meta/live.json", "reworded/chunk-000/file-000.parquet"
# A camera's statistics come from this many frames of each episode.
SAMPLED = 4

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Links:
    """Leads from LeRobot's tables to the source's frames, and to the looks' words.

    Attributes:
        episodes: For each `episode_index`, the episode's number in the source.
        cameras: For each camera's key, its name in the source.
        reworded: For each variant that changes any words, its first row in REWORDED.
    """

    episodes: Sequence[int]
    cameras: Mapping[str, str]
    reworded: Mapping[str, int]

    @classmethod
    def read(cls, folder: Path) -> "Links":
        with readable(folder / LINKS):
            return cls(**read_json(folder / LINKS))


def write_tables(looks: Looks) -> None:
    """Writes them for all episodes, or warns if no LeRobot dataset can describe this source."""
    folder, real = looks.folder, {n: _without_depth(one) for n, one in looks.episodes.items()}
    # Vetoed variants count too, since a veto may be lifted later.
    variants = {
        variant["key"]: (number, reworded(real[number], looks.look(number, variant, []).edit))
        for number, record in looks.records.items()
        for variant in record["variants"]
        if variant["rejected"] is None
    }
    episodes = [*real.values()]
    try:
        if not episodes[0].actions.size:
            raise SemaugError("A policy needs actions, and plain videos have none.")
        features = Features.of([*episodes, *(episode for _, episode in variants.values())])
    except SemaugError as error:
        log.warning("LeRobot can't open %s. %s", folder, error)
        close_to_lerobot(folder, f"this live dataset isn't for LeRobot: {error}")
        return
    depth = [name for one in looks.episodes.values() if one.origin for name in one.origin.depth]
    if lost := [*dict.fromkeys([*depth, *depth_names(features), *features.lost])]:
        log.warning("LeRobot gets the live dataset without %s.", listing(lost))
    warn_of_policies(features, any(one.tasks != real[n].tasks for n, one in variants.values()))
    warn_of_calibration((real[n], look.edit) for n in looks.train for look in looks.of(n))
    columns = {name: one for name, one in features.columns.items() if name not in lost}
    features = replace(features, columns=columns, lost={})

    tables = Tables(folder, features, carried := Carried(episodes, features))
    starts = _write_reworded(tables, real, variants)
    chances = looks.chances({number: len(episode) for number, episode in real.items()})
    tables.write(episodes, [_histograms(looks, n, chances.get(n, 0), features) for n in real])
    carried.write(folder / "meta")
    cameras = {key: camera for camera, key in features.cameras.items()}
    write_json(folder / LINKS, asdict(Links([*real], cameras, starts)))
    info = carried.info() | info_of(episodes, features, tables)
    for key in cameras:
        # It would describe video files, and the folder has none.
        del info["features"][key]["info"]
    write_json(
        folder / INFO, info | {"video_path": None, "storage_format": STORAGE_FORMAT}, indent=2
    )


def close_to_lerobot(folder: Path, why: str) -> None:
    """Makes LeRobot stop with this reason. Without metadata, it would download another dataset."""
    info = {"codebase_version": "v3.0", "fps": 1, "features": {}, "storage_format": why}
    write_json(folder / INFO, info, indent=2)


def _without_depth(episode: Episode) -> Episode:
    """`Tables` would copy depth maps and other large values into the folder."""
    assert episode.origin is not None
    return replace(episode, origin=replace(episode.origin, depth={}, aside=dict))


def _write_reworded(
    tables: Tables, real: Mapping[int, Episode], variants: Mapping[str, tuple[int, Episode]]
) -> dict[str, int]:
    """Stores the columns that any variant rewords, and returns each such variant's first row."""
    columns = tables.features.columns
    # A column of integers may number texts.
    names = ["task_index", *(name for name in columns if "float" not in columns[name]["dtype"])]
    # The recorded tasks come first, so that they get the lowest numbers.
    before = {number: tables.rows(episode).select(names) for number, episode in real.items()}
    after, changed = {}, set[str]()
    for key, (number, episode) in variants.items():
        rows = tables.rows(episode).select(names)
        if own := {name for name in names if rows[name] != before[number][name]}:
            after[key], changed = rows, changed | own
    if after:
        with atomic(tables.root / REWORDED) as partial:
            pq.write_table(pa.concat_tables(after.values()).select(sorted(changed)), partial)
    return dict(zip(after, accumulate(map(len, after.values()), initial=0), strict=False))


def _histograms(looks: Looks, number: int, chance: float, features: Features) -> Histograms:
    """An episode's pixels as a policy gets them, real and imagined in their shares."""
    episode, found = looks.episodes[number], {}
    steps = spread(len(episode), SAMPLED)
    for camera, key in features.cameras.items():
        counts = np.zeros((3, 256))
        for step, frame in zip(steps, episode.video(camera).read(steps), strict=True):
            counts += (1 - chance) * histogram(frame)
            if look := looks.pick(number, step):
                counts += chance * histogram(look.apply(camera, step, frame))
        found[key] = np.rint(counts * len(episode) / len(steps)).astype(np.int64)
    return found
