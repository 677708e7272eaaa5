"""Looks whose seed chooses their light, their viewpoint, and the stages that they leave out."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from semaug.data.jitter import Jitter
from semaug.data.live_module import LiveBatches
from semaug.data.sampler import Sample
from semaug.editors.per_frame import PerFrame
from semaug.imagine import gate
from semaug.imagine.background import Background, Room
from semaug.imagine.composed import Composed, Some, Sometimes
from semaug.imagine.distractors import Distractors
from semaug.imagine.lighting import Lighting
from semaug.imagine.swap import Swap
from semaug.imagine.viewpoint import Viewpoint
from semaug.live.files import episode_file
from semaug.live.memo import Memo
from semaug.live.sharing import TRIES
from semaug.masks.dataset import DatasetMasks
from semaug.reports.live_summary import count_looks
from semaug.reports.report import Report
from semaug.store.codec import Codec
from semaug.windows import History
from tests.imagine.test_some import BlankRoom
from tests.support import live, toy


def built(tmp_path, recipe, editor=None):
    live.source(tmp_path / "source", count=1)
    return live.build(tmp_path, recipe, editor, bank=1)


def drawn(looks, look, camera="front", step=3):
    return look.apply(camera, step, looks.episodes[0].frames[camera][step])


@pytest.mark.parametrize("recipe", [Lighting(), Viewpoint()])
def test_every_look_is_new_and_costs_no_disk(tmp_path, recipe):
    looks = built(tmp_path, recipe)
    assert looks.manifest["format"] == 2
    assert len(looks.records[0]["variants"]) == 1
    assert not [path for path in looks.folder.rglob("*") if path.suffix in (".bin", ".png")]
    frames = [drawn(looks, looks.pick(0, draw)).tobytes() for draw in [*range(20), 0]]
    assert len(set(frames)) == 20
    assert frames[0] == frames[-1]
    # The toy's cameras show the same frames. They share a light, but not a move.
    look, moved = looks.pick(0, 0), isinstance(recipe, Viewpoint)
    assert (drawn(looks, look) != drawn(looks, look, "side")).any() == moved
    assert (look.reshaped("front", 0) is not None) == moved
    assert look.provenance["whole_frame"]
    assert look.provenance["look"]["seed"] == look.seed != looks.pick(0, 1).seed


def test_a_dataset_that_needs_no_new_format_keeps_the_first(tmp_path):
    assert built(tmp_path, Background("blue table")).manifest["format"] == 1


@pytest.mark.slow
def test_each_look_leaves_out_stages_by_their_chances(tmp_path):
    chances = {
        Room("teal walls"): 0.3,
        Background("blue table"): 0.6,
        Distractors("pink ball", count=1): 0.5,
        Lighting(): 0.2,
        Viewpoint(): 0.8,
    }
    looks = built(tmp_path, Some([Sometimes(*one) for one in chances.items()]))
    picked = [looks.pick(0, draw) for draw in range(1000)]
    stages = [tuple(look.provenance["look"]["stages"]) for look in picked]
    counts = Counter(name for one in stages for name in one)
    assert [count / 1000 for count in map(counts.get, (r.describe()["name"] for r in chances))] == (
        pytest.approx([*chances.values()], abs=0.05)
    )
    assert all(stages)
    real, masks = looks.episodes[0].frames["front"][3], looks.episodes[0].masks["front"]
    for name, prompt, region in (
        ("room", "teal walls", "wall"),
        ("background", "blue table", "table"),
    ):
        look = picked[stages.index((name,))]
        assert ((drawn(looks, look) != real).any(-1) == masks[region][3]).all()
        assert [look.prompt] == [one["prompt"] for one in look.provenance["bank"]] == [prompt]
        assert "whole_frame" not in look.provenance
    assert (
        picked[stages.index(("distractors", "viewpoint"))].prompt == "pink ball, another viewpoint"
    )


def test_a_rejected_stage_is_left_out_and_reported(tmp_path):
    recipe = Some([Room(["teal walls", "pink walls"]), Background("blue table"), Lighting()])
    looks = built(tmp_path, recipe, BlankRoom())
    (look,) = looks.of(0)
    assert look.prompt == "blue table, another light"
    count_looks(looks, report := Report({}))
    assert [row[0] for row in report.tables[0].rows] == ["without room"]


def test_the_table_that_fills_an_objects_old_place_is_never_left_out(tmp_path):
    table = Sometimes(Background("yellow table"), 0.1)
    looks = built(tmp_path, Composed([table, Swap("red cube", "blue ball", reshape=True)]))
    assert all("yellow table" in looks.pick(0, draw).prompt for draw in range(20))


@pytest.mark.slow
def test_what_a_loader_keeps_changes_no_pixel(tmp_path, monkeypatch):
    find = DatasetMasks.find
    monkeypatch.setattr(DatasetMasks, "find", lambda *asked: replace(find(*asked), estimated=True))
    monkeypatch.setattr("semaug.imagine.gate.check", lambda *_, **__: None)
    recipes = [
        Room(["teal walls", "red walls"]),
        Background(live.TABLES),
        Distractors(["pink ball", "blue ball"], count=1),
        Lighting(),
    ]
    live.source(tmp_path / "source", count=2)
    looks = live.build(tmp_path, Some([Sometimes(one, 0.6) for one in recipes]), held_out=0)
    batches = LiveBatches(History(32, frames=2), live.CAMERAS, Jitter(0, 0), looks, Codec())
    for seed in range(60):
        number, step, imagined = seed % 2, 1 + seed % 5, seed % 3 > 0
        batch = batches[[Sample(episode_file(looks.folder, number), step, imagined, seed)]]
        episode = looks.episodes[number]
        episode = looks.pick(number, seed).shown(episode) if imagined else episode
        frames = episode.video("side").read([step - 1, step])
        assert np.array_equal(
            batch["frames"][0, :, 1], [Codec().as_trained_on(f, 32) for f in frames]
        )


def test_a_memo_stops_at_its_limit():
    memo, made = Memo(2500), []
    for key in [*range(5)] * 2:
        memo.get(key, lambda key: made.append(key) or (np.zeros(1000, np.uint8),), key)
    assert made == [0, 1, 2, 3, 4, 2, 3, 4]


def test_an_episodes_variants_share_one_judged_table_and_one_failed_room(tmp_path, monkeypatch):
    judged, check = Counter(), gate.check

    def counting(episode, painted, *more):
        stages = painted["front"].stages()
        judged.update(one.kind for one in stages if not one.passed and one.spill is None)
        check(episode, painted, *more)

    monkeypatch.setattr(gate, "check", counting)
    things = Distractors("pink ball", count=1, variants=5)
    looks = built(
        tmp_path,
        Some([Room([f"{n} walls" for n in range(5)]), Background("blue table"), things]),
        BlankRoom(),
    )
    assert len(looks.of(0)) == 5
    # The table's entry is judged once more, on its own.
    assert judged == {"room": TRIES, "surface": 2}


def test_with_patches_it_is_the_variant_that_leaves_stages_out(tmp_path):
    parts = [Sometimes(one, 0.5) for one in (Background(live.TABLES, variants=9), Lighting())]
    looks = built(tmp_path, Some(parts, variants=8), PerFrame(toy.Flood()))
    assert len(looks.of(0)) <= 8
    stages = {tuple(looks.pick(0, draw).provenance["look"]["stages"]) for draw in range(100)}
    assert stages == {("background",), ("lighting",), ("background", "lighting")}
