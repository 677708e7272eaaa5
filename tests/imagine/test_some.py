"""Compositions whose variants can do without some of their stages."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from semaug.errors import Rejected, SemaugError
from semaug.imagine.background import Background, Room
from semaug.imagine.composed import Composed, Some, Sometimes, absent_by_chance
from semaug.imagine.distractors import Distractors
from semaug.imagine.lighting import Lighting
from semaug.imagine.mixed import Mixed, TaskFilter
from semaug.imagine.swap import Swap
from semaug.imagine.viewpoint import Viewpoint
from semaug.reports.edit_summary import count_edits
from semaug.reports.report import Report
from semaug.store.cache import Cache
from semaug.store.codec import Codec
from semaug.variants.store import VariantStore
from tests.support import toy


class BlankRoom(toy.Flood):
    def resurface(self, view, mask, prompt, seed, like=None):
        return view * 0 if "walls" in prompt else super().resurface(view, mask, prompt, seed)


def walled():
    episode = toy.episode()
    masks = episode.masks["front"]
    masks["wall"] = masks["table"] & (np.arange(toy.SIZE) < 8)[:, None]
    masks["table"] &= ~masks["wall"]
    return episode


def first(recipe, episode, editor=None):
    imagination = toy.imagination(recipe, editor)
    return imagination.apply(episode, imagination.edits(episode)[0])


def test_each_stage_is_drawn_by_its_chance_and_never_none():
    rng = np.random.default_rng(0)
    absent = Counter(absent_by_chance([0.2, 0.5, 1], rng) for _ in range(2000))
    shares = [sum(count for one, count in absent.items() if n not in one) / 2000 for n in range(3)]
    assert shares == pytest.approx([0.2, 0.5, 1], abs=0.03)
    assert {absent_by_chance([1e-9, 0, 1e-9], rng) for _ in range(50)} == {
        frozenset({0, 1}),
        frozenset({1, 2}),
    }


def test_variants_hold_each_mix_of_stages_and_say_which():
    recipe = Some(
        [Sometimes(Viewpoint(variants=20), 0.5), Sometimes(Background("blue table"), 0.5)]
    )
    imagination, episode = toy.imagination(recipe), toy.episode()
    edits = {edit.prompt: edit for edit in imagination.edits(episode)}
    assert set(edits) == {"blue table", "another viewpoint", "blue table + another viewpoint"}
    for prompt, edit in edits.items():
        new = imagination.apply(episode, edit)
        frame = new.frames["front"][0].astype(int)
        assert (np.median(frame[..., 2] - frame[..., 0]) > 50) == ("blue" in prompt)
        assert ("whole_frame" in new.provenance) == ("viewpoint" in prompt)
        assert "left_out" not in new.provenance


def test_a_stage_that_the_gate_rejects_is_left_out_alone():
    recipes, episode = [Room("teal walls"), Background("blue table")], walled()
    with pytest.raises(Rejected, match="blank"):
        first(Composed(recipes), episode, BlankRoom())
    new = first(Some(recipes), episode, BlankRoom())
    assert list(new.provenance["left_out"]) == ["room"]
    assert "blank" in new.provenance["left_out"]["room"]
    assert (new.frames["front"] == first(recipes[1], episode).frames["front"]).all()
    with pytest.raises(Rejected, match=r"room: .*blank"):
        first(Some(recipes[:1]), episode, BlankRoom())


def test_stages_that_find_nothing_or_do_not_fit_are_counted(tmp_path):
    recipe = Some([Room("teal walls"), Distractors("blue cube"), Lighting(variants=2)])
    store = VariantStore(toy.imagination(recipe), Cache(tmp_path), Codec())
    outcomes = [toy.make(store, variant) for variant in store.variants(toy.episode())]
    count_edits(outcomes, store.cache, report := Report({}))
    assert report.metrics["edits/made"] == 2
    rows = {what: (why, count) for what, why, count in report.tables[0].rows}
    assert set(rows) == {"without room", "without distractors"}
    assert "look_alikes" in rows["without distractors"][0]
    assert rows["without room"][1] == "2"


def test_an_episode_that_no_recipe_fits_gets_no_variant():
    assert not Some([TaskFilter(Lighting(), "pick *"), Distractors("blue cube")]).edits(
        toy.episode()
    )


def test_light_and_viewpoint_come_last_however_recipes_are_nested():
    some = Some([Viewpoint(), Distractors("pink ball"), Lighting(), Background("blue table")])
    orders = {
        Composed([some, Swap("red cube", "yellow cube")]): "background swap distractors",
        Composed([Mixed([Viewpoint()]), Lighting(), Distractors("pink ball")]): "distractors",
    }
    for recipe, masked in orders.items():
        stages = toy.imagination(recipe).stages(one := toy.episode(), recipe.edits(one)[0])
        assert [stage.name for stage in stages] == [*masked.split(), "lighting", "viewpoint"]


def test_a_stage_that_changes_the_instruction_cannot_be_left_out():
    with pytest.raises(SemaugError, match="also=swap"):
        Some([Swap("red cube", "blue cube"), Lighting()]).edits(toy.episode())
    keeping = Swap("red cube", "blue cube", keep_instruction=True)
    assert Some([keeping, Lighting()]).edits(replace(toy.episode(), instruction="push it"))


@pytest.mark.parametrize("chance", [0, 1.5, "often", float("nan")])
def test_a_chance_is_a_share_above_zero(chance):
    with pytest.raises(SemaugError, match=r"augment\.chance must be"):
        Sometimes(Lighting(), chance)
