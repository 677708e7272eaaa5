import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from semaug import SemaugError
from semaug.sim import SCENES, make_env
from semaug.sim.expert import collect, expert_action


@pytest.fixture
def env():
    with make_env("stacking") as made:
        yield made


def play(env, scene, task, act):
    env.reset(seed=scene, options={"instruction": task})
    while True:
        *_, done, out_of_time, info = env.step(act())
        if done or out_of_time:
            return info["success"]


def test_it_follows_the_gymnasium_api():
    with gymnasium.make("semaug/Stacking-v0") as env:
        check_env(env.unwrapped, skip_render_check=True)
        assert env.reset(seed=0)[0] in env.observation_space


@pytest.mark.parametrize("top", ["red", "green"])
def test_the_expert_stacks(env, top):
    task, scenes = f"stack the {top} cube on the blue cube", SCENES["validation"] + np.arange(10)
    assert all(play(env, int(scene), task, lambda: expert_action(env)) for scene in scenes)


def test_stacking_another_cube_is_no_success(env):
    def wrong_cube():
        env.top = "red"
        action, env.top = expert_action(env), "green"
        return action

    assert not play(env, 0, "stack the green cube on the blue cube", wrong_cube)
    assert env.position("red")[2] > env.position("blue")[2] + 0.04


def test_demonstrations_repeat_and_their_masks_fit(env):
    (first,), (again,) = collect(env, 1), collect(env, 1)
    assert np.array_equal(first.frames["front"], again.frames["front"])
    for channel, cube in enumerate(("red cube", "green cube", "blue cube")):
        pixels = first.frames["front"][first.masks["front"][cube]]
        assert (pixels.argmax(1) == channel).mean() > 0.97


def test_furniture_shows_in_the_masks_and_changes_no_motion(env):
    with make_env("stacking", furnished=True) as furnished:
        (episode,) = collect(furnished, 1)
    np.testing.assert_allclose(episode.state, collect(env, 1)[0].state, atol=1e-5)
    assert all(masks[0].any() for masks in episode.masks["wide"].values())
    assert np.all(sum(episode.masks["wrist"].values()) == 1)


def test_an_unknown_task_is_refused(env):
    with pytest.raises(SemaugError, match="doesn't know the task"):
        env.reset(options={"instruction": "stack the red cube on the red cube"})


def test_an_optimiser_can_be_built_after_rendering():
    code = (
        "from semaug.sim import make_env\n"
        "with make_env('stacking') as env: env.reset()\n"
        "import torch; torch.optim.Adam([torch.zeros(1)]).step()"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
