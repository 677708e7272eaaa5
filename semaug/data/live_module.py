"""The DataModule that trains on a live dataset. It reads the source itself, and writes nothing."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semaug.data.dataset import BatchDataset
from semaug.data.jitter import Jitter
from semaug.data.module import EDITS, EPISODES, FRAMES, EpisodeDataModule
from semaug.data.sampler import BatchSampler, Sample, ShardRef
from semaug.data.split import Split
from semaug.episode import Episode, numbers_of
from semaug.formats.video_reader import keeping_open
from semaug.gripper import landmarks
from semaug.live import Look, Looks
from semaug.live.files import episode_file
from semaug.live.memo import NO_MEMO, Memo
from semaug.record import TrainingRecord
from semaug.store.codec import Codec
from semaug.store.keys import key_of
from semaug.variants.order import all_rejected
from semaug.variants.shares import Mix, Shares
from semaug.variants.vetoes import VETOED
from semaug.video import Pixels
from semaug.windows import Window

# A worker keeps this many bytes of a small dataset's frames, and as many of their masks and light.
KEPT_BYTES = 2**28

log = logging.getLogger(__name__)


class LiveDataModule(EpisodeDataModule):
    """Mixes a live dataset's real and imagined samples, with the split that it was built with.

    Args:
        looks: The live dataset, which also says the imagined share and the vetoes.
        options: Those of `EpisodeDataModule`, such as `batch_size`, `workers` and `seed`.
    """

    def __init__(self, looks: Looks, **options: Any) -> None:
        held_out = looks.manifest["held_out_share"]
        super().__init__(list(looks.episodes.values()), held_out=held_out, **options)
        self.looks, self.vetoes, self._uses_stored_mix = looks, looks.vetoes, False
        self.plan = BatchSampler(self.batch_size, looks.imagined, self.plan.seed)
        places = {number: place for place, number in enumerate(looks.episodes)}
        self._take(Split(*([places[n] for n in side] for side in (looks.train, looks.held_out))))

    def _take(self, split: Split) -> None:
        self.__dict__.pop("_imagined", None)
        super()._take(split)

    def serve(self, window: Window, cameras: Sequence[str]) -> None:
        self.dataset = LiveBatches(window, cameras, self.jitter, self.looks, self.codec)

    def imagined_share(self, number: int) -> float:
        return self._imagined[1].share

    @property
    def imagined_instructions(self) -> list[str]:
        return sorted({task for _, look in self._variants() for _, task in look.tasks})

    @property
    def imagined_tasks(self) -> list[tuple[Episode, str]]:
        return [(episode, look.tasks[-1][1]) for episode, look in self._variants()]

    def recorded(self, record: TrainingRecord) -> TrainingRecord:
        record, manifest = super().recorded(record), self.looks.manifest
        if not self.plan.imagined:
            return record
        prompts = set(record.prompts).union(*(look.prompts for _, look in self._variants()))
        prompts |= {entry["prompt"].casefold() for entry in self.looks.usable_entries}
        live = {"folder": str(self.looks.folder), "key": manifest["key"], "bank": manifest["bank"]}
        made_with = {**manifest["made_with"], "live": live}
        return replace(record, imagination=made_with, prompts=sorted(prompts))

    def contents(self) -> Iterator[tuple[str, str]]:
        manifest = self.looks.manifest
        yield EPISODES, key_of([episode.actions for episode in self.train])
        yield FRAMES, key_of([[one[2] for one in files.values()] for files in manifest["files"]])
        yield EDITS, key_of(manifest["key"], sorted(self.vetoes))
        yield from self.jitter.contents()

    def samples(self, number: int, rank: int = 0, world: int = 1) -> list[Sample]:
        pool, mix = self._imagined
        return self.plan.batch(number, self._real[: len(self.train)], pool, rank, world, mix)

    @cached_property
    def _real(self) -> list[ShardRef]:
        """There are no shards. An episode goes by the path of its record, which is its number."""
        episodes = [*self.train, *self.held_out]
        return [
            ShardRef(episode_file(self.looks.folder, number), len(episode))
            for number, episode in zip(numbers_of(episodes), episodes, strict=True)
        ]

    @cached_property
    def _imagined(self) -> tuple[list[ShardRef], Mix]:
        """The training episodes that have looks, and how a batch draws on them."""
        if not self.plan.imagined:
            return [], Mix(0.0)
        numbers = [number for number in numbers_of(self.train) if self.looks.of(number)]
        if not numbers:
            raise all_rejected([VETOED])
        records, shares = self.looks.records, Shares(self.train, self.plan.imagined)
        sources, lengths = ([records[n][key] for n in numbers] for key in ("group", "steps"))
        mix = shares.mix(sources, lengths, usable := len(set(sources)))
        if mix.share < shares.asked:
            log.warning(
                "%.0f%% of the samples are imagined, and not %.0f%%: %s.",
                *(100 * mix.share, 100 * shares.asked, shares.why(usable)),
            )
        paths = (episode_file(self.looks.folder, number) for number in numbers)
        return list(map(ShardRef, paths, lengths)), mix

    def _variants(self) -> list[tuple[Episode, Look]]:
        pairs = zip(self.train, numbers_of(self.train), strict=True) if self.plan.imagined else ()
        return [(episode, look) for episode, number in pairs for look in self.looks.of(number)]


class LiveBatches(BatchDataset):
    """Reads planned samples from the source, and gives each imagined one the look of its seed."""

    def __init__(
        self, window: Window, cameras: Sequence[str], jitter: Jitter, looks: Looks, codec: Codec
    ) -> None:
        super().__init__(window, cameras, jitter)
        self.looks, self.codec = looks, codec
        self._landmarks: dict[int, NDArray[np.intp]] = {}
        self._retold: dict[tuple[int, str], Episode] = {}
        self._picked: tuple[Sample, Look] | None = None
        sizes = [(one["steps"], one["sizes"]) for one in looks.records.values()]
        decoded = sum(3 * steps * prod(size[name]) for steps, size in sizes for name in cameras)
        # Of a larger dataset, too few samples would meet anything that was kept.
        room = KEPT_BYTES if decoded <= KEPT_BYTES else 0
        self._frames, self._layers = Memo(room), Memo(room)

    def episode(self, sample: Sample) -> Episode:
        """The source episode, under the tasks of the sample's look. `frames` draws that look."""
        episode = self.looks.episodes[number := int(sample.path.stem)]
        if not sample.imagined:
            return episode
        if (key := (number, (look := self._look(sample)).key)) not in self._retold:
            (_, first), *later = look.tasks
            self._retold[key] = replace(episode, instruction=first, later_tasks=tuple(later))
        return self._retold[key]

    def frames(self, sample: Sample, episode: Episode, camera: str, steps: list[int]) -> Pixels:
        """Enforces rule 3: both halves are decoded from the source, and pass through one codec."""
        video, name = episode.video(camera), (sample.path.stem, camera)
        look = self._look(sample) if sample.imagined else None
        read: list[Pixels] = []

        def decoded(place: int) -> Pixels:
            if not read:
                with keeping_open():
                    read.extend(video.read(steps))
            return read[place].copy()

        def finished(place: int) -> Pixels:
            frame = self._frames.get((name, steps[place]), decoded, place)
            if look:
                frame = look.apply(camera, steps[place], frame, self._layers)
            return self.codec.as_trained_on(frame, self.window.image_size)

        memo = NO_MEMO if look else self._frames
        return np.array([memo.get((name, n, "real"), finished, at) for at, n in enumerate(steps)])

    def _look(self, sample: Sample) -> Look:
        """Each of a sample's cameras asks for it again."""
        if (picked := self._picked) is None or picked[0] is not sample:
            assert sample.seed is not None
            look = self.looks.pick(int(sample.path.stem), sample.seed)
            assert look is not None
            picked = self._picked = sample, look
        return picked[1]

    def landmarks(self, sample: Sample) -> NDArray[np.intp]:
        if (number := int(sample.path.stem)) not in self._landmarks:
            self._landmarks[number] = landmarks(self.looks.episodes[number])
        return self._landmarks[number]
