"""Choosing looks, and what they draw."""

import json
import os
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from semaug import SemaugError
from semaug.compositing.edited_video import EditedVideo
from semaug.editors.per_frame import PerFrame
from semaug.episode import Edit
from semaug.imagine.background import Background, Room
from semaug.imagine.composed import Composed
from semaug.imagine.distractors import Distractors
from semaug.imagine.fixture import Fixture
from semaug.imagine.instruction import InstructionOnly
from semaug.imagine.mixed import Mixed, TaskFilter
from semaug.imagine.swap import Swap
from semaug.live import Looks
from semaug.origin import Column
from semaug.variants.vetoes import HEADER, episode_veto, mask_veto
from tests.support import live, toy

pytestmark = pytest.mark.slow

BACKGROUND, SWAP = Background(live.TABLES), Swap("red cube", "blue cube")
THINGS = Distractors(["orange ball", "small pink sponge"], count=2)


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    return live.build(tmp_path_factory.mktemp("tables"))


def drawn(looks, number, look, camera="front"):
    return look.on(looks.episodes[number]).frames[camera]


def is_near(pixels, name, levels=3):
    return np.abs(np.median(pixels, 0) - toy.COLOURS[name]).max() <= levels


def test_every_episode_gets_every_entry_in_all_cameras_and_steps(tables):
    for number in tables.train:
        picked = {one.prompt: one for one in (tables.pick(number, draw) for draw in range(30))}
        assert set(picked) == set(live.TABLES)
        table = tables.episodes[number].masks["front"]["table"]
        for prompt, look in picked.items():
            for camera in live.CAMERAS:
                for frame, mask in zip(drawn(tables, number, look, camera), table, strict=True):
                    assert is_near(frame[mask], prompt.split()[0])


def test_a_choice_depends_on_its_arguments_alone(tables):
    def choices(looks, seed, kind=int):
        chosen = (looks.choose(n, kind(draw), seed) for n in looks.train for draw in range(200))
        return [look and look.prompt for look in chosen]

    first = choices(tables, 0)
    assert first == choices(pickle.loads(pickle.dumps(tables)), 0, np.int64)
    assert first != choices(tables, 1)
    assert first.count(None) / len(first) == pytest.approx(0.5, abs=0.06)
    fewer = choices(Looks(tables.folder, imagined=0.25), 0)
    assert fewer.count(None) / len(fewer) == pytest.approx(0.75, abs=0.06)


def test_episodes_with_looks_make_up_for_others_but_stay_real_at_times(tmp_path):
    def lose(count):
        return lambda episodes: [one.masks["front"].pop("table") for one in episodes[:count]]

    assert live.build(tmp_path, change=lose(1), held_out=0).share == pytest.approx(0.5)
    assert live.build(tmp_path, change=lose(3), held_out=0, name="few").share == 0.75 / 4


@pytest.mark.parametrize(
    ("recipe", "editor"),
    [
        (SWAP, None),
        (Swap("red cube", "blue ball"), None),
        (Swap("red cube", "green cube"), None),
        (Fixture("green cube", "blue bowl", keep_instruction=True), None),
        (Room("blue walls"), None),
        (Background("blue table"), None),
        (Background("blue table"), PerFrame(toy.Flood())),
        (Distractors("orange ball"), None),
        (InstructionOnly("red cube", "blue cube"), None),
        (Composed([Background("yellow table"), Room("purple walls"), SWAP]), None),
        (Composed([Background("yellow table"), Swap("red cube", "blue ball")]), None),
        (Composed([Background("yellow table"), SWAP, Distractors("orange ball")]), None),
    ],
)
def test_a_look_shows_and_says_what_an_export_would(tmp_path, recipe, editor):
    looks = live.build(tmp_path, recipe, editor, bank=1)
    number, imagination = looks.train[-1], toy.imagination(recipe, editor)
    episode, (look,) = looks.episodes[number], looks.of(number)
    expected = imagination.apply(episode, imagination.edits(episode)[0])
    assert look.task(0) == look.on(episode).instruction == expected.instruction
    for camera in live.CAMERAS:
        frames = drawn(looks, number, look, camera)
        gaps = np.abs(frames - expected.frames[camera].astype(int)).max(-1)
        assert gaps.mean() < 2
        assert np.mean(gaps > 24) < 0.002
        changed = (frames != episode.frames[camera]).any(-1)
        assert changed.any() == recipe.paints
        assert not (changed & ~np.array([look.painted(camera, t) for t in range(8)])).any()
        assert not changed[episode.masks[camera]["robot"]].any()


def test_a_repainted_object_goes_with_any_table_and_a_new_shape_with_its_own(tmp_path):
    free = live.build(tmp_path, Composed([BACKGROUND, SWAP]))
    assert [(len(free.of(n)), free.count(n)) for n in free.train] == [(1, 3)] * 3
    pinned = live.build(tmp_path, Composed([BACKGROUND, Swap("red cube", "blue ball")]), name="b")
    for number in pinned.train:
        assert len(pinned.of(number)) == pinned.count(number) == 3
        assert len({look.prompt for look in pinned.of(number)}) == 3
        assert pinned.of(number)[0].reshaped("front", 0).any()
        assert free.of(number)[0].reshaped("front", 0) is None


def test_any_thing_that_fits_stands_at_a_site_unless_the_instruction_names_its_kind(tmp_path):
    live.source(tmp_path / "source")
    (tmp_path / "source/3.toy").write_text("3 push the red cube to the ball")
    looks = live.build(tmp_path, THINGS, bank=2, held_out=0)
    # A small sponge fits where a ball does, but not the other way round.
    prompts = {looks.pick(0, draw).prompt for draw in range(40)}
    assert sorted(prompt.count("ball") for prompt in prompts) == [0, 1]
    assert {looks.pick(3, draw).prompt for draw in range(40)} == {
        ", ".join(["small pink sponge"] * 2)
    }


