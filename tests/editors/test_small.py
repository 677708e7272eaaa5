"""These run the shipped weights."""

import numpy as np
import pytest

from semaug import SemaugError
from semaug.editors.loop import to_pixels, to_tensors
from semaug.editors.objects import repaint
from semaug.editors.small import SmallEditor
from semaug.editors.small_network import SHIPPED
from semaug.editors.vocabulary import COLOURS
from semaug.errors import Rejected
from tests.support import toy

NAMES = [name for name in COLOURS if name != "gray"]


@pytest.fixture(scope="module")
def editor():
    return SmallEditor(device="cpu")


def nearest(colour):
    return min(NAMES, key=lambda name: np.linalg.norm(colour - COLOURS[name]))


def cube_pixels(editor, prompt):
    episode = toy.episode()
    masks = episode.masks["front"]["red cube"] & ~episode.masks["front"]["robot"]
    (layer,) = repaint(editor, [(episode.video("front"), masks)], prompt, 0)
    frames = enumerate(episode.frames["front"])
    return np.stack([layer.draw(step, frame)[masks[step]] for step, frame in frames])


def test_the_weights_are_small():
    assert SHIPPED.stat().st_size <= 15e6


@pytest.mark.parametrize("colour", NAMES)
def test_an_object_gets_the_colour_of_the_prompt_in_every_frame(editor, colour):
    assert {nearest(mean) for mean in cube_pixels(editor, f"{colour} cube").mean(1)} == {colour}


def test_a_surface_gets_the_colour_and_the_pattern(editor):
    plain, checkered = (
        editor.swatch(f"blue {kind} tablecloth", 0) for kind in ("plain", "checkered")
    )
    assert nearest(plain.mean((0, 1))) == "blue"
    assert checkered[..., 2].mean() > checkered[..., 0].mean() + 30
    assert plain.std((0, 1)).max() < 12 < 35 < checkered.std((0, 1)).max()


def test_batch_size_changes_no_pixel(editor):
    one_by_one = cube_pixels(SmallEditor(batch_size=1, device="cpu"), "blue cube")
    assert np.abs(one_by_one.astype(int) - cube_pixels(editor, "blue cube")).max() <= 1


def test_it_warns_once_about_words_that_it_never_learned(editor, caplog):
    for prompt in ("green cube", "shiny trumpet", "shiny trumpet"):
        cube_pixels(editor, prompt)
    (warning,) = caplog.messages
    assert "'shiny', 'trumpet'" in warning


def test_nan_never_passes_for_black():
    images, _ = to_tensors(np.zeros((1, 2, 2, 3), np.uint8), np.zeros((1, 2, 2), bool))
    with pytest.raises(Rejected, match="NaN"):
        to_pixels(images * np.nan)


def test_other_files_are_refused_as_weights(tmp_path):
    (path := tmp_path / "weights").write_text("no weights")
    with pytest.raises(SemaugError, match="won't load"):
        SmallEditor(str(path)).load()
