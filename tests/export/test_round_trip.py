"""From a source on disk to its export: nothing is lost, and nothing false is said."""

import io
import json
import shutil
from dataclasses import replace

import av
import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from semaug import SemaugError, open_dataset
from semaug.compositing.edited_video import EditedVideo
from semaug.export.dataset import export
from semaug.formats.lerobot.depth import picture_files
from semaug.imagine.instruction import InstructionOnly
from semaug.imagine.viewpoint import Viewpoint
from semaug.masks.base import Found
from semaug.masks.track import Track
from semaug.origin import Column, Depth, Origin
from semaug.store.cache import Cache
from semaug.store.codec import Codec
from semaug.store.recordings import groups, recording_of
from tests.support import hdf5, rlds, toy

CAMERA, DEPTH, STEPS = "observation.images.cam", "observation.images.cam_depth", 8
TASK, SUBTASKS = "put the red cube in the bin", ["grasp the red cube", "open the bin"]
GREEN = toy.imagination(InstructionOnly("red cube", "green cube"))


def picture(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return {"bytes": file.getvalue(), "path": ""}


def lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def readings(number):
    return np.random.default_rng(number).integers(1, 4096, (STEPS, 16, 18), np.uint16)


def source(root, numbers=(0, 1), size=(16, 16), columns=lambda _: {}, facts=None, features=None):
    """LeRobot v2.1, whose robot rests for three steps. Actions start with the number."""
    (root / "meta").mkdir(parents=True)
    (root / "data/chunk-000").mkdir(parents=True)
    features = {CAMERA: {"dtype": "image"}, **(features or {})}
    info = {"codebase_version": "v2.1", "fps": 10, "features": features, "site": "lab 2"}
    (root / "meta/info.json").write_text(json.dumps(info))
    lines(root / "meta/tasks.jsonl", [{"task_index": 0, "task": TASK}])
    listed = zip(numbers, facts or [{}] * len(numbers), strict=True)
    lines(root / "meta/episodes.jsonl", [{"episode_index": n, **own} for n, own in listed])
    for number in numbers:
        moved = (np.arange(STEPS) - 2).clip(0)
        frames = [np.full((*size, 3), 25 * step + number, np.uint8) for step in range(STEPS)]
        table = {
            "action": np.stack([number + moved / 7, moved / 3], 1).tolist(),
            "observation.state": (number + moved / 9).tolist(),
            "task_index": [0] * STEPS,
            CAMERA: [picture(frame) for frame in frames],
        }
        path = root / f"data/chunk-000/episode_{number:06d}.parquet"
        pq.write_table(pa.table(table | columns(number)), path)
    return root


def exported(folder, episodes, imagination=GREEN, name="out", held_out=0):
    cache = Cache(folder / "cache")
    export(episodes, folder / name, imagination, cache, Codec(), held_out=held_out)
    return list(open_dataset(folder / name))


def rows(path):
    return pq.read_table(path).to_pylist()


FACTS = st.fixed_dictionaries(
    {},
    optional={
        "success": st.booleans(),
        "operator": st.sampled_from(["Zoë", "red cube fan", "=1+1"]),
        "scores": st.lists(st.integers(-9, 9), min_size=1, max_size=3),
    },
)


@settings(max_examples=12)
@given(
    st.lists(st.integers(0, 20), min_size=2, max_size=3, unique=True).flatmap(
        lambda numbers: st.tuples(st.just(numbers), st.tuples(*[FACTS] * len(numbers)))
    ),
    st.sampled_from([(16, 16), (9, 21), (4, 702)]),
    st.sampled_from([{}, {"trim_idle": True}, {"fps": 5, "absolute": True}]),
    st.sampled_from(["int16", "float64", "bool"]),
    st.sampled_from([0, 0.4]),
)
@pytest.mark.slow
def test_each_exported_episode_is_its_source(tmp_path_factory, listed, size, reading, kind, share):
    def columns(number):
        sensor = np.random.default_rng(number).normal(0, 9, STEPS).astype(kind)
        return {"sensor": sensor, "step": [SUBTASKS[n // 6] for n in range(STEPS)]}

    (numbers, facts), folder = listed, tmp_path_factory.mktemp("trip")
    root = source(folder / "in", numbers, size, columns, facts)
    before = {one.origin.number: one for one in open_dataset(root, **reading)}
    mixed = exported(folder, before.values(), held_out=share)
    spare = list(open_dataset(folder / "out-held-out")) if share else []
    real = [int(one.actions[0, 0]) for one in [*mixed, *spare] if not one.provenance]
    assert sorted(real) == sorted(numbers)
    assert len(mixed) == 2 * (len(numbers) - len(spare))
    for new in [*mixed, *spare]:
        old = before[number := int(new.actions[0, 0])]
        np.testing.assert_equal((new.actions, new.state), (old.actions, old.state))
        assert np.abs(new.frames[CAMERA].astype(int) - old.frames[CAMERA]).max() <= 3
        theirs, ours = old.origin.columns(), new.origin.columns()
        np.testing.assert_array_equal(ours["sensor"].values, theirs["sensor"].values, strict=True)
        thing = "green" if new.provenance else "red"
        told = [text.replace("red", thing) for text in [TASK, *theirs["step"].values]]
        assert [new.instruction, *ours["step"].values] == told
        known = {name: one for name, one in new.origin.facts().items() if one is not None}
        assert known == facts[numbers.index(number)]
        assert groups([recording_of(new), recording_of(old)]) == [0, 0]
        if new.provenance:
            assert new.provenance["source"]["name"] == f"episode {number}"
            assert not any(number == one.actions[0, 0] for one in spare)
    stated = json.loads((folder / "out/meta/info.json").read_text())["features"][CAMERA]["info"]
    with av.open(next(folder.glob("out/videos/*/*/*.mp4"))) as video:
        codec = video.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == (stated["video.codec"], "yuv420p")


def test_a_size_that_the_user_sets_holds_for_an_export(tmp_path):
    export([toy.episode()], tmp_path / "out", None, Cache(tmp_path), Codec(max_side=24))
    assert open_dataset(tmp_path / "out")[0].video("observation.images.front").shape[1] == 24


@pytest.mark.parametrize("imagination", [GREEN, toy.imagination()])
def test_texts_follow_the_edit_and_the_others_stay(tmp_path, imagination):
    texts = {
        "subtask": ("grasp the red cube", "grasp the green cube"),
        "annotation.human.coarse_action": ("Lift the red cube.", "Lift the green cube."),
        "prompt": ("shove the crimson block", "push the green cube"),
        "language_instruction_3": ("", ""),
        "hint": ("take the red one", ""),
        "object_id": ("red_cube", "green_cube"),
        "task_id": ("push_the_red_cube", "push the green cube"),
        "skill_id": ("grasp_red_cube", "grasp_green_cube"),
        "subtask_id": ("T-17", "T-17"),
        "object_material": ("wood", ""),
        "cube_finish": ("glossy", ""),
        "tag": ("red", ""),
        "lighting": ("dark", "dark"),
        "table_material": ("wood", "wood"),
        "supervisor": ("Dr. Brown", "Dr. Brown"),
        "comment": ("same as before 👍", "same as before 👍"),
        "phase": ("approach", "approach"),
        "language": ("en", "en"),
        "prompt_author": ("Red Smith", "Red Smith"),
        "instruction_type": ("short command", "short command"),
        "raw": ("takes/red_cube.bag", "takes/red_cube.bag"),
    }
    columns = {name: Column(np.array([old] * 8)) for name, (old, _) in texts.items()}
    facts = {name: old for name, (old, _) in texts.items()}
    episode = toy.episode(origin=Origin(0, lambda: columns, facts=lambda: facts))
    for side, new in enumerate(exported(tmp_path, [episode], imagination)):
        expected = {name: pair[side] for name, pair in texts.items()}
        found = new.origin.columns()
        assert {name: found[name].values[0] for name in texts} == expected
        assert new.origin.facts() == expected


def test_meta_files_are_carried_over_and_still_hold(tmp_path, caplog):
    def annotated(name, numbers, subtasks):
        root = source(tmp_path / name, numbers, columns=lambda _: {"subtask_index": [0, 1] * 4})
        table = pa.table({"subtask_index": [0, 1], "subtask": subtasks})
        pq.write_table(table, root / "meta/subtasks.parquet")
        notes = [{"episode_index": n, "said": f"{n} drops the red cube", "end": 7} for n in numbers]
        lines(root / "meta/notes.jsonl", notes)
        (root / "meta/modality.json").write_text('{"action": {"arm": {"start": 0, "end": 2}}}')
        (root / "meta/calibration.txt").write_text(name)
        (root / "meta/stats_gr00t.json").write_text("{}")
        return root

    roots = annotated("a", [5], SUBTASKS), annotated("b", [3], ["wait", SUBTASKS[0]])
    (tmp_path / "private").write_text("mine")
    (roots[0] / "meta/linked").symlink_to(tmp_path / "private")
    episodes, meta = exported(tmp_path, open_dataset(roots)), tmp_path / "out/meta"
    subtasks, notes = rows(meta / "subtasks.parquet"), (meta / "notes.jsonl").read_text()
    assert [row["subtask_index"] for row in subtasks] == [0, 1, 2, 3]
    for place, (episode, note) in enumerate(zip(episodes, notes.splitlines(), strict=True)):
        number, thing = int(episode.actions[0, 0]), "green" if episode.provenance else "red"
        told = [subtasks[n]["subtask"] for n in episode.origin.columns()["subtask_index"].values]
        grasp = f"grasp the {thing} cube"
        assert told[:2] == ([grasp, "open the bin"] if number == 5 else ["wait", grasp])
        said = f"{number} drops the {thing} cube"
        assert json.loads(note) == {"episode_index": place, "said": said, "end": 7}
    assert (meta / "modality.json").read_bytes() == (roots[0] / "meta/modality.json").read_bytes()
    assert [(meta / f"source/{n}/calibration.txt").read_text() for n in (0, 1)] == ["a", "b"]
    assert (meta / "source/stats_gr00t.json").exists()
    assert json.loads((meta / "info.json").read_text())["site"] == "lab 2"
    assert not (meta / "linked").exists()
    assert all(name in caplog.text for name in ("linked", "stats_gr00t", "calibration"))

    cut = open_dataset(roots[0], actions="observation.state", trim_idle=True)
    exported(tmp_path, cut, None, "cut")
    modality = json.loads((tmp_path / "cut/meta/modality.json").read_text())
    assert modality["action"]["arm"]["original_key"] == "source.action"
    assert json.loads((tmp_path / "cut/meta/notes.jsonl").read_text())["source.end"] == 7


def test_lerobots_language_columns_are_reworded(tmp_path):
    said = [[{"role": "user", "content": SUBTASKS[0], "timestamp": 0.5}], []] * 4
    features = {"language_persistent": {"dtype": "language", "shape": [1], "names": None}}
    root = source(
        tmp_path / "in", [0], columns=lambda _: {"language_persistent": said}, features=features
    )
    real, imagined = exported(tmp_path, open_dataset(root))
    assert real.origin.columns()["language_persistent"].values.tolist() == said
    first, second, *_ = imagined.origin.columns()["language_persistent"].values
    assert (first, second) == ([said[0][0] | {"content": "grasp the green cube"}], [])


def test_what_lerobots_tables_cant_take_is_set_aside(tmp_path, caplog):
    def columns(number):
        own = {"contacts": [[0.5] * step for step in range(STEPS)]}
        return (
            own
            | {"text_embedding": [[number, 1.0]] * STEPS}
            | ({"force": [2] * STEPS} if number else {})
        )

    exported(tmp_path, open_dataset(source(tmp_path / "in", columns=columns)))
    aside = sorted(tmp_path.glob("out/meta/left_out/*"))
    assert [pq.read_table(path).to_pydict() for path in aside] == [columns(0), columns(1)]
    assert all(name in caplog.text for name in columns(1))


@pytest.mark.slow
def test_a_moved_camera_has_no_depth_and_its_calibration_is_named(tmp_path, caplog):
    frames = np.full((STEPS, 32, 36, 3), 100, np.uint8)
    frames[:, 4:8, 4:16] = 200, 30, 30

    def columns(number):
        posed = dict.fromkeys(("camera_extrinsics.front", "camera2_gain"), [[0.5, 1.0]] * STEPS)
        maps = {CAMERA: [*map(picture, frames)], "observation.depth": readings(number).tolist()}
        return posed | maps

    episodes = open_dataset(source(tmp_path / "in", [4], (32, 36), columns))
    real, moved = exported(tmp_path, episodes, toy.imagination(Viewpoint(variants=1)))
    assert real.origin.columns()["observation.depth"].values.any()
    assert not moved.origin.columns()["observation.depth"].values.any()
    assert moved.provenance["whole_frame"]
    assert "'camera_extrinsics.front' still describe the recorded cameras" in caplog.text


class Moving(InstructionOnly):
    """A box of the picture changes, but for a protected corner. Only a cup has another shape."""

    paints = True

    def paint(self, episode, edit, masks, editor):
        target, spill, protected, twin = np.zeros((4, *episode.video(CAMERA).shape[:3]), bool)
        target[1:, 4:8, 4:16] = spill[1:, 8:12, 4:16] = protected[:, :6, :8] = True
        found = Found(*map(Track.of, (target, protected, twin)))
        spill = spill if "cup" in edit.instruction else None
        return {CAMERA: EditedVideo(episode.video(CAMERA), found, [self], spill=spill)}

    def draw(self, step, frame):
        return 255 - frame


@pytest.mark.parametrize("stored", ["image", "gray12le", "gray16le"])
@pytest.mark.slow
def test_depth_is_exact_or_else_has_no_reading(tmp_path, stored):
    # The gate wants a thing under the masks of `Moving`. Trimming drops the first two steps.
    frames = np.full((STEPS, 32, 36, 3), 100, np.uint8)
    frames[3:, 4:8, 4:16] = 200, 30, 30
    frames[:, :6, :8] = 20

    def columns(number):
        maps = dict.fromkeys(("observation.depth", "lidar_depth"), (readings(number) / 8).tolist())
        maps[CAMERA] = [*map(picture, frames)]
        return maps | ({DEPTH: [*map(picture, readings(number))]} if stored == "image" else {})

    info = {"is_depth_map": True, "video.depth_max": 3.0, "video.use_log": False}
    feature = {"dtype": "image" if stored == "image" else "video", "info": info}
    root = source(tmp_path / "in", [4], (32, 36), columns, features={DEPTH: feature})
    if stored != "image":
        (path := root / f"videos/chunk-000/{DEPTH}/episode_000004.mp4").parent.mkdir(parents=True)
        with av.open(path, "w") as file:
            video = file.add_stream("ffv1", 10)
            video.height, video.width, video.pix_fmt = 16, 18, stored
            for frame in readings(4):
                file.mux(video.encode(av.VideoFrame.from_ndarray(frame, stored)))
            file.mux(video.encode())

    def read(episode):
        frames = episode.origin.depth[DEPTH].read(range(len(episode)))
        if stored == "image":
            return np.array([Image.open(io.BytesIO(file)) for file in frames])
        return np.array([frame.to_ndarray() for frame in frames])

    episodes, kept = open_dataset(root, trim_idle=True), readings(4)[2:]
    _, recoloured = exported(tmp_path, episodes, toy.imagination(Moving("red cube", "blue cube")))
    exported(tmp_path, episodes, cup := toy.imagination(Moving("red cube", "cup")), "first")
    shutil.rmtree(tmp_path / "cache/v1/regions")
    real, moved = exported(tmp_path, episodes, cup, "moved")
    holed = kept.copy()
    holed[1:, 3:6, 2:8] = holed[1:, 2, 4:8] = 0
    # No camera's masks say where the edit lies in this one.
    assert not moved.origin.columns()["lidar_depth"].values.any()
    for episode, expected in ((real, kept), (recoloured, kept), (moved, holed)):
        np.testing.assert_array_equal(read(episode), expected)
        column = episode.origin.columns()["observation.depth"]
        np.testing.assert_array_equal(column.values, expected / 8)
    stats = json.loads((tmp_path / "out/meta/stats.json").read_text())[DEPTH]
    millimetres = 10 + kept / 4095 * 2990 if stored == "gray12le" else kept
    assert stats["mean"] == [[[pytest.approx(millimetres.mean(), rel=0.03)]]]


@pytest.mark.parametrize("pixels", ["yuv420p", "yuv444p10le", "gray", "bgr0"])
def test_depth_in_colours_is_black_in_a_hole_and_the_same_elsewhere(pixels):
    grey = np.full((16, 18, 3), 200, np.uint8)
    frame = av.VideoFrame.from_ndarray(grey, "rgb24").reformat(format=pixels)
    (hole := np.zeros((1, 16, 18), bool))[:, :8] = True
    depth = Depth({}, lambda _: [frame], str, np.arange(1), hole)
    before, after = (
        np.array(Image.open(io.BytesIO(*picture_files(one))))
        for one in (replace(depth, blank=None), depth)
    )
    assert (after[:8].max(), before.min() > 190) == (0, True)
    np.testing.assert_array_equal(after[8:], before[8:])


def test_the_depth_and_metadata_of_rlds_are_exported(tmp_path):
    metres = np.random.default_rng(0).random((3, 32, 64, 1), np.float32)
    schema = rlds.schema(depth=rlds.image(32, 64, 1, dtype="float32"))
    schema["featuresDict"]["features"]["episode_metadata"] = rlds.group(take=rlds.tensor())
    files = [picture(frame.view(np.uint8))["bytes"] for frame in metres]
    rlds.write(tmp_path / "in", schema, [[3]], change={"steps/observation/depth": (files, "byte")})
    (episode,) = exported(tmp_path, open_dataset(tmp_path / "in", fps=5), None)
    stored = episode.origin.depth["observation.images.depth"].read(range(3))
    np.testing.assert_array_equal([Image.open(io.BytesIO(one)) for one in stored], metres[..., 0])
    assert episode.origin.facts() == {"episode_metadata.take": 1}


def test_the_attributes_of_hdf5_are_exported(tmp_path):
    with h5py.File(tmp_path / "episode_0.hdf5", "w") as file:
        file["action"], file["operator"] = np.eye(3), "Zoë"
        file["observations/images/top"] = np.zeros((3, 16, 16, 3), np.uint8)
        file.attrs.update({"sim": False, "offset": [1.5, 2.5]})
    (episode,) = exported(tmp_path, open_dataset(tmp_path / "episode_0.hdf5"), None)
    assert episode.origin.facts() == {"sim": False, "offset": [1.5, 2.5], "operator": "Zoë"}


@pytest.mark.parametrize("layout", ["lerobot", "rlds"])
def test_chosen_cameras_keep_their_depth(tmp_path, caplog, layout):
    maps = [picture(frame) for frame in readings(0)]
    depth = dict.fromkeys(("depth", "wrist_depth", "lidar_depth"), maps)
    if layout == "lerobot":
        columns = depth | {"wrist_image": [picture(np.zeros((16, 16, 3), np.uint8))] * STEPS}
        root = source(tmp_path / "in", [0], columns=lambda _: columns)
    else:
        features = dict.fromkeys(depth, rlds.image(16, 18, 1, dtype="uint16"))
        schema = rlds.schema(wrist_image=rlds.image(32, 64, 3), **features)
        files = {f"steps/observation/{n}": ([one["bytes"] for one in maps], "byte") for n in depth}
        root = rlds.write(tmp_path / "in", schema, [[STEPS]], change=files)
    (episode,) = exported(tmp_path, open_dataset(root, cameras=["wrist_image"], fps=10), None)
    assert {*episode.origin.depth} == {f"observation.images.{n}_depth" for n in ("wrist", "lidar")}
    assert "depth maps of other cameras: 'depth'" in caplog.text


def whole(folder, number=0):
    return rows(folder / f"out/meta/left_out/episode_{number:06d}_whole.parquet")[0]


def test_what_fits_no_step_of_rlds_is_set_aside_whole(tmp_path, caplog):
    maps = [picture(frame)["bytes"] for frame in readings(0)]
    schema = rlds.schema(force=rlds.tensor(2), depth=rlds.image(16, 18, 1, dtype="uint16"))
    change = {"steps/observation/force": ([0.5] * 10, "float")}
    change |= {"steps/observation/points/ragged_flat_values": ([1, 2, 3], "int")}
    changes = [change | {"steps/observation/depth": (maps[:count], "byte")} for count in (2, 3)]
    root = rlds.write(tmp_path / "in", schema, [[3, 3]], change=changes)
    steps = schema["featuresDict"]["features"]["steps"]["sequence"]["feature"]["featuresDict"]
    points = {"sequence": {"feature": rlds.tensor(dtype="int64")}}
    steps["features"]["observation"]["featuresDict"]["features"]["points"] = points
    (root / "features.json").write_text(json.dumps(schema))
    exported(tmp_path, open_dataset(root, fps=5), None)
    assert whole(tmp_path) == {
        "depth": maps[:2],
        "language_embedding": [[1.0] * 4, [2.0] * 4, [3.0] * 4],
        "observation.force": [[0.5, 0.5]] * 5,
        "observation.points.ragged_flat_values": [1, 2, 3],
    }
    assert whole(tmp_path, 1)["depth"] == maps[:3]
    assert all(repr(name) in caplog.text for name in whole(tmp_path))


def test_what_fits_no_step_of_hdf5_is_set_aside_whole(tmp_path):
    with h5py.File(hdf5.robomimic(tmp_path / "in.hdf5", [0], "lift the red cube"), "a") as file:
        demo, settings = file["data/demo_0"], file["data"].attrs["env_args"]
        demo["force"], demo["setup/table"], demo["operator"] = np.ones((7, 2), ">f4"), "oak", "Zoë"
        demo["events"] = np.array([(1, b"grip")] * 3, [("step", int), ("what", "S4")])
        contacts = demo.create_dataset("contacts", (3,), h5py.vlen_dtype(np.int32))
        contacts[1] = [4, 5]
    real, imagined = exported(tmp_path, open_dataset(tmp_path / "in.hdf5"))
    assert whole(tmp_path) == {
        "contacts": [[], [4, 5], []],
        "events": {"step": [1] * 3, "what": ["grip"] * 3},
        "force": [[1, 1]] * 7,
        "setup.table": "oak",
    }
    assert [one.origin.facts()["source.env_args"] for one in (real, imagined)] == [settings] * 2
    assert "red cube" in real.origin.facts()["source.problem_info"]
    assert "red cube" not in imagined.origin.facts()["source.problem_info"]


def test_values_of_no_one_type_are_kept_as_json(tmp_path):
    root = source(tmp_path / "in", facts=[{"grade": 3, "more": {}}, {"grade": "good"}])
    facts = [one.origin.facts() for one in exported(tmp_path, open_dataset(root), None)]
    assert facts == [{"grade": "3", "more": "{}"}, {"grade": '"good"', "more": None}]


def test_provenance_follows_a_renumbered_source_and_a_renumbered_export(tmp_path):
    tables = source(tmp_path / "in") / "data/chunk-000"
    exported(tmp_path, open_dataset(tmp_path / "in"), name="before")
    (tables / "episode_000001.parquet").replace(tables / "episode_000000.parquet")
    _, imagined = exported(tmp_path, open_dataset(tmp_path / "in"), name="after")
    assert imagined.provenance["source"]["name"] == "episode 0"
    (_, record) = json.loads((tmp_path / "after/meta/semaug.json").read_text())["episodes"]
    assert record["name"] == "episode 0 as 'put the green cube in the bin'"

    # As if another tool had deleted the first two of the four.
    last = [replace(one, provenance=None) for one in open_dataset(tmp_path / "before")[2:]]
    exported(tmp_path, last, None, "shorter")
    shutil.copy(tmp_path / "before/meta/semaug.json", tmp_path / "shorter/meta")
    for one in open_dataset(tmp_path / "shorter"):
        assert one.provenance["source"]["name"] == f"episode {one.actions[0, 0]:.0f}"


def test_held_out_episodes_of_an_earlier_export_are_not_left_beside_a_new_one(tmp_path):
    exported(tmp_path, toy.episodes(2, length=2), None, held_out=0.5)
    shutil.rmtree(tmp_path / "out")
    with pytest.raises(SemaugError, match="out-held-out is left from an earlier export"):
        exported(tmp_path, toy.episodes(2, length=2), None)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "file", ["out/videos/*/*/*1.mp4", "out/data/*/*", "out-held-out/*/*/*/*.mp4"]
)
def test_a_lost_file_is_made_again_and_a_changed_one_is_named(tmp_path, file):
    def again():
        return exported(tmp_path, toy.episodes(3, length=2), None, held_out=0.3)

    again()
    (card := tmp_path / "out/README.md").write_text("licence: mine")
    whole = (path := next(tmp_path.glob(file))).read_bytes()
    path.write_bytes(whole[:-1] + b"?")
    with pytest.raises(SemaugError, match=f"{path.name}' in .* changed"):
        again()
    path.unlink()
    assert (len(again()), path.read_bytes(), card.read_text()) == (2, whole, "licence: mine")


def test_a_users_own_unfinished_folder_is_left_alone(tmp_path):
    exported(tmp_path, [toy.episode()], None)
    for name in ("mine", "out"):
        (own := tmp_path / name / "UNFINISHED/notes.txt").parent.mkdir(parents=True)
        own.write_text("mine")
    with pytest.raises(SemaugError, match="holds other data"):
        exported(tmp_path, [toy.episode()], None, "mine")
    exported(tmp_path, [toy.episode()], None)
    assert len([*tmp_path.glob("*/UNFINISHED/notes.txt")]) == 2


def test_the_sources_terms_are_kept_and_its_other_files_are_named(tmp_path, caplog):
    root = source(tmp_path / "source")
    for name in ("LICENSE", "README.md", "diary.txt"):
        (root / name).write_text(name)
    exported(tmp_path, open_dataset(root), None)
    kept = {path.name: path.read_text() for path in tmp_path.glob("out/meta/source/about/0/*")}
    assert kept == {"LICENSE": "LICENSE", "README.md": "README.md"}
    assert "diary.txt" in caplog.text


def test_nothing_is_exported_into_its_source(tmp_path):
    with pytest.raises(SemaugError, match="inside the dataset"):
        exported(tmp_path, open_dataset(source(tmp_path / "source")), name="source/out")
    assert not (tmp_path / "source/out").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_values_are_exported_as_windows_saved_them(tmp_path, encoding):
    root = source(tmp_path / "source", [0])
    (root / "meta/episodes.jsonl").write_text('{"operator": "Zoë"}\r\n', encoding)
    assert exported(tmp_path, open_dataset(root), None)[0].origin.facts() == {"operator": "Zoë"}
