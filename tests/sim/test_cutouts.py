import numpy as np
import pytest

from semaug.errors import Rejected
from semaug.imagine.background import Background
from semaug.imagine.distractors import Distractors
from semaug.imagine.fixture import Fixture
from semaug.imagine.imagination import Imagination
from semaug.imagine.swap import Swap
from semaug.masks.dataset import DatasetMasks
from semaug.sim import SCENES, make_env
from semaug.sim.expert import record
from semaug.sim.kitchen.cutouts import CutoutEditor

pytestmark = pytest.mark.slow

# No photo is taken in it.
SCENE = SCENES["validation"]


@pytest.fixture(scope="module")
def env():
    with make_env("kitchen", max_steps=2) as made:
        yield made


def pasted(env, task, recipe):
    """The first frame as recorded and as edited, its masks, and the new instruction."""
    episode = record(env, SCENE, lambda _: env.expert(env.goal), task)
    imagination = Imagination(recipe, DatasetMasks(), CutoutEditor())
    made = imagination.apply(episode, imagination.edits(episode)[0])
    frames = (one.video("front").read([0])[0].astype(int) for one in (episode, made))
    return *frames, {name: one[0] for name, one in episode.masks["front"].items()}, made.instruction


@pytest.mark.parametrize(
    ("task", "recipe"),
    [
        ("pick up the green chip bag", Swap("green chip bag", "black cloth")),
        ("place the red can into the white bowl", Fixture("white bowl", "blue plate")),
        ("place the red can into the drawer", Fixture("drawer", "sink", looks="white")),
    ],
)
def test_a_pasted_thing_looks_as_the_real_one_would_in_that_scene(env, task, recipe):
    before, after, _, instruction = pasted(env, task, recipe)
    real = env.reset(seed=SCENE, options={"instruction": instruction})[0]["frames"]["front"]
    thing = env.masks()["front"][env.goal.place or env.goal.thing]
    assert np.abs(after - real)[thing].mean() < 0.6 * np.abs(before - real)[thing].mean()


@pytest.mark.parametrize(
    ("recipe", "least", "most"),
    [
        (Background("tablecloth", region="counter"), 0.8, 1),
        (Distractors("small red cube", "counter"), 0.005, 0.1),
    ],
)
def test_cloths_and_clutter_are_pasted_on_the_counter(env, recipe, least, most):
    before, after, masks, _ = pasted(env, "pick up the red can", recipe)
    changed = np.abs(after - before).max(-1) > 20
    assert least < changed[masks["counter"]].mean() <= most
    assert not changed[masks["red can"] | masks["robot"]].any()


def test_a_thing_that_the_kitchen_lacks_is_rejected(env):
    with pytest.raises(Rejected, match="no cut-out of a banana"):
        pasted(env, "pick up the red can", Swap("red can", "banana"))
