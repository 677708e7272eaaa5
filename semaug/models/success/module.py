"""A contrastive model, fine-tuned to say whether a frame shows an instruction carried out."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
import torch.nn.functional as F
from einops import rearrange, reduce
from torch import Tensor, nn
from torchmetrics import CatMetric

from semaug.episode import Episode
from semaug.errors import SemaugError, listing
from semaug.language.rewrite import reversed_relation
from semaug.language.wordings import is_same, surely_differs
from semaug.models.base import EpisodeModel, Optimiser
from semaug.models.success.encoders import encoders_of, pretrained_encoders
from semaug.models.success.metrics import UNKNOWN, DetectionScores, Pair
from semaug.spec import Spec
from semaug.utils.validation import ShareBelowOne, check_value
from semaug.windows import Ends

# A pretrained model's cosines lie close together. This spreads them out into logits.
SHARPNESS = 30.0
# An episode is compared with this many of the commonest instructions.
OTHER_INSTRUCTIONS = 64

log = logging.getLogger(__name__)


class SuccessDetector(EpisodeModel):
    """Scores how well a frame shows an instruction carried out.

    An episode's last frames are positives for its own instruction, unless it is marked failed. Its
    early frames are negatives, and so are its frames under a task that is surely different. Each
    pair has its own binary loss, since CLIP's loss breaks when a batch repeats a caption.

    Attributes:
        threshold: The score above which a goal counts as reached. Every validation sets it.
    """

    kind = "success_detector"
    threshold: Tensor
    window: Ends

    def __init__(self, settings: Mapping[str, Any], optimiser: Optimiser | None = None) -> None:
        super().__init__(settings, optimiser)
        self.towers = encoders_of(settings["towers"])
        self.window = Ends(self.towers.image_size, settings["early"], settings["late"])
        self.offset = nn.Parameter(torch.tensor(self.towers.usual_cosine))
        self.register_buffer("threshold", torch.tensor(self.towers.usual_cosine))
        self.val_scores, self.val_pairs = CatMetric(), CatMetric()

    @classmethod
    def for_episodes(
        cls,
        episodes: Sequence[Episode],
        clip: str = "openai/clip-vit-base-patch32",
        optimiser: Optimiser | None = None,
        early: float = 0.4,
        late: float = 0.05,
        imagined_instructions: Sequence[str] = (),
        subgoals: Mapping[str, Sequence[str]] | None = None,
        strictness: float = 0.5,
        image_size: int | None = None,
        trained_layers: int | None = None,
    ) -> "SuccessDetector":
        """A new detector for the cameras and tasks of these training episodes.

        Args:
            clip: The model to start from: a CLIP's or a SigLIP's id or folder, or
                "resnet18+minilm".
            early, late: The shares of an episode that are surely before its goal, and at it.
            imagined_instructions: Those that training will add to the episodes' own.
            subgoals: For a task, those that are reached on the way. Its early frames are no
                negatives for them.
            strictness: Where the threshold lies among those that are best on validation, from
                the lowest at 0 to the highest at 1.
            image_size: The side at which a CLIP or a SigLIP sees frames. None is its own.
            trained_layers: How many of its image encoder's last layers are trained, beside both
                heads. None trains the whole model.
        """
        check_value("model.strictness", strictness, ShareBelowOne)
        if not (early > 0 and late > 0 and early + late <= 1):
            raise SemaugError("model.early and model.late are shares above 0, of 1 at most in all.")
        if not all(episode.instruction for episode in episodes):
            raise SemaugError(
                "The detector needs an instruction for each episode: data.instruction."
            )
        towers, weights = pretrained_encoders(clip, image_size, trained_layers)
        texts = Counter([*(one.last_task for one in episodes), *imagined_instructions])
        settings = {
            "towers": towers,
            "early": early,
            "late": late,
            "strictness": strictness,
            "spec": replace(Spec.of(episodes[0]), state_names=()).to_dict(),
            "instructions": [text for text, _ in texts.most_common(OTHER_INSTRUCTIONS)],
            "subgoals": {task: list(steps) for task, steps in (subgoals or {}).items()},
            "labelled": any(episode.success for episode in episodes),
        }
        model = cls(settings, optimiser)
        model.towers.load_state_dict(weights)
        return model

    def forward(self, frames: Tensor, texts: Sequence[str]) -> Tensor:
        """Cosines (B, T, texts) for frames (B, T, K, H, W, 3), as the mean over the cameras."""
        seen, read = self.towers(rearrange(frames, "b t k h w c -> (b t k) h w c"), texts)
        batch, length = frames.shape[:2]
        return reduce((seen @ read.T).float(), "(b t k) n -> b t n", "mean", b=batch, t=length)

    @property
    def taught(self) -> list[str] | None:
        """The tasks that it saw goal frames of, or None if a format 1 checkpoint can't tell."""
        if self.record.real_goals is not None:
            return [*self.record.real_goals, *self.record.imagined_goals]
        listed = self.settings["instructions"]
        return None if len(listed) == OTHER_INSTRUCTIONS or self.record.earlier else listed

    def before_training(
        self,
        train: Sequence[Episode],
        held_out: Sequence[Episode],
        imagined_tasks: Sequence[tuple[Episode, str]],
    ) -> None:
        """Records which goals it will see, and how to label the ends of failed episodes."""
        record, episodes = self.record, [*train, *held_out]
        real, imagined = {*(record.real_goals or ())}, {*record.imagined_goals}
        if record.earlier and record.real_goals is None:
            real = {*self.settings["instructions"]}
        ends = dict(zip(episodes, endings(episodes), strict=True))
        _warn_of_unmarked(ends)
        real |= {one.last_task for one in train if ends[one] == Pair.GOAL}
        imagined |= {task for source, task in imagined_tasks if ends[source] == Pair.GOAL}
        # A batch doesn't say which dataset a sample is from, so a task's failures share one ending.
        failed: dict[str, int] = {}
        for episode, task in [*((one, one.last_task) for one in episodes), *imagined_tasks]:
            if episode.success is False and failed.setdefault(task, ends[episode]) != ends[episode]:
                failed[task] = UNKNOWN
        self.settings["labelled"] = any(one.success for one in episodes)
        self.record = replace(
            record,
            real_goals=sorted(real),
            imagined_goals=sorted(imagined - real),
            failed_endings=failed,
        )

    def on_train_start(self) -> None:
        """At a learning rate of 0, no step is taken, and only the threshold is chosen."""
        if not self.optimiser.lr:
            self.trainer.should_stop = True
        # A model that goes on from another is zero-shot only if that one was.
        is_untrained = self.settings.pop("zero_shot", not self.record.earlier)
        if is_untrained and not self.optimiser.lr:
            self.settings["zero_shot"] = True

    def training_step(self, batch: dict[str, Any], batch_idx: int) -> Tensor:
        texts = with_reversed(batch["instruction"])
        pairs = self._pairs_of(batch, texts).ravel()
        logits = SHARPNESS * (self(batch["frames"], texts).ravel() - self.offset)
        logits, pairs = logits[pairs != UNKNOWN], pairs[pairs != UNKNOWN]
        goals = (pairs == Pair.GOAL).float()
        weights = DetectionScores(logits, pairs).weights.float().to(goals.device)
        loss = F.binary_cross_entropy_with_logits(logits, goals, weights, reduction="sum")
        self.log("train/loss", loss, prog_bar=True)
        return loss

    def validation_step(self, batch: dict[str, Any], batch_idx: int) -> None:
        texts = list(dict.fromkeys([*self.validation_texts, *batch["instruction"]]))
        pairs = self._pairs_of(batch, texts)
        counted = self.validated(batch["instruction"], texts)[:, None] & (pairs != UNKNOWN)
        self.val_scores.update(self(batch["frames"], texts)[counted])
        self.val_pairs.update(pairs[counted])

    def on_validation_epoch_end(self) -> None:
        measures = self._calibrate()
        for name, value in measures.items():
            self.log(f"val/{name}", value, prog_bar=name == "accuracy")

    def after_training(self, validation: Callable[[], Iterable[Any]]) -> None:
        """Fits the threshold to the final weights, which may not have been validated."""
        self.threshold.copy_(self.offset.detach())
        if not (batches := validation()):
            return
        self.eval()
        with torch.no_grad():
            for number, batch in enumerate(batches):
                self.validation_step(self.trainer.strategy.batch_to_device(batch), number)
        self._calibrate()
        self.train()

    @property
    def validation_texts(self) -> list[str]:
        """The texts under which validation judges every episode."""
        return with_reversed(self.settings["instructions"])

    def validated(self, instructions: Sequence[str], texts: Sequence[str]) -> Tensor:
        """(B, texts): marks those texts and each sample's own, so no score depends on the batch."""
        others = set(self.validation_texts)
        counted = [[text == one or text in others for text in texts] for one in instructions]
        return torch.tensor(counted, device=self.device)

    def ending(self, task: str, failed: bool) -> int:
        """The Pair that an episode's last frames make with its task, as labelled in training."""
        usual = Pair.FAILURE if self.settings["labelled"] else Pair.GOAL
        return self.record.failed_endings.get(task, usual) if failed else Pair.GOAL

    def pairs(
        self, instructions: Sequence[str], ends: Sequence[int], texts: Sequence[str]
    ) -> Tensor:
        """Labels (B, 2, texts): the Pair of each episode's early and late frame with each text."""
        imagined = {*self.record.imagined_goals}

        def pair(task: str, end: int, text: str) -> tuple[int, int]:
            if is_same(task, text):
                return Pair.EARLIER_FRAME, end
            # If "cube" was repainted as "green cube", the recorded cube is a negative for that.
            if not surely_differs(task, text, text in imagined and task not in imagined):
                return UNKNOWN, UNKNOWN
            on_the_way = text in self.settings["subgoals"].get(task, ())
            return UNKNOWN if on_the_way else Pair.ANOTHER_TASK, Pair.ANOTHER_TASK

        told = zip(instructions, ends, strict=True)
        found = [[pair(task, end, text) for text in texts] for task, end in told]
        return rearrange(torch.tensor(found), "b n t -> b t n")

    def _pairs_of(self, batch: dict[str, Any], texts: Sequence[str]) -> Tensor:
        ends = list(map(self.ending, batch["instruction"], batch["failed"].tolist()))
        return self.pairs(batch["instruction"], ends, texts).to(self.device)

    def _calibrate(self) -> dict[str, float]:
        judged = DetectionScores(self.val_scores.compute(), self.val_pairs.compute().long())
        self.val_scores.reset()
        self.val_pairs.reset()
        if not judged.is_measurable:
            return {}
        self.threshold.fill_(threshold := judged.best_threshold(self.settings["strictness"]))
        return judged.measures(threshold)


