import pytest
from omegaconf import OmegaConf

from semaug.cli.configs import CONF
from semaug.models.success.module import with_reversed


@pytest.mark.parametrize("setting", ["stacking", "language_table", "room"])
def test_the_baseline_never_trains_on_the_caption_of_the_task_that_is_never_shown(setting):
    experiment = OmegaConf.load(CONF / f"experiment/detector_{setting}.yaml")
    unseen = experiment.rollouts.tasks.unseen
    assert unseen in experiment.augment.target_task
    assert unseen not in with_reversed(experiment.env.instruction)
