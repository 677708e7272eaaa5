import re
from dataclasses import replace

import cv2
import numpy as np
import pytest

from benchmarks.faults import FAULTS, Drawn, left_half, remasked, repainted
from semaug.compositing.edited_video import EditedVideo
from semaug.editors.diffusion.denoiser import to_pixels, to_tensors
from semaug.editors.per_frame import PerFrame
from semaug.editors.texture import TextureEditor
from semaug.errors import Rejected
from semaug.imagine import gate
from semaug.imagine.background import Background
from semaug.imagine.gate.signals import Region
from semaug.imagine.swap import Swap
from semaug.masks.base import Found, Query
from semaug.masks.dataset import DatasetMasks
from semaug.masks.track import Track
from semaug.store.cache import Cache
from semaug.store.codec import Codec
from semaug.variants.store import VariantStore
from tests.support import toy

SWAP, BACKGROUND = Swap("red cube", "blue cube"), Background("blue table")
CAMERAS = ("front", "side")


def scene(places=range(2, 34, 4), hand=None, colour=toy.COLOURS["red"], cameras=CAMERAS):
    """A cube at each x in turn, with a hand above it or at the given places, and sensor noise."""
    frames = np.full((len(places), 48, 48, 3), (150, 125, 100), np.uint8)
    frames[:, ::4] -= 16
    masks = {name: np.zeros(frames.shape[:3], bool) for name in ("red cube", "green cube", "robot")}
    for step, x in enumerate(places):
        left, top = (x, 0) if hand is None else hand[step]
        masks["robot"][step, top : top + 12, left : left + 12] = True
        masks["red cube"][step, 12:22, x : x + 10] = True
    masks["red cube"] &= ~masks["robot"]
    masks["green cube"][:, 32:42, 20:30] = True
    for name, paint in zip(masks, (colour, toy.COLOURS["green"], 230), strict=True):
        frames[masks[name]] = paint
    frames += np.random.default_rng(0).integers(0, 5, frames.shape, np.uint8)
    masks["table"] = ~np.any(list(masks.values()), axis=0)
    views = {"frames": dict.fromkeys(cameras, frames), "masks": dict.fromkeys(cameras, masks)}
    return toy.episode(length=len(places), **views)


def verdict(episode, recipe=SWAP, spoil=lambda video, _: video, editor=None):
    """Why the edit is rejected once its camera "side" is spoiled, or None."""
    imagination = toy.imagination(recipe, editor)
    edit = imagination.edits(episode)[0]
    painted = dict(imagination.paint(episode, edit))
    painted["side"] = spoil(painted["side"], episode.masks["side"])
    try:
        imagination.accept(episode, edit, painted)
    except Rejected as reason:
        return str(reason)
    return None


REASONS = {
    "lost": "the mask loses the {} while it is in view",
    "jumping": "the mask jumps from the {} to something else",
    "half a mask": "the old {} still shows outside its mask",
    "over the robot": "another object or the fingers are painted over",
    "over an object": "another object or the fingers are painted over",
    "unchanged": "the editor changed nothing",
    "half painted": "the old {} still shows inside its mask",
    "blank": "the editor's output is blank",
    "flickering": "the edit flickers",
}


@pytest.mark.parametrize(("recipe", "kind"), [(SWAP, "object"), (BACKGROUND, "surface")])
@pytest.mark.parametrize("fault", REASONS)
def test_each_fault_in_one_camera_rejects_the_variant_with_its_reason(fault, recipe, kind):
    reason = verdict(scene(), recipe, FAULTS[fault])
    frame = re.match(rf"in frame (\d) of camera 'side', {REASONS[fault].format(kind)}\. ", reason)
    # Masks are spoiled in the third quarter of the frames, and pictures in all.
    assert int(frame[1]) in ((4, 5) if fault in list(REASONS)[:5] else range(8))


