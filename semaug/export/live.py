"""Writes a live dataset: a small folder of masks and painted pictures beside its source."""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from filelock import Timeout

from semaug.data.dataset_options import check_outside_dataset, for_checkpoint
from semaug.data.split import split
from semaug.episode import Episode, numbers_of
from semaug.errors import SemaugError, ranges
from semaug.export.dataset import NEAR
from semaug.export.live_tables import close_to_lerobot, write_tables
from semaug.formats.finding import locate
from semaug.formats.name_matching import as_list
from semaug.imagine.imagination import Imagination
from semaug.live import Looks, files
from semaug.live.builder import Builder
from semaug.live.look import Record
from semaug.live.looks import read_record
from semaug.live.source import list_sources
from semaug.spec import Spec
from semaug.store.cache import Cache
from semaug.store.codec import Codec
from semaug.store.files import PARTIAL, atomic, locked, write_json
from semaug.store.keys import episode_key, key_of
from semaug.store.recordings import groups, recording_of
from semaug.utils.progress import progress
from semaug.utils.validation import Count, Share, check_value
from semaug.variants.order import GIVE_UP, all_rejected, ordered
from semaug.variants.store import VariantStore
from semaug.variants.vetoes import HEADER, VETOED, Vetoes, read_vetoes

# How many entries each recipe gets in the bank, unless the user sets `bank`.
BANK = 24

log = logging.getLogger(__name__)


def write_live(
    episodes: Sequence[Episode],
    reading: Mapping[str, Any],
    folder: str | PathLike[str],
    imagination: Imagination,
    cache: Cache,
    imagined: float = 0.5,
    held_out: float = 0.1,
    vetoes: Collection[str] = (),
    bank: int = BANK,
) -> Looks:
    """Builds the folder, or goes on with it where an earlier call ended.

    Args:
        reading: The arguments of `open_dataset` that gave the episodes.
        cache: Only read, for the vetoes that other runs were given.
    """
    check_value("bank", bank, Count)
    check_value("data.imagined", imagined, Share)
    folder, vetoes = Path(folder).expanduser().absolute(), Vetoes.of(vetoes)
    check_outside_dataset([locate(one) for one in as_list(reading["path"])], live=folder)
    refuse_foreign(folder)
    episodes = list(progress(episodes, "Reading"))
    Spec.common(episodes)
    if any(episode.provenance is not None for episode in episodes):
        raise SemaugError(
            "Some of these episodes are imagined already. Set data.path to the recordings."
        )
    numbers = dict(zip(episodes, numbers_of(episodes), strict=True))
    train, spare = split(episodes, held_out)
    vetoes = _with_earlier(folder, vetoes)
    store = VariantStore(imagination, cache, Codec(), _without_bank(folder, vetoes))
    # This raises if the recipe fits no episode, or if the vetoes of an earlier run are left out.
    variants = ordered(store, train)
    keys = sorted(variant.key for variant in variants)
    manifest: dict[str, Any] = {
        "format": files.FORMAT,
        "key": key_of([(numbers[one], episode_key(one)) for one in episodes], keys, held_out, bank),
        "finished": False,
        "reading": for_checkpoint(reading),
        "imagined": imagined,
        "held_out_share": held_out,
        "bank": bank,
        "made_with": imagination.description,
        "train": [numbers[episode] for episode in train],
        "held_out": [numbers[episode] for episode in spare],
        "files": list_sources(reading),
    }

    with _claimed(folder, manifest):
        records = _build(Builder(folder, store, bank), train, manifest["train"])
        _remove_unused(folder, records)
        if vetoes or vetoes.file:
            # A veto may name the picture that an earlier version of the masks or editor gave.
            stored = {one["key"] for record in records for one in record["variants"]}
            stored.update(key for record in records for key in record.get("stands_for", ()))
            found = ((one.key, store.vetoes_of(one)) for one in variants if one.key in stored)
            same = {key: vetoes[line] for key, lines in found for line in lines if " " not in line}
            _save_vetoes(folder, same | vetoes)
        if any("stages" in one for record in records for one in record["variants"]):
            manifest["format"] = files.WITH_STAGES
        write_json(folder / files.MANIFEST, manifest | {"finished": True}, indent=1)
        looks = Looks(folder, format=reading.get("format"))
        if not any(map(looks.of, looks.train)):
            reasons = [one["rejected"] or VETOED for r in records for one in r["variants"]]
            raise all_rejected(reasons)
        if imagined - looks.share > NEAR:
            log.warning(
                "%.0f%% of the samples get a look, and not %.0f%%, since few episodes have any.",
                *(100 * looks.share, 100 * imagined),
            )
        write_tables(looks)
    return looks


