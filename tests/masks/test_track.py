import numpy as np
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

from semaug.masks.track import Track


@given(arrays(bool, array_shapes(min_dims=3, max_dims=3, max_side=11)))
def test_masks_of_any_shape_survive_storage(masks):
    track = Track.from_bytes(Track.of(masks).to_bytes())
    np.testing.assert_array_equal(list(track), masks)
    assert track.any() == masks.any()