@pytest.mark.parametrize(("kind", "label"), [("fixture", "red cube"), ("room", "table")])
@pytest.mark.parametrize("fault", [None, *REASONS])
def test_fixtures_and_rooms_are_judged_too(fault, kind, label):
    episode = scene([20] * 8, hand=[(4 * step, 0) for step in range(8)])
    found = DatasetMasks().find(episode, "side", Query(label))
    video = EditedVideo(
        episode.video("side"), found, [Drawn(lambda _, frame: 0 * frame + 90)], kind
    )
    reason = verdict(
        episode,
        spoil=lambda _, true: FAULTS[fault](video, true) if fault else video,
        recipe=BACKGROUND,
    )
    assert REASONS[fault].format(kind) in reason if fault else reason is None


@pytest.mark.parametrize("fault", ["blank", "half painted"])
def test_a_rejection_names_the_frame_by_its_place_in_a_long_episode(fault):
    def late(video, true):
        bad = FAULTS[fault](video, true)
        return repainted(video, lambda step, _, new: bad.read([step])[0] if step > 80 else new)

    episode = scene([2 + step // 3 for step in range(100)])
    assert int(re.match(r"in frame (\d+) ", verdict(episode, spoil=late))[1]) > 80
    lost = verdict(episode, spoil=FAULTS["lost"])
    assert 50 <= int(re.match(r"in frame (\d+) ", lost)[1]) < 75


def test_a_mask_that_is_always_too_small_is_rejected():
    assert "still shows outside" in verdict(scene(), spoil=FAULTS["always half a mask"])


def test_a_held_object_that_counts_as_the_robot_is_lost():
    def swallowed(video, _):
        for step in (5, 6):
            video.found.protected[step] |= video.found.target[step]
        return video

    assert "loses the object" in verdict(scene(), spoil=swallowed)


def test_a_grey_object_is_known_by_staying_where_it_was():
    episode = scene([20] * 8, colour=(60, 60, 60))
    assert verdict(episode) is None
    assert "loses the object" in verdict(episode, spoil=FAULTS["lost"])


def test_a_jump_to_a_look_alike_is_rejected():
    episode = scene([20] * 8)
    episode.frames["side"][episode.masks["side"]["green cube"]] = toy.COLOURS["red"]
    assert verdict(episode) is None
    assert "jumps" in verdict(episode, spoil=FAULTS["jumping"])


@pytest.mark.parametrize("recipe", [SWAP, BACKGROUND])
@pytest.mark.parametrize(
    "episode",
    [
        pytest.param(scene([2, 30, 8, 36, 14, 2, 25, 38]), id="fast"),
        pytest.param(scene([20, 30, 42, 46, 60, 60, 44, 30]), id="out of view"),
        pytest.param(scene([20] * 8, [(19, y) for y in (0, 4, 8, 11, 11, 8, 4, 0)]), id="hidden"),
        pytest.param(scene([4, 4, 4, 4, 4, 30, 30, 30], colour=(152, 127, 99)), id="camouflaged"),
        pytest.param(scene([5]), id="one frame"),
    ],
)
def test_hard_but_right_edits_pass(episode, recipe):
    assert verdict(episode, recipe) is None


@pytest.mark.parametrize("steps", [[0, 1], [4, 5]])
def test_an_object_may_show_another_side(steps):
    episode = scene(hand=[(0, 36)] * 8)
    for step in steps:
        side = left_half(episode.masks["side"]["red cube"][step])
        episode.frames["side"][step][side] = 230
    assert verdict(episode) is None


def test_a_finger_that_runs_on_into_the_robot_is_no_part_of_the_object():
    def with_finger(video, true):
        tips = true["robot"] & (np.arange(48) >= 7)[:, None]
        return remasked(video, lambda step, mask: mask | tips[step])

    episode = scene(hand=[(x, 4) for x in range(2, 34, 4)])
    # The object is larger at first, so the finger doesn't swell its mask.
    episode.masks["side"]["red cube"][0, 22:30, 2:12] = True
    episode.masks["side"]["table"][0, 22:30, 2:12] = False
    episode.frames["side"][0, 22:30, 2:12] = toy.COLOURS["red"]
    assert verdict(episode) is None
    assert "fingers are painted over" in verdict(episode, spoil=with_finger)


def test_a_table_that_leaves_a_shadow_has_nothing_in_front_of_it():
    episode = scene()
    episode.frames["side"][2:, 24:44, 34:46] //= 2
    assert verdict(episode, BACKGROUND) is None


def test_in_a_moving_camera_a_pattern_may_slide_but_not_change_colour():
    def striped(step, _, new):
        return np.where(((np.arange(48) + 2 * step) % 4 < 2)[:, None], new, 255 - new)

    episode = scene()
    tables = episode.masks["side"]["table"]
    grain = np.random.default_rng(0).integers(0, 30, (tables.sum(), 1), np.uint8)
    episode.frames["side"][tables] = np.uint8([140, 110, 85]) + grain
    assert verdict(episode, BACKGROUND, lambda video, _: repainted(video, striped)) is None
    assert "flickers" in verdict(episode, BACKGROUND, FAULTS["flickering"])


@pytest.mark.parametrize(("softness", "passes"), [(12, True), (0.01, False)])
def test_in_a_moving_camera_glare_is_no_thing_but_a_white_cup_is(softness, passes):
    y, x = np.mgrid[:96, :96]
    grain = np.random.default_rng(0).integers(50, 70, (96, 96, 1))
    frames, plates = [], []
    for step in range(8):
        fading = ((np.hypot(x - 20 - 7 * step, y - 30) - 6) / (2 * softness)).clip(0, 1)[..., None]
        frames.append((np.roll(grain, 7 * step, 1) * fading + 240 * (1 - fading)).repeat(3, -1))
        plates.append(y > 70)
        frames[-1][plates[-1]] = 240
    masks = {"table": ~np.array(plates), "plate": np.array(plates)}
    episode = toy.episode(frames={"side": np.uint8(frames)}, masks={"side": masks})
    assert (verdict(episode, BACKGROUND) is None) == passes


@pytest.mark.parametrize(("left", "passes"), [(60, True), (20, False)])
def test_a_moving_camera_may_come_upon_another_thing_of_the_objects_colour(left, passes):
    """Where the object just was, a protected patch of its colour is the object itself."""
    grain = np.random.default_rng(0).integers(50, 110, (96, 96, 1), np.uint8).repeat(3, -1)
    frames = np.stack([np.roll(grain, 7 * step, 1) for step in range(8)])
    masks = {name: np.zeros(frames.shape[:3], bool) for name in ("red cube", "red chair")}
    masks["red cube"][:5, 20:36, 20:36] = masks["red chair"][5:, 20:36, left : left + 16] = True
    frames[masks["red cube"] | masks["red chair"]] = toy.COLOURS["red"]
    episode = toy.episode(frames={"side": frames}, masks={"side": masks})
    assert (verdict(episode) is None) == passes


def test_a_slip_in_under_a_twentieth_of_the_frames_passes():
    def losing(steps):
        return lambda video, _: remasked(video, lambda n, mask: mask & (n not in steps), every=True)

    episode = scene(range(32))
    assert verdict(episode, spoil=losing([9])) is None
    assert "loses" in verdict(episode, spoil=losing([9, 10]))


def test_nan_is_rejected():
    def overflow(_, old, new):
        return to_pixels(to_tensors(new[None], new[None, ..., 0])[0] * np.nan)[0]

    reason = verdict(scene(), spoil=lambda video, _: repainted(video, overflow))
    assert reason.startswith("in camera 'side', the editor's output holds NaN")


def test_flicker_is_the_point_of_per_frame_editing():
    assert verdict(scene(), BACKGROUND, editor=PerFrame(TextureEditor())) is None


@pytest.mark.parametrize("spoiled", [0, 1])
def test_every_stage_of_a_composed_edit_is_judged(spoiled):
    def composed(fault):
        def build(swap, true):
            first = fault(swap, true) if spoiled == 0 else swap
            found = DatasetMasks().find(episode, "side", Query("table"))
            second = EditedVideo(first, found, [Drawn(lambda _, frame: ~frame)], "surface")
            return fault(second, true) if spoiled == 1 else second

        return verdict(episode, spoil=build)

    episode = scene()
    assert composed(lambda video, _: video) is None
    assert f"loses the {('object', 'surface')[spoiled]}" in composed(FAULTS["lost"])


def test_an_unedited_camera_may_not_contradict_the_instruction():
    def missed(*_):
        return "not found"

    episode, empty = scene(), scene([60] * 8, [(x, 0) for x in range(8)])
    assert "contradict the new instruction" in verdict(episode, spoil=missed)
    assert verdict(episode, Swap("red cube", "blue cube", keep_instruction=True), missed) is None
    frames = {**episode.frames, "side": empty.frames["side"]}
    assert verdict(replace(episode, frames=frames), spoil=missed) is None


def test_a_new_gate_judges_again_without_new_masks(tmp_path, monkeypatch):
    def made():
        store = VariantStore(toy.imagination(), Cache(tmp_path), Codec())
        return toy.make(store, store.variants(toy.episode())[0])

    assert made().fresh
    assert not made().fresh
    monkeypatch.setattr(gate, "VERSION", gate.VERSION + 1)
    monkeypatch.setattr(DatasetMasks, "find", None)
    assert made().fresh


@pytest.mark.parametrize("fault", [None, "lost"])
def test_all_prompts_share_one_check_of_the_masks(fault, monkeypatch):
    spoil, episode = FAULTS.get(fault, lambda video, _: video), scene()
    first = verdict(episode, Background("blue table"), spoil)
    assert (first is None) == (fault is None)
    monkeypatch.setattr(Region, "signals", None)
    assert verdict(episode, Background("green table"), spoil) == first


def estimated(video, *_):
    return replace(video, found=replace(video.found, estimated=True))


def test_an_estimated_table_may_not_end_where_nothing_does():
    episode = scene()
    episode.frames["side"][episode.masks["side"]["table"]] = (150, 125, 100)
    assert verdict(episode, BACKGROUND, estimated) is None
    half = verdict(
        episode, BACKGROUND, lambda *given: estimated(FAULTS["always half a mask"](*given))
    )
    assert "the old surface still shows outside" in half


def test_a_wrist_cameras_own_gripper_is_known_by_staying_put():
    grain = cv2.GaussianBlur(np.random.default_rng(0).normal(140, 200, (96, 96)), (0, 0), 2)
    frames = np.uint8([np.roll(grain, 7 * step, 1).clip(90, 220) for step in range(10)])
    frames, fingers = frames[..., None].repeat(3, -1), np.zeros(frames.shape, bool)
    fingers[:, 66:, 10:30] = fingers[:, 66:, 66:86] = True
    frames[fingers] = 20
    episode = toy.episode(
        length=10, frames={"side": frames}, masks={"side": {"table": ~fingers, "robot": fingers}}
    )
    assert verdict(episode, BACKGROUND, estimated) is None
    over = verdict(
        episode,
        BACKGROUND,
        lambda video, _: estimated(remasked(video, lambda _, mask: mask | True, every=True)),
    )
    assert "the fingers are painted over" in over


def test_an_estimated_room_may_not_cover_a_part_of_a_moving_arm():
    def room(rows):
        wall = episode.masks["side"]["table"] | (episode.masks["side"]["robot"] & rows)
        nothing = Track(*wall.shape)
        found = Found(Track.of(wall), nothing, nothing, estimated=True)
        video = EditedVideo(episode.video("side"), found, [Drawn(lambda _, frame: ~frame)], "room")
        return verdict(episode, BACKGROUND, lambda *_: video)

    episode = scene()
    assert room(rows=False) is None
    assert "painted over" in room(rows=(np.arange(48) < 7)[:, None])
