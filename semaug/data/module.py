"""The DataModule that mixes real and imagined episodes."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import cached_property, partial
from typing import Any

from pydantic import NonNegativeInt
from torch.utils.data import DataLoader

from semaug.data.dataset import BatchDataset
from semaug.data.jitter import Jitter
from semaug.data.pool import Pool, PoolSchedule
from semaug.data.resume import PREFETCH, BatchNumbers, BatchPlans, ResumableData, changed
from semaug.data.sampler import BatchSampler, Sample, ShardRef
from semaug.data.split import Split, SplitHistory, by_place, divide, without_leaks
from semaug.episode import Episode
from semaug.errors import SemaugError
from semaug.imagine.imagination import Imagination
from semaug.imagine.rewording import reworded
from semaug.record import TrainingRecord
from semaug.spec import Spec
from semaug.store.cache import Cache
from semaug.store.codec import Codec
from semaug.store.keys import key_of
from semaug.store.recordings import recording_of
from semaug.store.shards import Shard
from semaug.utils import distributed
from semaug.utils.progress import progress
from semaug.utils.validation import check_value
from semaug.variants.store import Variant, VariantStore, store_all
from semaug.variants.vetoes import read_vetoes
from semaug.video import spread
from semaug.windows import Window

# The parts of the data that a resumed run compares, as its messages name them.
EPISODES = "dataset's episodes"
FRAMES = "episodes' frames, masks or labels"
EDITS = "edits or their models"
# The version of the DataModule's state. Versions 1 and 2 didn't store it, and 1 has no split.
STATE_FORMAT = 3

log = logging.getLogger(__name__)


class EpisodeDataModule(ResumableData):
    """Splits the episodes, and mixes real and imagined ones in one long epoch of `max_steps`.

    It holds no reference to a model. The callback `semaug.models.base.Handover` tells it which
    frames the model wants, and passes the record of the training data back.

    Args:
        imagination: None trains on real episodes alone.
        batch_size: The samples in one rank's batch.
        imagined: The share of every batch that is imagined.
        held_out: The share of the episodes that validation gets.
        validation_samples: The most that one validation reads.
        workers: Loader processes. None leaves two cores to training and uses up to eight others.
        vetoes: A file that a preview page saved, of variants to count as rejected.
    """

    def __init__(
        self,
        episodes: Sequence[Episode],
        imagination: Imagination | None = None,
        cache_dir: str | os.PathLike[str] = "~/.cache/semaug",
        batch_size: int = 32,
        imagined: float = 0.5,
        held_out: float = 0.1,
        validation_samples: int = 2048,
        pool: PoolSchedule | None = None,
        jitter: Jitter | None = None,
        codec: Codec | None = None,
        workers: int | None = None,
        seed: int = 0,
        vetoes: str | os.PathLike[str] | None = None,
    ) -> None:
        workers = min(8, max(0, distributed.cores() - 2)) if workers is None else workers
        super().__init__(batch_size, workers)
        check_value("data.validation_samples", validation_samples, NonNegativeInt)
        self.plan = BatchSampler(batch_size, imagined if imagination else 0.0, seed)
        self.vetoes = read_vetoes(vetoes)
        episodes = list(progress(episodes, "Reading"))
        self.spec = Spec.common(episodes)
        self._episodes, self._held_share = episodes, held_out
        self._earlier, self._split, self._resumed = SplitHistory(), Split([], []), False
        self._take(divide(episodes, held_out, self._earlier))
        self.imagination = imagination if imagined else None
        self.cache, self.codec = Cache(cache_dir), codec or Codec()
        self.growth, self.jitter = pool or PoolSchedule(), jitter or Jitter()
        self.validation_samples = validation_samples
        # Without a recipe, a dataset that holds variants is drawn from as it is.
        self._uses_stored_mix = imagination is None and imagined > 0
        if not imagined and all(one.provenance is not None for one in self.train):
            raise SemaugError("Every training episode is imagined, so data.imagined can't be 0.")

    @cached_property
    def pool(self) -> Pool | None:
        if self.imagination is None:
            return None
        store = VariantStore(self.imagination, self.cache, self.codec, self.vetoes)
        return Pool(store, self.train, self.plan.imagined)

    def imagined_share(self, number: int) -> float:
        """The imagined share that this batch is drawn with."""
        if self._uses_stored_mix:
            steps = sum(len(one) for one in self.train if one.provenance is not None)
            return steps / sum(map(len, self.train))
        if self.pool is None:
            return self.plan.imagined
        return self.pool.mix(self.growth.size(number)).share

    def serve(self, window: Window, cameras: Sequence[str]) -> None:
        """Sets the steps and the cameras that make up a sample."""
        self.dataset = BatchDataset(window, cameras, self.jitter)

    def follow(self, record: TrainingRecord) -> TrainingRecord:
        """Keeps each recording on the side of the split that a model's earlier runs gave it.

        Returns the record with any keys of format 1 converted to recordings.
        """
        earlier = SplitHistory.of(record, self._episodes)
        if earlier.trained_on and earlier != self._earlier:
            self._earlier = earlier
            if self._resumed:
                self._take(without_leaks(self._episodes, self._split, earlier))
            else:
                self._take(divide(self._episodes, self._held_share, earlier))
        return replace(record, trained_on=earlier.trained_on, held_out=earlier.held_out)

    def settings(self) -> dict[str, Any]:
        return {
            "seed": self.plan.seed,
            "imagined": self.plan.imagined,
            "pool": asdict(self.growth),
            "jitter": asdict(self.jitter),
            "vetoes": sorted(self.vetoes),
        }

    def state_dict(self) -> dict[str, Any]:
        split = {"episodes": len(self._episodes), **self._split._asdict()}
        return super().state_dict() | self._versions() | {"split": split}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """A resumed run keeps the split that it began with."""
        if (saved := state_dict.get("split")) is None:
            began = by_place(self._episodes, self._held_share)
        elif saved["episodes"] == len(self._episodes):
            began = Split(saved["train"], saved["held_out"])
        else:
            raise changed(EPISODES)
        self._take(without_leaks(self._episodes, began, self._earlier))
        is_current = all(state_dict.get(key) == one for key, one in self._versions().items())
        super().load_state_dict(state_dict if is_current else self._with_current_keys(state_dict))
        self._resumed = True

    def _versions(self) -> dict[str, Any]:
        """The versions that an upgrade of semaug may raise, and that a user can't restore."""
        made_with = self.imagination.description if self.imagination else {}
        masks = (made_with.get("masks") or {}).get("version")
        return {"format": STATE_FORMAT, "gate": made_with.get("gate"), "masks": masks}

    def _with_current_keys(self, state: dict[str, Any]) -> dict[str, Any]:
        """Lets an earlier version's run resume, although its edits have other keys by now."""
        keys, now = state["keys"], dict(self.contents())
        others = [what for what in now if now[what] != keys.get(what)]
        # Version 1 also read some datasets' frames differently.
        if EPISODES in others or (FRAMES in others and "split" in state):
            return state
        if others and not self._resumed:
            log.warning(
                "An earlier version of semaug began this run. It goes on with the same recordings, "
                "but the %s differ now.",
                " and the ".join(others),
            )
        return state | {"keys": now}

    def _take(self, split: Split) -> None:
        if split.train != self._split.train:
            self.teardown("fit")
            self.__dict__.pop("pool", None)
        if split != self._split:
            self.__dict__.pop("_real", None)
        self._split = split
        self.train, self.held_out = ([self._episodes[place] for place in side] for side in split)

    @property
    def variants(self) -> Sequence[Variant]:
        """All that training may draw on, whether or not they have been made yet."""
        return self.pool.order if self.pool else []

    @property
    def imagined_instructions(self) -> list[str]:
        return sorted({task for variant in self.variants for task in _tasks_in_turn(variant)})

    @property
    def imagined_tasks(self) -> list[tuple[Episode, str]]:
        """Each variant's source, and the task that the variant ends with."""
        return [(variant.source, _tasks_in_turn(variant)[-1]) for variant in self.variants]

    def recorded(self, record: TrainingRecord) -> TrainingRecord:
        """A model's record, with this run's data added."""
        return replace(
            record,
            codec=self.codec,
            jitter=self.jitter.changes(),
            imagination=self.pool.store.imagination.description if self.pool else None,
            vetoes=sorted(self.vetoes),
            prompts=sorted(set(record.prompts).union(*(one.edit.prompts for one in self.variants))),
            trained_on=sorted({*record.trained_on, *map(recording_of, self.train)}),
            held_out=sorted({*record.held_out, *map(recording_of, self.held_out)}),
        )

    def contents(self) -> Iterator[tuple[str, str]]:
        yield EPISODES, key_of([episode.actions for episode in self.train])
        shards = self._real[: len(self.train)]
        yield FRAMES, key_of([shard.path.stem for shard in shards])
        yield EDITS, key_of([variant.key for variant in self.variants])
        yield from self.jitter.contents()

    def start(self, batches: int, done: int = 0) -> None:
        """Starts making the variants for a run of this length, and waits for the first ones."""
        if self.pool is not None:
            self.pool.start(self.growth.size(batches - 1))
            self.pool.first(self._needed(done, batches), shown=True)

    def ready(self, seconds: float) -> bool:
        assert self.trainer is not None
        numbers = BatchNumbers(self.trainer)
        last = numbers.done + self.trainer.accumulate_grad_batches - 1
        needed = self._needed(last, len(numbers))
        return self.pool is None or self.pool.wait(needed, seconds=seconds)

    def teardown(self, stage: str) -> None:
        if self.__dict__.get("pool") is not None:
            self.__dict__["pool"].stop()

    def on_exception(self, exception: BaseException) -> None:
        super().on_exception(exception)
        if self.pool is not None:
            # A job that was told to stop can't wait for the current variant to finish.
            self.pool.stop(wait=not isinstance(exception, SystemExit))

    def on_before_batch_transfer(self, batch: Any, dataloader_idx: int) -> Any:
        # If one rank waited for an edit, the others would time out in the gradients' all-reduce.
        if self.pool is not None and self.trainer is not None and self.trainer.training:
            distributed.barrier()
        return batch

    def samples(self, number: int, rank: int = 0, world: int = 1) -> list[Sample]:
        """A training batch's samples. It waits for any variant that isn't made yet."""
        shards, size = self._real[: len(self.train)], self.growth.size(number)
        real = [one for one in shards if self._uses_stored_mix or not one.imagined]
        if self.pool is None:
            return self.plan.batch(number, real, [], rank, world)
        pool = [one for one in shards if one.imagined] + self.pool.shards(size)
        return self.plan.batch(number, real, pool, rank, world, self.pool.mix(size))

    def train_dataloader(self) -> DataLoader[dict[str, Any]]:
        assert self.trainer is not None
        numbers = BatchNumbers(self.trainer)
        if len(set(distributed.all_gather(tuple(self.contents())))) > 1:
            raise SemaugError(
                "The ranks read different episodes or models. Give every node the same files."
            )
        self.start(len(numbers), numbers.done)
        distributed.barrier()
        plan = partial(self.samples, rank=self.trainer.global_rank, world=self.trainer.world_size)
        return self._loader(self.dataset, BatchPlans(numbers, plan))

    def val_dataloader(self) -> DataLoader[dict[str, Any]] | list[Any]:
        samples = [
            Sample(shard.path, step, imagined=False, seed=None)
            for shard in self._real[len(self.train) :]
            for step in self.dataset.window.validation_steps(shard.length)
        ]
        samples = [samples[place] for place in spread(len(samples), self.validation_samples)]
        rank, world = distributed.rank_and_world()
        # Every rank needs a batch. With too few samples, each rank scores all of them.
        samples = samples[rank::world] if len(samples) >= world else samples
        starts = range(0, len(samples), self.batch_size)
        plans = BatchPlans(starts, lambda start: samples[start : start + self.batch_size])
        return self._loader(self.dataset, plans) if samples else []

    @cached_property
    def _real(self) -> list[ShardRef]:
        """The shards of the training episodes, then of the held-out ones."""
        episodes = [*self.train, *self.held_out]
        paths = store_all(episodes, self.cache, self.codec)
        return [
            ShardRef(path, len(one), one.provenance is not None)
            for path, one in zip(paths, episodes, strict=True)
        ]

    def _needed(self, number: int, batches: int) -> int:
        """The pool's size by the time that this batch is handed over, as the loader reads ahead."""
        return self.growth.size(min(number + PREFETCH * self.workers, batches - 1))


