"""The rules around the tracker, on drawn scenes and without a model."""

import cv2
import numpy as np

from semaug.masks.appearance import Appearance
from semaug.masks.between import fill_between
from semaug.masks.detector import Detections
from semaug.masks.keyframes import KeyFrame, key_steps
from semaug.masks.objects import named
from semaug.masks.robot import robot_sightings
from semaug.masks.sam import Readings, View
from semaug.masks.shapes import bounds, overlap
from semaug.masks.track import Track
from semaug.video import ArrayVideo
from tests.support import toy

SIDE = 128
RED, GREY, BLUE = (200, 30, 30), (235, 235, 240), (20, 30, 160)


def box(left, top, width, height):
    mask = np.zeros((SIDE, SIDE), bool)
    mask[top : top + height, left : left + width] = True
    return mask


def drawn(*things, pan=0):
    grain = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 25, (SIDE, SIDE)), (0, 0), 3)
    frame = (np.roll(grain, pan, 1)[..., None] + (150, 120, 80)).astype(np.uint8)
    for mask, colour in things:
        frame[mask] = colour
    return frame


class Exact(View):
    """Outlines whichever of the drawn things lies at a prompt's middle."""

    def outline(self, boxes=None, points=None):
        places = points.mean(1) if boxes is None else (boxes[:, :2] + boxes[:, 2:]) / 2
        things = [*self.model, ~np.any(self.model, axis=0)]
        hits = [next(one for one in things if one[int(y), int(x)]) for x, y in places]
        masks = np.array(hits, bool).reshape(-1, 1, SIDE, SIDE).repeat(3, 1)
        return Readings(masks, np.ones((len(hits), 3)))


def key(step, things, pan=0, **scores):
    masks = [mask for mask, _ in things]
    scores = {"robot arm": [0] * len(masks), "robot gripper": [0] * len(masks)} | {
        name.replace("_", " "): values for name, values in scores.items()
    }
    detections = Detections(
        np.array([bounds(mask) for mask in masks]),
        {name: np.array(values, np.float32) for name, values in scores.items()},
    )
    return KeyFrame(step, drawn(*things, pan=pan), detections, Exact(masks, 0, [], SIDE, SIDE))


def test_the_robot_is_what_moves_and_not_what_the_detector_calls_one():
    arms, monitor = [box(10 + 20 * step, 0, 12, 60) for step in range(5)], box(0, 90, 40, 30)
    keys = [
        key(t, [(arm, GREY), (monitor, BLUE)], robot_arm=[0, 0.3]) for t, arm in enumerate(arms)
    ]
    found = robot_sightings(keys, True, {})
    assert found
    assert all(np.array_equal(mask, arms[step]) for step, mask in found.items())
    empty = [key(step, [(monitor, BLUE)], robot_arm=[0.3]) for step in range(5)]
    assert not robot_sightings(empty, True, {})


def test_a_wrist_cameras_gripper_is_what_stays_put():
    fingers, cups = box(40, 100, 30, 28), [box(22 * step, 0, 16, 30) for step in range(5)]
    keys = [key(t, [(fingers, GREY), (cup, BLUE)], 20 * t) for t, cup in enumerate(cups)]
    found = robot_sightings(keys, False, {})
    assert found
    assert all(np.array_equal(mask, fingers) for mask in found.values())
    assert not robot_sightings([key(t, [(cups[t], BLUE)], 20 * t) for t in range(5)], False, {})


def test_of_two_alike_the_one_that_is_moved_is_meant():
    still, places = box(90, 90, 14, 14), [box(10, 10 + 30 * step, 14, 14) for step in range(3)]
    keys = [key(t, [(still, RED), (one, RED)], can=[0.3, 0.2]) for t, one in enumerate(places)]
    ((step, mask),) = named(keys, "can", (), 0.02, fixed=True).anchors.items()
    assert np.array_equal(mask, places[step])


def test_a_weak_detection_of_something_that_never_moves_isnt_believed():
    keys = [key(step, [(box(90, 90, 14, 14), RED)], can=[0.03]) for step in range(3)]
    assert named(keys, "can", (), 0.02, fixed=True) is None


def test_a_mask_that_has_slipped_onto_the_gripper_keeps_only_the_object():
    can, arm = box(50, 60, 10, 10), box(45, 0, 20, 60)
    frame = drawn((can, RED), (arm, GREY))
    look = Appearance(frame, can)
    assert np.array_equal(look.own(frame // 4 * 3, can), can)
    assert overlap(look.own(frame, can | arm), can) > 0.9
    assert not look.own(frame, arm).any()


def test_skipped_frames_get_the_mask_where_the_object_then_is():
    true = np.stack([box(30 + 3 * step, 50, 24, 24) for step in range(4)])
    track = Track.of(true & np.array([True, False, False, True])[:, None, None])
    fill_between(ArrayVideo(np.stack([drawn((one, RED)) for one in true])), [track], [0, 3])
    assert overlap(np.stack(list(track)), true).min() > 0.9


def test_key_frames_lie_before_the_grasp_and_after_the_release():
    actions = np.zeros((100, 2))
    actions[43:71, 1] = 0.8
    settings = {"length": 100, "fps": 10.0, "actions": actions}
    assert key_steps(toy.episode(**settings), 5) == [0, 25, 50, 74, 99]
    episode = toy.episode(**settings, action_names=("x", "Gripper.pos"))
    assert key_steps(episode, 5) == [0, 25, 38, 76, 99]
