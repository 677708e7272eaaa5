import numpy as np
import pytest

from semaug.editors.base import Change, Clip
from semaug.editors.hue import HueEditor
from semaug.editors.small.vocabulary import COLOURS
from semaug.errors import Rejected
from semaug.video import ArrayVideo


def shifted(old, change):
    """A thing of this colour, whose first row lies in shade."""
    frames = np.full((2, 4, 4, 3), COLOURS[old], np.uint8)
    frames[:, 0] //= 2
    masks = np.ones(frames.shape[:3], bool)
    (new,) = HueEditor().edit([Clip(ArrayVideo(frames), list(masks), list(~masks))], change)
    return new.astype(int)


@pytest.mark.parametrize(
    ("old", "new"), [("green", "blue"), ("white", "orange"), ("green", "black"), ("brown", "white")]
)
def test_a_thing_gets_the_named_colour_and_keeps_its_shading(old, new):
    frames = shifted(old, Change("repaint", f"{old} bowl", f"{new} bowl"))
    lit = frames[0, 1, 0]
    assert min(COLOURS, key=lambda name: np.abs(lit - COLOURS[name]).sum()) == new
    assert frames[0, 0, 0].max() == pytest.approx(lit.max() / 2, rel=0.1)
    assert np.array_equal(*frames)


def test_the_seed_chooses_a_colour_that_the_prompt_leaves_open():
    changes = (Change("surface", "table", "table", seed) for seed in (0, 0, 1))
    first, again, other = (shifted("brown", change) for change in changes)
    assert np.array_equal(first, again)
    assert np.abs(first - other).max() > 40


def test_it_makes_no_new_shape():
    with pytest.raises(Rejected, match="no new shape"):
        shifted("green", Change("reshape", "green bag", "blue cloth"))
