"""The fast layers, against an export's and against known truth."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

from semaug import open_dataset
from semaug.editors.texture import TextureEditor
from semaug.export.live import write_live
from semaug.formats import Format
from semaug.geometry.morphology import grow
from semaug.imagine.background import Background
from semaug.imagine.distractors import Distractors
from semaug.live.edges import edge_of, lay, outline_of
from semaug.live.files import pack_mask, unpack_mask
from semaug.store.cache import Cache
from tests.compositing.test_matte import BLUE, GREEN, over
from tests.imagine.test_moving_cameras import SIZE, pose, wrist
from tests.support import live, toy

pytestmark = pytest.mark.slow


class Given(Format):
    """Reads the episodes that it holds, by their files' numbers."""

    pattern = "*.toy"

    def __init__(self, episodes):
        self.episodes = episodes

    def read(self, path):
        return self.episodes[int(path.stem)]


def built(tmp_path, episodes, recipe, editor=None):
    reading = {"path": live.source(tmp_path / "source", len(episodes)), "format": Given(episodes)}
    made_with = toy.imagination(recipe, editor), Cache(tmp_path / "cache")
    folder = tmp_path / "live"
    return write_live(open_dataset(**reading), reading, folder, *made_with, held_out=0, bank=1)


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=20)))
def test_a_mask_is_stored_exactly(mask):
    assert np.array_equal(unpack_mask(pack_mask(mask), *mask.shape), mask)


@pytest.mark.parametrize("tiles", [1, 4])
@pytest.mark.parametrize("error", [0, -1])
def test_no_rim_of_the_old_table_stays_at_either_resolution(tiles, error):
    (old, table), (ideal, _) = (
        [np.tile(one, (tiles, tiles, 1)[: one.ndim])[1:] for one in over(colour)]
        for colour in (GREEN, BLUE)
    )
    mask, new = grow(table, error) if error else table, np.full_like(old, BLUE)
    lay(hard := old.copy(), new, mask, None)
    lay(soft := old.copy(), new, mask, edge_of(old, outline_of(mask)))
    hard_error, soft_error = (np.abs(one.astype(int) - ideal).sum() for one in (hard, soft))
    assert soft_error < 0.3 * hard_error
    assert np.array_equal(soft[~grow(mask, 2)], old[~grow(mask, 2)])
    assert np.array_equal(soft[grow(mask, -1)], new[grow(mask, -1)])


def test_an_episodes_own_shadows_fall_on_the_banks_table_and_no_others(tmp_path):
    first, second = toy.episodes(2)
    first.frames["front"][:, 24:30, :8] //= 2
    second.frames["front"][:, 24:30, 38:] //= 2
    second.frames["front"][3, 42:, :8] //= 2
    looks = built(tmp_path, [first, second], Background("white table"))
    assert len(looks.bank) == 1
    frames = looks.pick(1, 0).shown(second).frames["front"].mean(-1)
    light = frames / frames[0, 45, 40]
    assert light[0, 27, 3] == pytest.approx(1, abs=0.05)
    assert light[0, 27, 43] < 0.75
    assert light[0, 45, 3] == pytest.approx(1, abs=0.05)
    assert light[3, 45, 3] < 0.65


def test_things_are_drawn_as_in_a_cached_variant(tmp_path):
    episode, recipe = wrist(), Distractors("pink ball", count=2)
    look = built(tmp_path, [episode], recipe).pick(0, 0)
    imagination, real = toy.imagination(recipe), episode.frames["wrist"]
    cached = imagination.apply(episode, imagination.edits(episode)[0]).frames["wrist"]
    frames = look.shown(episode).frames["wrist"]
    painted = (cached != real).any(-1)
    assert painted.sum() > 1000
    assert np.abs(frames.astype(int) - cached)[painted].mean() < 1.5
    assert not ((frames[6] != real[6]).any(-1) & ~look.painted("wrist", 6)).any()


def test_what_a_moving_camera_sees_sticks_to_the_table(tmp_path):
    episode = wrist()
    look = built(tmp_path, [episode], Background("wood"), TextureEditor()).pick(0, 0)
    frames, real = look.shown(episode).frames["wrist"], episode.frames["wrist"]
    to_start = np.linalg.solve(pose(0), pose(6))
    table = episode.masks["wrist"]["table"][0]
    both = cv2.erode(cv2.warpPerspective(table * np.uint8(255), to_start, SIZE), None) == 255
    painted = both & table & (np.abs(frames[0] - real[0].astype(int)).max(-1) > 20)
    moved, unmoved = (
        np.abs(frames[0] - one.astype(int))[painted].mean()
        for one in (cv2.warpPerspective(frames[6], to_start, SIZE), frames[6])
    )
    assert painted.sum() > 200
    assert moved < 0.35 * unmoved
    assert np.array_equal(frames[:, ~table], real[:, ~table])
    assert not ((frames[6] != real[6]).any(-1) & ~look.painted("wrist", 6)).any()


def test_a_frame_that_shows_no_table_stays_as_it_is(tmp_path):
    episode = toy.episode(length=40)
    episode.frames["front"][7] = 240
    masks = episode.masks["front"]
    masks["robot"][7], masks["table"][7] = True, False
    look = built(tmp_path, [episode], Background("blue table")).pick(0, 0)
    assert (look.apply("front", 7, episode.frames["front"][7]) == 240).all()
