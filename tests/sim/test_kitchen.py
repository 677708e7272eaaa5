from functools import partial

import numpy as np
import pytest
from omegaconf import OmegaConf

from semaug import SemaugError
from semaug.cli.configs import CONF
from semaug.sim import SCENES, make_env
from semaug.sim.expert import record
from semaug.sim.kitchen.env import Kitchen
from semaug.sim.kitchen.families import FAMILIES
from semaug.sim.kitchen.things import THINGS
from semaug.store.keys import key_of

pytestmark = pytest.mark.slow

SCENE = SCENES["validation"]
END = np.array([0, 0, 0, 1, 1], np.float32)


@pytest.fixture(scope="module")
def made():
    with make_env("kitchen", size=48) as env:
        yield env


@pytest.fixture(scope="module")
def redrawn():
    """With the test scenes of the kitchen's experiments."""
    settings = OmegaConf.load(CONF / "experiment/kitchen/base.yaml").env
    with make_env("kitchen", size=48, **settings) as env:
        yield env


@pytest.fixture
def kitchen(made):
    return partial(showing, made)


def showing(env, family):
    env.families, env.tasks = [family], list(FAMILIES[family])
    return env


def shown(env, scene):
    return env.reset(seed=scene)[0]["frames"]["front"], env.masks()["front"]


@pytest.mark.parametrize("family", FAMILIES)
def test_the_expert_carries_out_each_family_and_then_ends_it(kitchen, family):
    env = kitchen(family)
    episode = record(env, SCENE, lambda _: env.expert(env.goal), env.tasks[-1])
    assert episode.success
    assert episode.actions[:, 4].tolist() == [0] * (len(episode) - 1) + [1]
    # The state follows the steps, but for the slips.
    assert np.abs(np.diff(episode.state[:, :3], axis=0) - episode.actions[:-1, :3]).max() < 0.03


def test_success_needs_the_goal_and_the_word_that_it_is_done(kitchen):
    env = kitchen("distractors")
    env.reset(seed=SCENE)
    assert env.step(END)[1:4] == (0, True, False)
    env.reset(seed=SCENE)
    while not (action := env.expert(env.goal))[4]:
        assert env.step(action)[1:4] == (0, False, False)
    assert env.step(END)[1:4] == (1, True, False)


@pytest.mark.parametrize(
    ("done", "other"),
    [
        ("move the red can near the white bowl", "place the red can into the white bowl"),
        ("place the red can into the white bowl", "move the red can near the white bowl"),
        ("place the red can into the white bowl", "place the red can into the yellow bowl"),
        ("place the red can into the drawer", "place the red can into the sink"),
    ],
)
def test_one_goal_is_not_another(kitchen, done, other):
    env = kitchen("original")
    assert record(env, SCENE, lambda _: env.expert(env.goal), done).success
    assert not env.holds(env.goals[other])


def test_no_original_scene_holds_anything_new(kitchen):
    env, new = kitchen("original"), {name for name, thing in THINGS.items() if thing.replaces}
    for scene in range(len(env.tasks)):
        assert not (new | {"clutter"}) & shown(env, scene)[1].keys()
    env = kitchen("sink")
    _, masks = shown(env, SCENE)
    assert masks["sink"].any()
    assert "drawer" not in masks


@pytest.mark.parametrize(
    ("family", "changed"), [("backgrounds", "counter"), ("distractors", "clutter")]
)
def test_other_surroundings_leave_the_layout_alone(kitchen, family, changed):
    (usual, before), (other, after) = (shown(kitchen(one), SCENE) for one in ("original", family))
    assert np.array_equal(before["drawer"], after["drawer"])
    assert np.abs(usual.astype(int) - other)[after[changed]].mean() > 20


def test_demonstrations_validation_and_test_share_no_tablecloth(kitchen):
    env = kitchen("backgrounds")

    def cloths(seeds):
        return [(env.reset(seed=one), int(env.model.geom("counter").matid[0]))[1] for one in seeds]

    firsts = 0, *SCENES.values(), 2**100
    drawn = [cloths(range(first, first + 12, 2)) for first in firsts]
    assert [{cloth // 64 for cloth in some} for some in drawn] == [{0}, {1}, {2}, {0}]
    # These scenes all have one task, and still both kinds of cloth.
    assert {cloth % 2 for cloth in drawn[1]} == {0, 1}


def test_resets_without_a_seed_vary_the_task(kitchen):
    (env := kitchen("original")).reset(seed=0)
    assert len({env.reset()[0]["instruction"] for _ in range(4)}) > 1


def test_another_test_seed_changes_the_test_scenes_and_their_cloths_alone(made, redrawn):
    def seen(env, scene):
        return showing(env, "backgrounds").reset(seed=scene)[0]["frames"]["front"], env.state()

    for scene in (0, *SCENES.values()):
        same = map(np.array_equal, seen(made, scene), seen(redrawn, scene))
        assert list(same) == [scene != SCENES["test"]] * 2
    old, new = (env.model.tex_data.reshape(3, 64, -1) for env in (made, redrawn))
    assert np.array_equal(old[:2], new[:2])
    assert not {*map(bytes, np.vstack(old))} & {*map(bytes, new[2])}


@pytest.mark.parametrize(("which", "key"), [("made", "5b388d006cd7"), ("redrawn", "34a8997857fb")])
def test_the_test_scenes_are_frozen(request, which, key):
    """Results are comparable only while this holds."""
    scenes = []
    for family in FAMILIES:
        env = showing(request.getfixturevalue(which), family)
        for scene in range(SCENES["test"], SCENES["test"] + 2):
            present = sorted(shown(env, scene)[1])
            geoms = np.isin(env.model.geom_bodyid, [env.model.body(name).id for name in present])
            parts = env.data.geom_xpos, env.model.geom_size, env.model.geom_rgba
            figures = np.hstack(parts)[geoms]
            scenes.append((env.instruction, present, round(float(figures.sum()), 3)))
    assert key_of(scenes, int(env.model.tex_data.sum()) // 10_000)[:12] == key


def test_a_mistyped_control_is_refused():
    with pytest.raises(SemaugError, match="'steps' or 'targets', not 'target'"):
        Kitchen(control="target")


def test_absolute_targets_at_30_hz_need_no_ending():
    with make_env("kitchen", size=16, control="targets", wrist=True) as env:
        episode = record(env, SCENE, lambda _: env.expert(env.goal), "pick up the red can")
    assert (episode.success, episode.fps, list(episode.frames)) == (True, 30, ["front", "wrist"])
    assert np.abs(episode.actions - episode.state)[:, :3].max() < 0.02