def endings(episodes: Sequence[Episode], succeeded: Sequence[str] = ()) -> list[int]:
    """For each episode, the Pair that its last frames make with its last task, or UNKNOWN.

    Many datasets never fill in their success column. So a failure is believed only if its dataset
    marks some success. Otherwise it counts as a goal, or as UNKNOWN if its task succeeds elsewhere.

    Args:
        succeeded: More tasks that are known to have been marked successful.
    """
    marking = {_dataset(one) for one in episodes if one.success}
    tasks = Counter([*succeeded, *(one.last_task for one in episodes if one.success)])
    commonest = [task for task, _ in tasks.most_common(OTHER_INSTRUCTIONS)]

    def ending(episode: Episode) -> int:
        if episode.success is not False:
            return Pair.GOAL
        if _dataset(episode) in marking:
            return Pair.FAILURE
        task = episode.last_task
        is_new = task not in tasks and all(surely_differs(task, one) for one in commonest)
        return Pair.GOAL if is_new else UNKNOWN

    return [int(ending(episode)) for episode in episodes]


def _dataset(episode: Episode) -> object:
    """Two datasets may have one name, but each has a rig of its own."""
    return episode.origin.rig if episode.origin else None


def _warn_of_unmarked(ends: Mapping[Episode, int]) -> None:
    for end, outcome in (
        (Pair.GOAL, "That is taken for an unfilled column, and their ends for goals."),
        (UNKNOWN, "Others succeed at their tasks, so their ends are neither goals nor failures."),
    ):
        if names := [one.name for one in ends if one.success is False and ends[one] == end]:
            log.warning(
                "%s are marked failed, in a dataset that marks no success. %s",
                listing(names, 3),
                outcome,
            )


def with_reversed(instructions: Iterable[str]) -> list[str]:
    """The distinct instructions, with "b on a" added for each "a on b"."""
    texts = list(instructions)
    return list(dict.fromkeys([*texts, *filter(None, map(reversed_relation, texts))]))
