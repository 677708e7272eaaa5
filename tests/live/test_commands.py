"""`semaug augment`, `train`, `review` and `eval` with a live dataset."""

import re

import pytest
import torch

from semaug.live import Looks
from semaug.models.checkpoint import load_model, read_checkpoint
from semaug.variants.vetoes import HEADER
from tests.support import live

pytestmark = pytest.mark.slow

FORMAT = "+data.format._target_=tests.support.live.Toys"
BRIEF = (
    *("model=resnet_small", "data.batch_size=4", "data.workers=0", "trainer.accelerator=cpu"),
    *("model.optimiser.cosine=false", FORMAT),
)


@pytest.fixture
def building(tmp_path):
    source = live.source(tmp_path / "source")
    recipe = "masks=dataset", "editor=texture", "augment.prompts=[oak,felt]", "bank=3"
    return f"data.path={source}", *recipe, f"live={tmp_path}/live"


def test_augment_reports_and_review_shows_what_can_be_vetoed(semaug, tmp_path, building):
    metrics = semaug("augment", "made", FORMAT, *building)
    counts = [metrics[f"live/{key}"] for key in ("episodes", "held_out", "bank", "looks")]
    assert (counts, metrics["live/imagined"], metrics["edits/rejected"]) == ([3, 1, 3, 9], 0.5, 0)
    assert (tmp_path / "made/before_after.png").exists()

    semaug("review", "page", FORMAT, f"data.path={tmp_path}/live")
    page, looks = (tmp_path / "page/review.html").read_text(), Looks(tmp_path / "live")
    keys = re.findall(r'class="veto" type="checkbox" autocomplete="off" value="(\w+)"', page)
    assert keys == [*looks.bank, *(looks.of(number)[0].key for number in looks.train)]
    assert page.count("data-film=") == 6

    (file := tmp_path / "saved.txt").write_text(f"{HEADER}\n{keys[0]}\n{keys[-1]}")
    for given in ([f"data.vetoes={file}"], []):
        metrics = semaug("augment", "vetoed", FORMAT, *building, *given)
        assert (metrics["live/looks"], metrics["edits/rejected"]) == (4, 1)
    report = (tmp_path / "vetoed/report.md").read_text()
    assert "| rejected | vetoed | 1 |" in report
    assert "| oak | vetoed | 1 |" in report or "| felt | vetoed | 1 |" in report


def test_training_builds_first_resumes_exactly_and_says_what_it_used(semaug, tmp_path, building):
    built = f"data.path={tmp_path}/live"
    whole = semaug("train", "whole", *BRIEF, *building, "trainer.max_steps=4")
    semaug("train", "parts", *BRIEF, built, "trainer.max_steps=2")
    assert semaug("train", "parts", *BRIEF, built, "trainer.max_steps=4") == whole
    paths = [tmp_path / name / "last.ckpt" for name in ("whole", "parts")]
    weights = (read_checkpoint(path)["state_dict"] for path in paths)
    torch.testing.assert_close(*weights, rtol=0, atol=0)
    assert not list(tmp_path.rglob("*.tar"))

    record, report = load_model(paths[1]).record, (tmp_path / "parts/report.md").read_text()
    assert (record.imagined, record.prompts) == (0.5, ["felt", "oak"])
    assert record.dataset["path"] == str(tmp_path / "source")
    for said in ("Editor: texture", "background, 50% of each batch", "from the live dataset"):
        assert said in report
    scored = semaug("eval", "scored", FORMAT, f"checkpoint={paths[1]}")
    assert scored["action/mae"] == whole["action/mae"]

    semaug("train", "real", *BRIEF, built, "augment=none", "live=true", "trainer.max_steps=1")
    assert load_model(tmp_path / "real/last.ckpt").record.imagination is None
    entry, *_ = Looks(tmp_path / "live").bank
    (tmp_path / "live/vetoes.txt").write_text(f"{HEADER}\n{entry}")
    with pytest.raises(SystemExit, match="have changed since the checkpoint"):
        semaug("train", "parts", *BRIEF, built, "trainer.max_steps=5")


def test_two_ranks_with_workers_share_one_build(semaug, tmp_path, building):
    ranks = "trainer=ddp", "trainer.devices=2", "trainer.max_steps=2", "data.workers=1"
    assert semaug("train", "run", *BRIEF, *building, *ranks)["live/looks"] == 9
    assert load_model(tmp_path / "run/last.ckpt").record.imagined == 0.5


def test_mistakes_are_named(semaug, tmp_path, building):
    built = f"data.path={live.build(tmp_path, name='built').folder}"
    for command, settings, said in (
        ("augment", (*building, f"export={tmp_path}/out"), "To export, set live=null"),
        ("augment", (*building[:-1], f"live={tmp_path}/source/in"), "never writes to"),
        ("augment", (*building[:-1], f"live={tmp_path}"), "lies inside live="),
        ("augment", (building[0], building[-1], "augment=none"), "nothing to imagine"),
        ("augment", (*building[:-2], building[-1], "bank=0"), "bank must be 1 or more"),
        ("train", (built, "data.episodes=0"), "leave out data.episodes"),
        ("train", (built, building[-1]), "a live dataset already"),
    ):
        with pytest.raises(SystemExit, match=said):
            semaug(command, "run", FORMAT, *settings)
    with pytest.raises(SystemExit, match="is a live dataset"):
        semaug("preview", "run", built, "masks=dataset", "editor=texture")
    assert not (tmp_path / "live").exists()