def test_the_recipes_of_a_mix_are_equally_likely(tmp_path):
    swaps = Swap("red cube", ["blue cube", "yellow cube", "purple cube"])
    looks = live.build(tmp_path, Mixed([TaskFilter(BACKGROUND, "push *"), swaps]))
    tasks = [looks.pick(looks.train[0], draw).task(0) for draw in range(400)]
    assert len(set(tasks)) == 4
    assert tasks.count("push the red cube") / 400 == pytest.approx(0.5, abs=0.08)


def test_later_tasks_and_text_columns_follow_a_swap(tmp_path):
    def retell(episodes):
        for place, one in enumerate(episodes):
            columns = {"subtask": Column(np.array(["reach for the red cube"] * 8))}
            origin = replace(one.origin, columns=columns.copy)
            episodes[place] = replace(one, later_tasks=((5, "lift the red cube"),), origin=origin)
        told.extend(episodes)

    told = []
    looks = live.build(tmp_path, SWAP, change=retell)
    (look,) = looks.of(number := looks.train[0])
    assert [look.task(4), look.task(5)] == ["push the blue cube", "lift the blue cube"]
    assert look.on(told[number]).origin.columns()["subtask"].values[0] == "reach for the blue cube"


class Dimmer:
    """A recipe from outside, which changes the whole frame."""

    paints = False

    def describe(self):
        return {"name": "dimmer"}

    def edits(self, episode):
        return [Edit(None, "dusk", episode.instruction)]

    def draw(self, step, frame):
        return frame // 2

    def paint(self, episode, edit, masks, editor):
        return {name: EditedVideo.whole(episode.video(name), self) for name in episode.frames}


class Painter:
    """An editor from outside, which paints whole clips."""

    def describe(self):
        return {"name": "painter"}

    def edit(self, clips, change):
        return [np.full_like(clip.frames, toy.COLOURS["blue"]) for clip in clips]


def test_recipes_and_editors_from_outside_work_through_patches(tmp_path):
    looks = live.build(tmp_path, Composed([Background("blue table"), Dimmer()]), Painter())
    (look,) = looks.of(number := looks.train[0])
    table = looks.episodes[number].masks["front"]["table"]
    assert is_near(2 * drawn(looks, number, look)[table], "blue", levels=5)
    assert look.provenance["whole_frame"]
    assert not looks.bank


def test_vetoes_hold_when_they_are_given_after_the_build(tmp_path):
    looks = live.build(tmp_path, held_out=0)
    entry = next(key for key, one in looks.bank.items() if one["prompt"] == "blue table")
    names = [record["recording"] for record in looks.records.values()]
    mask = mask_veto(names[1], looks.manifest["made_with"], "table")
    lines = [HEADER, entry, episode_veto(names[0]), mask, looks.of(2)[0].key]
    (file := tmp_path / "vetoes.txt").write_text("\n".join(lines))
    given = Looks(looks.folder, file)
    shutil.copy(file, looks.folder)
    for vetoed in (given, Looks(looks.folder), live.build(tmp_path, held_out=0)):
        assert [vetoed.count(number) for number in range(4)] == [0, 0, 0, 2]
        assert {vetoed.pick(3, draw).prompt for draw in range(30)} == set(live.TABLES[1:])
        assert not any(vetoed.choose(0, draw) for draw in range(30))


def test_a_source_that_moved_or_changed_is_named(tmp_path):
    folder = live.build(tmp_path).folder
    moved = (tmp_path / "source").rename(tmp_path / "moved")
    with pytest.raises(SemaugError, match=r"no longer at .*source\. "):
        Looks(folder)
    manifest = json.loads((folder / "live.json").read_text())
    manifest["reading"]["path"] = str(moved)
    (folder / "live.json").write_text(json.dumps(manifest))
    os.utime(moved / "1.toy", (1, 1))
    assert Looks(folder).source == moved
    (moved / "1.toy").write_text("7 push the red cube")
    with pytest.raises(SemaugError, match=r"has changed since .* in '1\.toy'"):
        Looks(folder)


def test_wrong_arguments_and_damaged_files_are_explained(tmp_path):
    looks = live.build(tmp_path)
    look, frame = looks.of(looks.train[0])[0], np.zeros((48, 48, 3), np.uint8)
    with pytest.raises(SemaugError, match="as it was recorded"):
        look.apply("front", 0, frame[:24])
    with pytest.raises(SemaugError, match="no step 8"):
        look.apply("front", 8, frame)
    with pytest.raises(SemaugError, match="no episode 9"):
        looks.choose(9, 0)
    with pytest.raises(SemaugError, match="isn't a live dataset"):
        Looks(tmp_path)
    with pytest.raises(SemaugError, match="format of your own"):
        _ = Looks(looks.folder).episodes
    for path in looks.folder.glob("masks/*"):
        path.write_bytes(path.read_bytes()[:80])
    with pytest.raises(SemaugError, match="missing or damaged"):
        look.apply("front", 3, frame)
    (looks.folder / "live.json").write_text('{"format": 3}')
    with pytest.raises(SemaugError, match="later version"):
        Looks(looks.folder)


@pytest.mark.slow
def test_reading_imports_no_model(tables):
    program = (
        "import sys, numpy, semaug.live\n"
        "looks = semaug.live.Looks(sys.argv[1])\n"
        "looks.pick(looks.train[0], 0).apply('front', 0, numpy.zeros((48, 48, 3), 'uint8'))\n"
        "assert not {'torch', 'transformers'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", program, tables.folder], check=True)
