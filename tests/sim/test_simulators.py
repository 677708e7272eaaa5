"""What holds for every simulator."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from semaug import SemaugError
from semaug.sim import SCENES, SHIPPED, make_env
from semaug.sim.expert import collect, record

pytestmark = pytest.mark.slow

VALIDATION = range(SCENES["validation"], SCENES["validation"] + 5)


@pytest.fixture(params=SHIPPED)
def env(request):
    with make_env(request.param) as made:
        yield made


@pytest.mark.parametrize("name", [entry.partition(":")[2] for entry in SHIPPED.values()])
def test_it_follows_the_gymnasium_api(name):
    with gymnasium.make(f"semaug/{name}-v0") as env:
        check_env(env.unwrapped, skip_render_check=True)
        assert env.reset(seed=0)[0] in env.observation_space


# A Meta-World simulator has a single task, and tests of its own.
with_many_tasks = pytest.mark.parametrize("env", sorted({*SHIPPED} - {"metaworld"}), indirect=True)


@with_many_tasks
def test_the_expert_carries_out_every_kind_of_task(env):
    for task in {goal.verb: text for text, goal in env.goals.items()}.values():
        tries = [record(env, scene, lambda _: env.expert(env.goal), task) for scene in VALIDATION]
        assert sum(one.success for one in tries) >= 4, task


@with_many_tasks
def test_the_same_with_another_object_is_no_success(env):
    other = env.goal._replace(thing=next(one for one in env.objects if one not in env.goal))
    episode = record(env, VALIDATION[0], lambda _: None if env.holds(other) else env.expert(other))
    assert env.holds(other)
    assert not episode.success


def test_a_task_may_be_typed_loosely_and_its_episodes_fit_a_dataset(env):
    typed = f" {env.tasks[0].replace('the ', 'a ').capitalize()}."
    assert env.reset(options={"instruction": typed})[0]["instruction"] == env.tasks[0]
    assert env.fps == round(env.fps)


def test_a_scene_repeats_whatever_came_before(env):
    first, _, again = (collect(env, 1, scene)[0] for scene in (3, 9, 3))
    for camera, frames in first.frames.items():
        assert np.array_equal(frames, again.frames[camera])
    assert np.array_equal(first.actions, again.actions)


def test_a_whole_recording_ends_on_the_first_frame_that_shows_the_goal(env):
    held = []

    def watch():
        held.append(env.holds(env.goal))

    episode = record(env, VALIDATION[0], lambda _: env.expert(env.goal), watch=watch, whole=True)
    assert held == [False] * (len(episode) - 1) + [True]


@pytest.mark.parametrize("name", ["pick_and_place", "room", "language_table"])
def test_the_agent_sees_no_state(name):
    with make_env(name) as env:
        assert env.reset(seed=0)[0].keys() == {"frames", "instruction"}


def test_another_look_changes_the_room_and_not_the_task():
    with make_env("room") as usual, make_env("room", look=6) as other:
        (one,), (two,) = collect(usual, 1), collect(other, 1)
    for part in ("wall", "floor"):
        colours = [each.frames["head"][each.masks["head"][part]].mean(0) for each in (one, two)]
        assert np.abs(colours[0] - colours[1]).max() > 30
    assert two.masks["head"]["clutter"].any()
    assert np.array_equal(one.masks["head"]["gray chair"][0], two.masks["head"]["gray chair"][0])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"name": "kitchn"}, "no simulator 'kitchn'"),
        ({"name": "stacking", "look": 1}, "no setting 'look'"),
        ({"name": "stacking", "clutter": 1.5}, "env.clutter must be a whole number, not 1.5"),
        ({"name": "stacking", "size": 0}, "1 or more"),
        ({"name": "kitchen", "family": "sinks"}, "new_container"),
        ({"name": "kitchen", "control": "joints"}, "'steps' or 'targets'"),
        ({"name": "room", "look": -1}, "0 or more"),
        ({"name": "stacking", "clutter": 13}, "from 0 to 12"),
        ({"name": "room", "instruction": "stack the red cube on the blue cube"}, "red apple"),
    ],
)
def test_wrong_settings_are_refused(settings, message):
    with pytest.raises(SemaugError, match=message):
        make_env(**settings)
