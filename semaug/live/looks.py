"""Reads a live dataset: chooses a look for a sample, and draws it. No model is involved."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from semaug.compositing.light import Light
from semaug.compositing.matte import outlined
from semaug.compositing.moved_camera import MovedCamera
from semaug.episode import Edit, Episode, numbers_of
from semaug.errors import SemaugError, ranges
from semaug.formats import open_dataset
from semaug.formats.base import Format
from semaug.imagine.composed import absent_by_chance
from semaug.imagine.rewording import reworded
from semaug.live import files
from semaug.live.edges import edge_of, lay, outline_of
from semaug.live.layers import Ground, read_patch
from semaug.live.memo import NO_MEMO, Memo
from semaug.live.source import checked_sources
from semaug.live.things import Things
from semaug.store.files import read_json
from semaug.store.keys import seed_of
from semaug.utils.validation import Share, check_value
from semaug.variants.shares import largest_share
from semaug.variants.vetoes import Vetoes, read_vetoes
from semaug.video import Frames, Mask, Pixels, Video

# A part of one of the JSON files that docs/live.md describes.
Record = Mapping[str, Any]
# Any whole number, or several, such as an epoch and a sample's index.
Draw = int | Sequence[int]
# The types of layer that store no pixels, since a look's seed chooses them anew.
ANEW: dict[str, type[Light | MovedCamera]] = {"light": Light, "viewpoint": MovedCamera}


@dataclass(frozen=True, eq=False)
class Look:
    """One way to show one episode, which holds for all of its cameras and steps.

    Attributes:
        number, episode: The episode's number, and its record.
        variant: The stored variant, which names the masks, the patches and the tasks.
        entries: The bank entry that fills each of the variant's slots.
        seed: Chooses its light and its viewpoint. 0 gives those that the gate judged.
        absent: The numbers of the variant's stages that it leaves out.
    """

    folder: Path
    number: int
    episode: Record = field(repr=False)
    variant: Record = field(repr=False)
    entries: Sequence[Record] = field(repr=False)
    made_with: Record = field(repr=False)
    seed: int = 0
    absent: frozenset[int] = frozenset()

    @property
    def key(self) -> str:
        """Names its variant. Looks with the same key have the same masks, patches and tasks."""
        return str(self.variant["key"])

    @property
    def prompt(self) -> str:
        """All that is painted, in words."""
        prompts = [stage["prompt"] for stage in self._stages] or self.variant["prompts"]
        prompts = [*(entry["prompt"] for entry in self._shown_entries), *filter(None, prompts)]
        return ", ".join(prompts) or self.task(0)

    @property
    def edit(self) -> Edit:
        """Its variant's edit, for `reworded`. `prompt` says what the bank adds to this look."""
        return _edit(self.variant["edit"])

    @property
    def provenance(self) -> dict[str, Any]:
        """Its source, edit, models and seeds (rule 8)."""
        names = ("key", "prompt", "seed")
        told = {**self.variant["provenance"], "edit": self.variant["edit"], **self.made_with}
        told["bank"] = [{name: one[name] for name in names} for one in self._shown_entries]
        if stages := self._stages:
            told["look"] = {"seed": self.seed, "stages": [stage["name"] for stage in stages]}
        layers = (layer for camera in self.variant["cameras"] for layer in self._layers(camera))
        if not any(layer["type"] in ANEW or layer.get("kind") == "frame" for layer in layers):
            told.pop("whole_frame", None)
        return told

    @property
    def prompts(self) -> set[str]:
        """What its patches show, in lower case."""
        return {
            prompt for part in self.variant["prompts"] for prompt in part.casefold().split(", ")
        }

    @property
    def tasks(self) -> Sequence[tuple[int, str]]:
        """Each step at which a task starts, from step 0 on, with that task."""
        return [(start, task) for start, task in self.variant["tasks"]]

    def task(self, step: int) -> str:
        """The instruction of this step."""
        return next(task for start, task in reversed(self.tasks) if start <= step)

    def apply(self, camera: str, step: int, frame: Pixels, memo: Memo = NO_MEMO) -> Pixels:
        """The recorded frame (H, W, 3) of this step, under this look. `frame` isn't changed.

        Args:
            memo: Keeps what all looks of this dataset's frame have in common.
        """
        shape = self._shape(camera, step)
        if frame.dtype != np.uint8 or frame.shape != (*shape[1:], 3):
            raise SemaugError(
                f"A look takes camera {camera!r} as it was recorded, RGB uint8 "
                f"{(*shape[1:], 3)}, and not {frame.dtype} {frame.shape}. Resize it afterwards."
            )
        recorded, drawn = np.ascontiguousarray(frame), frame.copy()
        for place, layer in enumerate(self._layers(camera)):
            if layer["type"] in ANEW:
                drawn = self._anew(layer).draw(step, drawn)
            elif layer["type"] == "patches":
                self._draw_patch(layer, step, drawn)
            elif layer["type"] == "things":
                self._things(layer, shape).draw(step, drawn, memo)
            else:
                ground = Ground.read(self.folder, layer["ground"], shape)
                key = self.number, camera, step, layer["kind"], layer["ground"]["masks"]
                shown = memo.get(key, ground.light, step, recorded, layer["kind"] == "surface")
                if shown is None:
                    continue
                edge = None
                if layer["soft"]:
                    outline = memo.get((key, "outline"), outline_of, shown[0])
                    # Only the first layer meets the same pixels in every look.
                    edge = (NO_MEMO if place else memo).get((key, "edge"), edge_of, drawn, outline)
                picture = self._path(self.entries[layer["slots"][0]]["pictures"][camera])
                new = ground.surface(step, *shown, files.picture_reader(frame.size)(picture))
                lay(drawn, new, shown[0], edge)
        return drawn

    def _draw_patch(self, layer: Record, step: int, frame: Pixels) -> None:
        if not (patch := read_patch(self._path(layer["file"]), step)):
            return
        window, pixels, mask = patch
        if layer["soft"] and layer.get("kind") == "object":
            part = outlined(frame[window], pixels, mask)
        else:
            part = frame[window].copy()
            lay(part, pixels, mask, edge_of(part, outline_of(mask)) if layer["soft"] else None)
        frame[window] = part

    def painted(self, camera: str, step: int) -> Mask:
        """The pixels (H, W) that `apply` may change, but for a soft edge."""
        return self._covered(camera, step, self._layers(camera))

    def reshaped(self, camera: str, step: int) -> Mask | None:
        """Where (H, W) the scene has another shape, so that recorded depth is false, or None."""
        layers = [one for one in self._layers(camera) if one["reshapes"]]
        return self._covered(camera, step, layers) if layers else None

    def shown(self, episode: Episode) -> Episode:
        """The episode's frames and tasks under this look. Frames are drawn as they are read."""
        videos = {name: _Drawn(self, name, episode.video(name)) for name in episode.frames}
        (_, first), *later = self.tasks
        return replace(
            episode,
            frames=Frames(videos),
            instruction=first,
            later_tasks=tuple(later),
            masks=None,
            marks=None,
            origin=None,
            name=f"{episode.name} as {self.prompt!r}",
            provenance=self.provenance,
        )

    def on(self, episode: Episode) -> Episode:
        """As `shown`, but slower, and with the other columns too, whose texts are reworded."""
        return replace(self.shown(episode), origin=reworded(episode, self.edit).origin)

    @property
    def _stages(self) -> list[Record]:
        return [one for n, one in enumerate(self.variant.get("stages", ())) if n not in self.absent]

    @property
    def _shown_entries(self) -> Sequence[Record]:
        if not self.absent:
            return self.entries
        filled = zip(self.variant["slots"], self.entries, strict=True)
        return [entry for slot, entry in filled if slot["stage"] not in self.absent]

    def _layers(self, camera: str) -> list[Record]:
        layers = self.variant["cameras"].get(camera, ())
        return [layer for layer in layers if layer.get("stage") not in self.absent]

    def _anew(self, layer: Record) -> Light | MovedCamera:
        settings = layer["settings"]
        return ANEW[layer["type"]](**{**settings, "seed": settings["seed"] ^ self.seed})

    def _covered(self, camera: str, step: int, layers: Sequence[Record]) -> Mask:
        shape = self._shape(camera, step)
        covered = np.zeros(shape[1:], bool)
        for layer in layers:
            if layer["type"] in ANEW:
                covered[:] = True
            elif layer["type"] == "things":
                covered |= self._things(layer, shape).covered(step)
            elif layer["type"] == "surface":
                covered |= Ground.read(self.folder, layer["ground"], shape).masks[step]
            elif patch := read_patch(self._path(layer["file"]), step):
                covered[patch[0]] |= patch[2]
        return covered

    def _things(self, layer: Record, shape: Sequence[int]) -> Things:
        return Things(self.folder, layer, [self.entries[n] for n in layer["slots"]], shape)

    def _shape(self, camera: str, step: int) -> tuple[int, ...]:
        """The camera's (T, H, W)."""
        name, steps, sizes = (self.episode[key] for key in ("name", "steps", "sizes"))
        if camera not in sizes or not 0 <= step < steps:
            raise SemaugError(
                f"{name} has no step {step} of camera {camera!r}. It has {steps} steps of "
                f"{list(sizes)}."
            )
        return (steps, *sizes[camera])

    def _path(self, name: str) -> Path:
        return files.inside(self.folder, name)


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


@dataclass(frozen=True)
class _Drawn:
    """One camera's video under a look."""

    look: Look
    camera: str
    source: Video

    @property
    def shape(self) -> tuple[int, ...]:
        return self.source.shape

    def read(self, steps: Sequence[int]) -> Pixels:
        frames = zip(steps, self.source.read(steps), strict=True)
        return np.stack([self.look.apply(self.camera, step, frame) for step, frame in frames])

    def fingerprint(self) -> str:
        look = self.look
        drawn = [f"{look.seed} {sorted(look.absent)}"] * ("stages" in look.variant)
        return " ".join([look.key, self.camera, *(one["key"] for one in look.entries), *drawn])


def _plain(*draws: Draw) -> list[list[int]]:
    """NumPy's and PyTorch's integers as Python's, so that equal numbers make equal choices."""
    return [[one] if type(one) is int else np.ravel(one).tolist() for one in draws]


def _edit(record: Record) -> Edit:
    parts = tuple(map(_edit, record["parts"]))
    return Edit(**{**record, "protect": tuple(record["protect"]), "parts": parts})
