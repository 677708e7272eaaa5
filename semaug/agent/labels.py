"""The agent's success detector: how it is taught, what it says, and how often that is wrong."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from lightning import seed_everything

from semaug.agent.buffers import intact, read_note, write_note
from semaug.agent.fitting import Trainers, fit
from semaug.agent.hindsight import Swapper, part
from semaug.data.jitter import Jitter
from semaug.data.module import EpisodeDataModule
from semaug.data.pool import Growth
from semaug.episode import Episode
from semaug.errors import SemaugError
from semaug.language.planner import subgoals
from semaug.models.base import Optimiser
from semaug.models.detector import Detector, load_detector
from semaug.models.success_detector import SuccessDetector
from semaug.models.towers import pretrained_towers
from semaug.sim.base import Simulator
from semaug.sim.expert import collect
from semaug.store.cache import Cache
from semaug.store.files import locked
from semaug.store.keys import key_of

# An example is thinned to four frames, of which all but the last are before its goal.
EARLY = 0.75
VERSION = 1

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Teaching:
    """
    Attributes:
        examples: Tasks of which there are captioned episodes. No policy learns from them.
        episodes: Of all of those together.
        imagined: How many are swapped into other goals.
        clip: The model to start from.
    """

    examples: Sequence[str]
    episodes: int
    imagined: int
    clip: str
    steps: int
    batch_size: int
    optimiser: Optimiser

    def __post_init__(self) -> None:
        if isinstance(self.examples, str) or not self.examples:
            raise SemaugError("detector.examples must be a list of the simulator's tasks.")
        if min(self.imagined, self.steps, self.episodes // 10) < 1:
            raise SemaugError(
                "detector.episodes must be 10 or more, and its imagined and steps 1 or more."
            )
        if self.batch_size < 2 or self.batch_size % 2:
            raise SemaugError("detector.batch_size must be even, since half of it is imagined.")

    def teach(
        self,
        goals: Sequence[str],
        env: Simulator,
        swapper: Swapper,
        cache: Cache,
        trainers: Trainers,
        simulator: Mapping[str, Any],
    ) -> Path:
        """A checkpoint that knows the goals. It lies in the cache, for all jobs of a sweep.

        Args:
            simulator: The settings of `env`, which it records for `semaug eval`.
        """
        imagination, goals = swapper.toward(goals), sorted(goals)
        scenery = env.reset(seed=0)[0]["frames"], env.max_steps, type(env).__name__
        trainer = trainers(max_steps=self.steps, val_check_interval=self.steps + 1)
        steps = trainer.precision, trainer.gradient_clip_val, trainer.accumulate_grad_batches
        edits = imagination.description, swapper.swaps, list(swapper.protect)
        key = key_of(VERSION, asdict(self), goals, edits, scenery, steps)
        with locked(path := cache.detector(key)):
            if path.exists():
                return intact(path)
            log.info("Teaching the detector %d goals.", len(goals))
            # Whatever can fail fast comes before whatever takes long.
            try:
                pretrained_towers(self.clip)
            except SemaugError as error:
                raise SemaugError(str(error).replace("model.clip", "detector.clip")) from error
            shown = collect(env, self.episodes, tasks=self.examples, whole=True)
            examples = [_thinned(episode) for episode in shown]
            data = EpisodeDataModule(
                examples,
                imagination if any(map(imagination.edits, examples)) else None,
                cache.folder,
                self.batch_size,
                pool=Growth(self.imagined, 0),
                jitter=Jitter(),
                workers=0,
                seed=swapper.seed,
            )
            seed_everything(swapper.seed, verbose=False)
            model = SuccessDetector.for_episodes(
                data.train,
                self.clip,
                self.optimiser,
                EARLY,
                imagined_instructions=data.imagined_instructions,
                subgoals={one: subgoals(one)[:-1] for one in (*goals, *self.examples)},
            )
            model.origin |= {"env": dict(simulator), "tasks": dict(zip(goals, goals, strict=True))}
            fit(trainer, model, data, swapper.seed, path)
        return path


class Labeller:
    """Asks the detector once about each episode, and keeps its answers in `folder`."""

    def __init__(self, checkpoint: Path, goals: Sequence[str], folder: Path) -> None:
        self.checkpoint, self.goals, self.folder = checkpoint, goals, folder

    def known(self, name: str) -> dict[str, int] | None:
        return read_note(self.folder / f"{name}.json", lambda note: dict(note["achieved"]))

    def achieved(self, episode: Episode) -> dict[str, int]:
        """The step that first shows each goal, the surest goal first."""
        if (found := self.known(episode.name)) is None:
            scores = self._detector.score_episode(episode, self.goals)
            steps = (scores > self._detector.threshold).argmax(0)
            # Goals that look alike pass together, so a step keeps only its surest.
            surest: dict[int, str] = {}
            for number in (-scores.max(0)).argsort():
                surest.setdefault(int(steps[number]), self.goals[number])
            # What holds from the start was not achieved.
            found = {goal: step for step, goal in surest.items() if step}
            write_note(self.folder / f"{episode.name}.json", {"achieved": found})
        return found

    @cached_property
    def _detector(self) -> Detector:
        return load_detector(intact(self.checkpoint))


def audit(pairs: Iterable[tuple[Mapping[str, int], Mapping[str, int]]]) -> dict[str, float]:
    """From each episode's labels and its truth, which must be about the same goals."""
    given = wrong = mistimed = true = missed = 0
    for labels, truth in pairs:
        given, true = given + len(labels), true + len(truth)
        wrong += len(labels.keys() - truth.keys())
        missed += len(truth.keys() - labels.keys())
        mistimed += sum(truth.get(goal, step) != step for goal, step in labels.items())
    shares = {"wrong": (wrong, given), "mistimed": (mistimed, given), "missed": (missed, true)}
    return {"count": given, **{name: n / whole for name, (n, whole) in shares.items() if whole}}


def _thinned(episode: Episode) -> Episode:
    """Edits cost by the frame, and a detector learns most from those just before the goal."""
    last = len(episode) - 1
    return part(episode, sorted({0, last // 2, last - 1, last}), episode.instruction)
