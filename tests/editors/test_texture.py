import numpy as np
import pytest
from PIL import Image

from semaug import SemaugError
from semaug.editors.texture import TextureEditor

VIEW, MASK = np.full((48, 64, 3), 250, np.uint8), np.ones((48, 64), bool)


def paint(editor, seed=0, prompt="anything"):
    return editor.resurface(VIEW, MASK, prompt, seed)


def test_the_seed_alone_chooses_a_pattern():
    editor = TextureEditor()
    assert np.array_equal(paint(editor), paint(editor, prompt="wood"))
    pictures = [paint(editor, seed) for seed in range(10)]
    assert len({picture.tobytes() for picture in pictures}) == 10
    assert all(picture.std((0, 1)).max() > 3 for picture in pictures)


@pytest.mark.parametrize(
    ("name", "mode"), [("a.JPG", "RGB"), ("é/b.png", "RGBA"), ("c.png", "P"), ("d.tiff", "CMYK")]
)
def test_a_photo_is_laid_on_the_table_however_it_was_saved(tmp_path, name, mode):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    Image.new("RGB", (90, 60), (204, 51, 0)).convert(mode).save(tmp_path / name)
    (tmp_path / "._a.JPG").write_text("macOS leaves these")
    (tmp_path / "notes.txt").write_text("the lab's table")
    colour = paint(TextureEditor(str(tmp_path))).mean((0, 1))
    np.testing.assert_allclose(colour, np.array([204, 51, 0]) * 0.9, atol=3)


def test_the_key_follows_the_photos_content_and_not_their_names(tmp_path):
    def described():
        return TextureEditor(str(tmp_path)).describe()

    Image.new("RGB", (8, 8), "red").save(tmp_path / "a.png")
    before = described()
    (tmp_path / "a.png").rename(tmp_path / "b.png")
    assert described() == before
    Image.new("RGB", (9, 9), "blue").save(tmp_path / "b.png")
    assert described() != before


def test_a_folder_without_readable_photos_is_explained(tmp_path):
    with pytest.raises(SemaugError, match="no photos in"):
        TextureEditor(str(tmp_path / "absent")).load()
    (tmp_path / "table.jpg").write_text("cut short")
    with pytest.raises(SemaugError, match=r"table\.jpg can't be read"):
        TextureEditor(str(tmp_path)).load()
