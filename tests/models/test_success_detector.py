"""A random CLIP and toy episodes: these show that it can learn, not how well real CLIP does."""

import pytest
import torch

from semaug import SemaugError, load_policy
from semaug.evaluation.checkpoints import evaluate
from semaug.evaluation.rollouts import Rollouts
from semaug.models.base import Optimiser
from semaug.models.checkpoint import load_model
from semaug.models.success_detector import SuccessDetector
from tests.support import toy


def test_it_learns_the_goal_of_a_task_that_was_only_imagined(tmp_path, random_clip):
    data = toy.data(tmp_path, batch_size=16)
    torch.manual_seed(0)
    model = SuccessDetector.for_episodes(data.train, random_clip, Optimiser(2e-3))
    (trainer := toy.trainer(120)).fit(model, data)
    trainer.save_checkpoint(tmp_path / "last.ckpt")
    model = load_model(tmp_path / "last.ckpt")

    (real,) = data.held_out
    imagined = data.imagination.apply(real, data.imagination.edits(real)[0])
    metrics = evaluate(model, [real, imagined], Rollouts(), tmp_path).metrics
    assert metrics == {"detector/balanced_accuracy": 1, "detector/auroc": 1}
    with pytest.raises(SemaugError, match="holds a success_detector"):
        load_policy(tmp_path / "last.ckpt")


def test_only_the_end_of_a_successful_episode_under_its_own_text_is_positive(random_clip):
    recordings = [toy.episode(instruction=text, success=True) for text in ("push", "pull")]
    model = SuccessDetector.for_episodes(recordings, random_clip)
    batch = {
        "frames": torch.zeros(2, 2, 1, 32, 32, 3, dtype=torch.uint8),
        "instruction": ["pull", "push"],
        "failed": torch.tensor([False, True]),
    }
    # By episode, then early and late, then "push" and "pull".
    assert model.judge(batch)[1].tolist() == [0, 0, 0, 1, 0, 0, 0, 0]
