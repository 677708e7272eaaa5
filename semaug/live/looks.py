"""Reads a live dataset, and chooses a look for each sample."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from semaug.episode import Episode, numbers_of
from semaug.errors import SemaugError, ranges
from semaug.formats import open_dataset
from semaug.formats.base import Format
from semaug.imagine.composed import absent_by_chance
from semaug.live import files
from semaug.live.look import Look, Record
from semaug.live.source import checked_sources
from semaug.store.files import read_json
from semaug.store.keys import seed_of
from semaug.utils.validation import Share, check_value
from semaug.variants.shares import largest_share
from semaug.variants.vetoes import Vetoes, read_vetoes

# Any whole number, or several, such as an epoch and a sample's index.
Draw = int | Sequence[int]


class Looks:
    """A live dataset, which `semaug augment live=DIR` writes. It can be pickled for workers.

    Args:
        vetoes: A file that a review page saved. Those in the folder's vetoes.txt hold as well.
        imagined: The share of samples that `choose` gives a look. None is that of the build.
        format: The source's format, if it is one of your own.

    Attributes:
        reading: The arguments of `open_dataset` with which the source is read.
        train, held_out: The episodes' numbers on each side. Held-out ones have no looks.
        usable_entries: The bank's entries that are kept and not vetoed.
        records: What is stored of each training episode, by its number.
        bank: Every entry that was painted, by its key.
    """

    def __init__(
        self,
        folder: str | PathLike[str],
        vetoes: str | PathLike[str] | None = None,
        imagined: float | None = None,
        format: Format | None = None,
    ) -> None:
        self.folder, self.format = Path(folder).expanduser().absolute(), format
        self.manifest = manifest = files.read_manifest(self.folder)
        if not manifest.get("finished"):
            raise SemaugError(
                f"{self.folder} is unfinished. Run the command that began it again, to go on."
            )
        self.imagined = manifest["imagined"] if imagined is None else imagined
        check_value("data.imagined", self.imagined, Share)
        self.reading, self.sources = manifest["reading"], checked_sources(self.folder, manifest)
        self.train: list[int] = manifest["train"]
        self.held_out: list[int] = manifest["held_out"]
        own = self.folder / files.VETOES
        self.vetoes = Vetoes(read_vetoes(own if own.exists() else None) | read_vetoes(vetoes))
        self.records = {n: _barring(read_record(self.folder, n), self.vetoes) for n in self.train}
        self.bank = {one["key"]: one for record in self.records.values() for one in record["bank"]}
        kept = (entry for entry in self.bank.values() if entry["rejected"] is None)
        self.usable_entries = [entry for entry in kept if entry["key"] not in self.vetoes]
        self._shelves: dict[str, list[Record]] = {}
        for entry in self.usable_entries:
            self._shelves.setdefault(entry["shelf"], []).append(entry)
        self._usable = {
            number: usable
            for number, record in self.records.items()
            if (usable := list(filter(self._is_usable, record["variants"])))
        }
        self._grouped: dict[int, list[list[tuple[Record, list[list[Record]]]]]] = {}
        self._chances = self.chances({n: record["steps"] for n, record in self.records.items()})

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "episodes"}

    @property
    def source(self) -> Path:
        """The source dataset, or the first of several."""
        return self.sources[0]

    @cached_property
    def episodes(self) -> Mapping[int, Episode]:
        """The source's episodes by their numbers. Each process opens them at first use."""
        if self.reading.get("format") and self.format is None:
            raise SemaugError(
                f"The source of {self.folder} is in a format of your own. Give it as format=, or "
                "in a command with `--config-dir DIR data/format=NAME`."
            )
        episodes = list(open_dataset(**self.reading | {"format": self.format}))
        return dict(zip(numbers_of(episodes), episodes, strict=True))

    @property
    def share(self) -> float:
        """The share of all training steps that `choose` gives a look, on average."""
        steps = {number: record["steps"] for number, record in self.records.items()}
        return sum(steps[n] * chance for n, chance in self._chances.items()) / sum(steps.values())

    def choose(self, episode: int, draw: Draw, seed: int = 0) -> Look | None:
        """A sample's look, or None if it stays real. The same arguments give the same answer."""
        luck = seed_of("imagined", *_plain(seed, episode, draw)) / 2**32
        return self.pick(episode, draw, seed) if luck < self._chance(episode) else None

    def pick(self, episode: int, draw: Draw, seed: int = 0) -> Look | None:
        """As `choose`, for a sample that is to be imagined. None only if there is no look."""
        self._chance(episode)
        if not (recipes := self._by_recipe(episode)):
            return None
        rng = np.random.default_rng(seed_of("look", *_plain(seed, episode, draw)))
        # The recipes of a mix are equally likely, however many variants each has.
        variants = recipes[rng.integers(len(recipes))]
        variant, options = variants[rng.integers(len(variants))]
        entries = [one[rng.integers(len(one))] for one in options]
        if "stages" not in variant:
            return self.look(episode, variant, entries)
        absent = absent_by_chance([stage["chance"] for stage in variant["stages"]], rng)
        return self.look(episode, variant, entries, int(rng.integers(2**32)), absent)

    def _by_recipe(self, episode: int) -> list[list[tuple[Record, list[list[Record]]]]]:
        """Each recipe's usable variants, each with the options of its slots."""
        if episode not in self._grouped:
            variants = sorted(self._usable.get(episode, ()), key=itemgetter("recipe"))
            self._grouped[episode] = [
                [(variant, [*map(self.options, variant["slots"])]) for variant in own]
                for _, own in groupby(variants, itemgetter("recipe"))
            ]
        return self._grouped[episode]

    def of(self, episode: int) -> list[Look]:
        """One look for each of the episode's variants that are kept and not vetoed."""
        return [
            self.look(episode, variant, [self.options(slot)[0] for slot in variant["slots"]])
            for variant in self._usable.get(episode, ())
        ]

    def count(self, episode: int) -> int:
        """How many different looks the episode has."""
        sizes = (
            [len(self.options(slot)) for slot in one.variant["slots"]] for one in self.of(episode)
        )
        return sum(int(np.prod(one, dtype=object)) for one in sizes)

    def options(self, slot: Record) -> list[Record]:
        """The bank entries that may fill a variant's slot."""
        shelf = self._shelves.get(slot["shelf"], [])
        if barred := slot.get("barred"):
            shelf = [entry for entry in shelf if entry["prompt"].casefold() not in barred]
        if slot["pinned"]:
            return [entry for entry in shelf if entry["key"] == slot["entry"]]
        return [entry for entry in shelf if entry["prompt"] in slot["prompts"]]

    def look(
        self,
        episode: int,
        variant: Record,
        entries: Sequence[Record],
        seed: int = 0,
        absent: frozenset[int] = frozenset(),
    ) -> Look:
        record, made_with = self.records[episode], self.manifest["made_with"]
        return Look(self.folder, episode, record, variant, entries, made_with, seed, absent)

    def _is_usable(self, variant: Record) -> bool:
        if variant["rejected"] is not None or self.vetoes.keys() & variant["vetoed_by"]:
            return False
        return all(map(self.options, variant["slots"]))

    def _chance(self, episode: int) -> float:
        if episode not in self.records and episode not in self.held_out:
            known = ranges([*self.train, *self.held_out])
            raise SemaugError(f"{self.folder} has no episode {episode}. Choose from {known}.")
        return self._chances.get(episode, 0.0)

    def chances(self, lengths: Mapping[int, int]) -> dict[int, float]:
        """Each episode's chance of a look, when samples come from episodes of these lengths.

        Episodes with looks make up for those without. But each stays real in some samples, and no
        recording's looks fill more of the mix than they would in training (rule 4).
        """
        usable = [number for number in self._usable if number in lengths]
        if self.imagined == 1 or not usable:
            return dict.fromkeys(usable, 1.0)
        total, steps = sum(lengths.values()), Counter[int]()
        for number in usable:
            steps[self.records[number]["group"]] += lengths[number]
        groups = {record["group"] for number, record in self.records.items() if number in lengths}
        most = largest_share(self.imagined, len(groups))
        wanted, chances = self.imagined * total, {}
        # The longest first, so that the others make up for what the limit takes from those.
        left = steps.total()
        for group, size in steps.most_common():
            chances[group] = min(wanted / left, (1 + self.imagined) / 2, most * total / size)
            wanted, left = wanted - chances[group] * size, left - size
        return {number: chances[self.records[number]["group"]] for number in usable}


def read_record(folder: Path, number: int) -> Record:
    with files.readable(path := files.episode_file(folder, number)):
        return dict(read_json(path))


def _barring(record: Record, vetoes: Vetoes) -> Record:
    """A picture that was vetoed in a preview keeps its prompts out of that episode's slots."""
    pictures = record.get("stands_for", {})
    barred = sorted({prompt for key in pictures if key in vetoes for prompt in pictures[key]})
    for variant in record["variants"] if barred else ():
        for slot in variant.get("slots", ()):
            slot["barred"] = barred
    return record


def _plain(*draws: Draw) -> list[list[int]]:
    """NumPy's and PyTorch's integers as Python's, so that equal numbers make equal choices."""
    return [[one] if type(one) is int else np.ravel(one).tolist() for one in draws]
