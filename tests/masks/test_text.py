"""The real models, on drawn and real footage. Points (x, y) are model-labelled, by looking."""

from dataclasses import replace

import numpy as np
import pytest

import semaug
from benchmarks.footage import filmed
from semaug.errors import Rejected, SemaugError
from semaug.marks import Mark, Marks
from semaug.masks.base import ROBOT, Query
from semaug.masks.rosie import RosieMasks
from semaug.masks.shapes import bounds, overlap
from semaug.masks.text import TextMasks
from semaug.masks.tracker import Thing
from tests.support import toy
from tests.support.random_models import save_clipseg

# Before the arm comes, at the grasp, and in the air.
TOWEL = {5: (145, 98), 16: (158, 100), 27: (155, 78)}
OTHERS_AT_THE_GRASP = {"arm": (107, 45), "box": (209, 86), "toy": (184, 130), "floor": (276, 157)}
TABLE = (174, 114)


@pytest.fixture(scope="module")
def masks():
    return TextMasks(key_frames=4, rate=2)


@pytest.fixture(scope="module")
def simulated():
    return filmed("validation", 2, fps=2)


@pytest.fixture(scope="module")
def find(recordings, masks):
    episode = semaug.open_dataset(recordings("lerobot-v30-droid-3cam"))[0]
    return lambda query: masks.find(episode, next(iter(episode.frames)), query)


def at(mask, point):
    return mask[point[::-1]]


def iou(track, episode, label):
    return overlap(np.stack(list(track)), episode.masks["front"][label]).mean()


def first_frames(episode, count=2):
    frames = {"front": episode.frames["front"][:count]}
    masks = {"front": {name: true[:count] for name, true in episode.masks["front"].items()}}
    return replace(episode, frames=frames, actions=episode.actions[:count], masks=masks)


def test_the_table_is_found_without_the_arm_or_what_stands_on_it(find):
    found = find(Query("table", ROBOT, "surface"))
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


def test_the_object_its_twin_and_the_robot_are_told_apart(masks, simulated):
    episode = simulated[0]
    found = masks.find(episode, "front", Query("red cube", ROBOT, twin="green cube"))
    assert iou(found.target, episode, "red cube") > 0.85
    assert iou(found.twin, episode, "green cube") > 0.85
    assert iou(found.protected, episode, "robot") > 0.8


def test_a_marked_thing_is_found_again_where_it_lies_in_another_episode(masks, simulated):
    example, episode = simulated[0], first_frames(simulated[1])
    box = tuple(bounds(example.masks["front"]["blue cube"][0]).tolist())
    gripper = np.zeros((256, 256), bool)
    gripper[-9:] = True
    marks = {"front": Marks({"zorb": Mark(example.frames["front"][0], box)}, gripper)}
    found = masks.find(replace(episode, marks=marks), "front", Query("the Zorb", ROBOT))
    assert iou(found.target, episode, "blue cube") > 0.85
    assert all(np.array_equal(mask, gripper) for mask in found.protected)


def test_a_point_in_the_episode_itself_outweighs_the_name(masks, simulated):
    episode = first_frames(simulated[0])
    point = tuple(bounds(episode.masks["front"]["green cube"][1]).reshape(2, 2).mean(0).tolist())
    marks = {"front": Marks({"red cube": Mark(episode.frames["front"][1], point, 1)})}
    found = masks.find(replace(episode, marks=marks), "front", Query("red cube"))
    assert iou(found.target, episode, "green cube") > 0.85


def test_what_isnt_there_isnt_found(masks, simulated):
    with pytest.raises(Rejected, match="no 'banana' was found"):
        masks.find(first_frames(simulated[0]), "front", Query("banana", ROBOT))


def test_rosies_masks_heed_their_threshold(simulated):
    episode, rosie = first_frames(simulated[0], 1), RosieMasks()
    assert iou(rosie.find(episode, "front", Query("red cube")).target, episode, "red cube") > 0.85
    rosie.thresholds["object"] = [0.9, 0.9]
    with pytest.raises(Rejected):
        rosie.find(episode, "front", Query("red cube"))


def test_the_light_tracker_runs_on_sam(simulated):
    episode = first_frames(simulated[0])
    flow = TextMasks(sam="facebook/sam-vit-base", size=320, key_frames=1)
    assert iou(flow.find(episode, "front", Query("red cube")).target, episode, "red cube") > 0.85


def test_a_model_of_the_wrong_kind_is_named(tmp_path):
    with pytest.raises(SemaugError, match="is a clipseg model, and not one of 'sam2_video', 'sam'"):
        _ = TextMasks(sam=save_clipseg(tmp_path)).models.tracker


def test_sam_2_keeps_no_more_of_a_long_episode_than_of_a_short_one(monkeypatch):
    tracker, kept = TextMasks(size=64).models.tracker, []
    for length in (20, 40):
        memory, episode = tracker._memory(), toy.episode(length=length)
        monkeypatch.setattr(tracker, "_memory", lambda memory=memory: memory)
        thing = Thing({0: episode.masks["front"]["red cube"][0]})
        tracker.follow(episode.video("front"), [], [thing], 1)
        results = memory.output_dict_per_obj[0]["non_cond_frame_outputs"]
        kept.append((len(memory.processed_frames), len(results)))
        monkeypatch.undo()
    assert kept[0] == kept[1]