def refuse_foreign(folder: Path) -> None:
    """Raises unless the folder is new, empty or a live dataset."""
    own = f".{files.MANIFEST}."
    others = [path for path in folder.glob("*") if not path.name.startswith(own)]
    if folder.is_file() or (others and not files.is_live(folder)):
        raise SemaugError(
            f"{folder} holds other data, which semaug doesn't overwrite. Set live to a new or "
            "empty folder."
        )


@contextmanager
def _claimed(folder: Path, manifest: Record) -> Iterator[None]:
    """Locks the folder, and notes in it what is being built. Another process waits its turn."""
    lock = locked(folder / files.MANIFEST)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        log.info("Waiting for another process, which is building %s.", folder)
        lock.acquire()
    try:
        earlier = files.read_manifest(folder) if files.is_live(folder) else None
        # A build that failed before its first episode was done leaves nothing to lose.
        if earlier is None or not any(folder.glob("episodes/*.json")):
            write_json(folder / files.MANIFEST, manifest, indent=1)
            close_to_lerobot(folder, "this live dataset is unfinished: run `semaug augment` again")
        elif earlier["key"] != manifest["key"]:
            raise SemaugError(
                f"{folder} holds a live dataset of other recordings, settings or models. It has "
                f"episodes {ranges([*earlier['train'], *earlier['held_out']])} and "
                f"bank={earlier['bank']}. Repeat its settings, with data.episodes if the source "
                "has grown, or set live to a new folder."
            )
        yield
    finally:
        lock.release()


def _build(builder: Builder, train: Sequence[Episode], numbers: Sequence[int]) -> list[Record]:
    """Each episode's record is written last of its files, so its presence says that it is done."""
    folder, records, reasons = builder.folder, [], list[str | None]()
    if unfinished := [n for n in numbers if not files.episode_file(folder, n).exists()]:
        builder.imagination.load()
    work = list(zip(train, numbers, groups([*map(recording_of, train)]), strict=True))
    for episode, number, group in progress(work, "Imagining", slow=bool(unfinished)):
        if not (path := files.episode_file(folder, number)).exists():
            record = builder.make(episode, builder.store.variants(episode))
            write_json(path, record | {"group": group})
        records.append(read_record(folder, number))
        builder.bank.add(records[-1])
        reasons += [variant["rejected"] for variant in records[-1]["variants"]]
        if len(reasons) >= GIVE_UP and all(reasons):
            break
    if all(reasons):
        # Nothing is worth keeping, so the same folder can take other settings.
        for number in numbers:
            files.episode_file(folder, number).unlink(missing_ok=True)
        raise all_rejected(reasons)
    return records


def _remove_unused(folder: Path, records: Sequence[Record]) -> None:
    """Deletes the files of rejected variants, and those that a killed build left half written."""
    used = set(_texts(records))
    for kind in ("masks", "views", "patches", "bank"):
        for path in folder.glob(f"{kind}/*"):
            if files.is_saved(path) and f"{kind}/{path.name}" not in used:
                path.unlink()
    for path in [*folder.glob(f".*{PARTIAL}"), *folder.glob(f"*/.*{PARTIAL}")]:
        path.unlink()


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for one in value.values() if isinstance(value, dict) else value:
            yield from _texts(one)


def _with_earlier(folder: Path, given: Vetoes) -> Vetoes:
    """The vetoes in the folder hold until they are deleted from its file."""
    if not (path := folder / files.VETOES).exists():
        return given
    both = Vetoes(read_vetoes(path) | given)
    both.file = given.file or str(path)
    return both


def _without_bank(folder: Path, vetoes: Vetoes) -> Vetoes:
    """Leaves out the keys that only a live dataset has, which the cache would call unused."""
    numbers = (int(path.stem) for path in folder.glob("episodes/[0-9]*.json") if vetoes)
    own = {
        one["key"]
        for record in (read_record(folder, number) for number in numbers)
        for one in [*record["bank"], *record["variants"]]
        if "shelf" in one or one.get("slots") or "stages" in one
    }
    others = Vetoes({line: note for line, note in vetoes.items() if line not in own})
    others.file = vetoes.file
    return others


def _save_vetoes(folder: Path, vetoes: Mapping[str, str]) -> None:
    lines = [HEADER, *(f"{line} # {note}" for line, note in sorted(vetoes.items()))]
    with atomic(folder / files.VETOES) as partial:
        partial.write_text("\n".join(lines) + "\n", "utf-8")
