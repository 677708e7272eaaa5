"""OWL-ViT and SAM on real footage. The points (x, y) are model-labelled, by looking."""

import pytest

import semaug
from semaug.imagine.base import ROBOT
from semaug.masks.base import Query
from semaug.masks.text import TextMasks

# Before the arm comes, at the grasp, and in the air.
TOWEL = {5: (145, 98), 16: (158, 100), 27: (155, 78)}
OTHERS_AT_THE_GRASP = {"arm": (107, 45), "box": (209, 86), "toy": (184, 130), "floor": (276, 157)}
TABLE = (174, 114)


@pytest.fixture(scope="module")
def find(recordings):
    episode = semaug.open_dataset(recordings("lerobot-v30-droid-3cam"))[0]
    masks = TextMasks(key_frames=3)
    return lambda query: masks.find(episode, next(iter(episode.frames)), query)


def at(mask, point):
    return mask[point[::-1]]


def test_the_table_is_found_without_the_arm_or_what_stands_on_it(find):
    found = find(Query("table", ROBOT, kind="surface"))
    for step, towel in TOWEL.items():
        assert at(found.editable(step), TABLE)
        assert not at(found.editable(step), towel)
    assert not [name for name, xy in OTHERS_AT_THE_GRASP.items() if at(found.editable(16), xy)]


def test_an_object_is_followed_through_the_grasp(find):
    found = find(Query("green towel", ROBOT))
    for step, towel in TOWEL.items():
        assert at(found.editable(step), towel)
        assert not at(found.editable(step), TABLE)
    assert not [name for name, xy in OTHERS_AT_THE_GRASP.items() if at(found.editable(16), xy)]
