import cv2
import numpy as np
import pytest

from semaug.masks.appearance import Appearance


@pytest.mark.parametrize("box", [np.s_[20:30, 25:40], np.s_[:9, :9], np.s_[50:, 40:], np.s_[:0]])
def test_what_is_foreign_in_a_mask_is_so_in_the_whole_frame(box):
    own = cv2.resize(np.random.default_rng(0).random((20, 20)), (64, 64)) > 0.5
    frame = np.where(own[..., None], *np.uint8([(200, 30, 30), (90, 90, 200)]))
    look, mask = Appearance(frame, own), np.zeros_like(own)
    mask[box] = True
    everywhere = look.foreign(frame, np.ones_like(own))
    assert 0.3 < everywhere.mean() < 0.7
    assert np.array_equal(look.foreign(frame, mask), everywhere & mask)
