from transformers import CLIPModel
from transformers.utils.logging import enable_progress_bar

from semaug.store.pretrained import Pretrained


def test_loading_draws_no_bar_and_leaves_the_callers_bars_alone(random_clip, capsys):
    enable_progress_bar()
    Pretrained(random_clip, "").load(CLIPModel)
    assert "Loading weights" not in capsys.readouterr().err
    CLIPModel.from_pretrained(random_clip)
    assert "Loading weights" in capsys.readouterr().err