class ShardDataModule(EpisodeDataModule):
    """Trains on shards that are already written, such as the agent's, and holds none out.

    Args:
        share: The imagined share of each batch, if there is both. None draws every step alike.
    """

    def __init__(
        self, real: list[ShardRef], imagined: list[ShardRef], share: float | None, **options: Any
    ) -> None:
        episodes = [Shard(one.path).episode() for one in real + imagined]
        super().__init__(episodes, held_out=0, **options)
        if share is None or not (real and imagined):
            steps = [sum(one.length for one in kind) for kind in (real, imagined)]
            share = round(self.batch_size * steps[1] / sum(steps)) / self.batch_size
        self.plan = replace(self.plan, imagined=share)
        self._real, self._halves = real + imagined, (real, imagined)

    def imagined_share(self, number: int) -> float:
        return self.plan.imagined

    def recorded(self, record: TrainingRecord) -> TrainingRecord:
        return replace(super().recorded(record), imagination=record.imagination)

    def samples(self, number: int, rank: int = 0, world: int = 1) -> list[Sample]:
        return self.plan.batch(number, *self._halves, rank, world)


def _tasks_in_turn(variant: Variant) -> list[str]:
    source, edit = variant.source, variant.edit
    later = reworded(source, edit).later_tasks if source.later_tasks else ()
    return [edit.instruction, *(task for _, task in later)]
