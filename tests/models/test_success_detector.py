"""A random CLIP and toy episodes: these show that it can learn, not how well real CLIP does."""

import pytest
import torch

from semaug import SemaugError, load_detector, load_policy
from semaug.evaluation.checkpoints import evaluate
from semaug.evaluation.rollouts import Rollouts
from semaug.language.rewrite import reversed_relation
from semaug.models.base import Optimiser
from semaug.models.checkpoint import load_model
from semaug.models.judging import UNKNOWN, Judged, Pair
from semaug.models.success_detector import SuccessDetector
from tests.support import toy


def test_it_learns_the_goal_of_a_task_that_was_only_imagined(tmp_path, random_clip):
    data = toy.data(tmp_path, batch_size=16)
    torch.manual_seed(0)
    model = SuccessDetector.for_episodes(
        data.train, random_clip, Optimiser(2e-3), imagined_instructions=data.imagined_instructions
    )
    (trainer := toy.trainer(120)).fit(model, data)
    trainer.save_checkpoint(tmp_path / "last.ckpt")
    model = load_model(tmp_path / "last.ckpt")

    (real,) = data.held_out
    imagined = data.imagination.apply(real, data.imagination.edits(real)[0])
    metrics = evaluate(model, [real, imagined], Rollouts(), tmp_path).metrics
    assert metrics["accuracy/push the green cube"] == metrics["f1/mean"] == pytest.approx(1)
    assert (tmp_path / "scores.png").exists()

    detector, goals = (
        load_detector(tmp_path / "last.ckpt"),
        [real.instruction, imagined.instruction],
    )
    reached = detector.score_episode(imagined, goals) > detector.threshold
    assert reached[[0, -1]].tolist() == [[False, False], [False, True]]
    live = detector.score({"front": imagined.frames["front"][-1]}, goals)
    assert live == pytest.approx(detector.score_episode(imagined, goals)[-1], abs=1e-5)
    with pytest.raises(SemaugError, match="as a list of texts"):
        detector.score({"front": real.frames["front"][0]}, "push")
    with pytest.raises(SemaugError, match="holds a success_detector"):
        load_policy(tmp_path / "last.ckpt")


def test_only_the_end_of_a_successful_episode_under_its_own_text_is_positive(random_clip):
    recordings = [toy.episode(instruction=text, success=True) for text in ("push", "pull")]
    model = SuccessDetector.for_episodes(recordings, random_clip)
    pairs = model.pairs(["pull", "push"], torch.tensor([False, True]), ["push", "pull"])
    other, early = Pair.ANOTHER_TASK, Pair.EARLIER_FRAME
    assert pairs[0].tolist() == [[other, early], [other, Pair.GOAL]]
    assert pairs[1].tolist() == [[early, other], [Pair.FAILURE, other]]


def test_early_frames_are_no_negatives_for_a_subgoal(random_clip):
    model = SuccessDetector.for_episodes(toy.episodes(1), random_clip, subgoals={"put": ["pick"]})
    pairs = model.pairs(["put"], torch.tensor([False]), ["pick", "push"])
    assert pairs[0].tolist() == [[UNKNOWN, Pair.ANOTHER_TASK], [Pair.ANOTHER_TASK] * 2]


@pytest.mark.parametrize(
    ("instruction", "other"),
    [
        ("stack the red cube on the blue cube", "stack the blue cube on the red cube"),
        ("Place the can to the left of the pot.", "Place the pot to the left of the can."),
        ("put the lid on top of the pan", "put the pan on top of the lid"),
        ("put the red block near the blue block", None),
        ("put the plate on the plate", None),
        ("turn on the tap", None),
    ],
)
def test_the_same_objects_in_another_relation(instruction, other):
    assert reversed_relation(instruction) == other


def test_the_threshold_is_the_best_of_all_and_hard_negatives_count():
    # Many easy negatives, and two hard ones among three goals.
    scores = torch.tensor([*[0.0] * 96, 0.5, 0.7, 0.6, 0.8, 0.9])
    judged = Judged(scores, torch.tensor([*[3] * 96, 1, 1, 0, 0, 0]))
    assert judged.best_threshold() == pytest.approx(0.55)
    assert judged.best_threshold(strictness=0.2) == pytest.approx(0.52)
    assert judged.measures(0.55) == pytest.approx(
        {"accuracy": 7 / 8, "precision": 0.8, "recall": 1, "f1": 8 / 9, "auroc": 11 / 12}
    )
    assert max(judged.measures(float(one))["accuracy"] for one in scores) == pytest.approx(7 / 8)
    assert judged.measures(1)["accuracy"] == judged.measures(-1)["accuracy"] == pytest.approx(0.5)
