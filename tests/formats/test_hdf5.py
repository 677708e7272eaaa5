import pickle

import h5py
import numpy as np
import pytest

from semaug import SemaugError, open_dataset
from tests.support import hdf5
from tests.support.lerobot import numbers

LAYOUTS = {
    "robomimic": (lambda folder: hdf5.robomimic(folder / "a.hdf5"), 7, None, 20, ""),
    "libero": (lambda folder: hdf5.robomimic(folder / "a.hdf5", task="café"), 7, 8, 20, "café"),
    "aloha": (hdf5.aloha, 14, 14, 50, ""),
    "mobile aloha": (lambda folder: hdf5.aloha(folder, compress=True), 16, 14, 50, ""),
}


@pytest.mark.parametrize(
    ("write", "actions", "state", "fps", "task"), LAYOUTS.values(), ids=LAYOUTS
)
def test_frames_are_upright_red_and_in_order(tmp_path, write, actions, state, fps, task):
    episodes = list(open_dataset(write(tmp_path)))
    assert [episode.name for episode in episodes] == ["episode 0", "episode 2", "episode 10"]
    for episode in pickle.loads(pickle.dumps(episodes)):
        (frames,) = episode.frames.values()
        assert numbers(frames) == episode.actions[:, -1].tolist()
        assert frames[:, 24:].mean((0, 1, 2)).argmax() == 0
        assert (episode.actions.shape[1], episode.fps, episode.instruction) == (actions, fps, task)
        assert (None if episode.state is None else episode.state.shape[1]) == state
        assert bool(episode.origin.notes) == bool(task)
        assert all(column.values.ndim < 3 for column in episode.origin.columns().values())


def test_a_folder_of_files_is_one_dataset(tmp_path):
    for task in ("open", "close"):
        hdf5.robomimic(tmp_path / f"{task}.hdf5", [0, 1], task)
    (tmp_path / "open.mp4").touch()
    assert [one.instruction for one in open_dataset(tmp_path)] == ["close"] * 2 + ["open"] * 2


def test_a_mask_is_a_split(tmp_path):
    path = hdf5.robomimic(tmp_path / "a.hdf5")
    assert [episode.name for episode in open_dataset(path, split="valid")] == ["episode 2"]
    with pytest.raises(SemaugError, match="no split 'train', only 'valid'"):
        open_dataset(path, split="train")


def test_a_damaged_file_is_named_and_can_be_left_out(tmp_path):
    path = hdf5.aloha(tmp_path) / "episode_2.hdf5"
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(SemaugError, match=r"episode_2.hdf5 can't be read"):
        open_dataset(tmp_path, episodes=2)[0]
    assert len(list(open_dataset(tmp_path, episodes=[0, 10]))) == 2


@pytest.mark.parametrize(
    ("key", "shape", "message"),
    [
        (
            "observations/images/cam_high",
            (4, 8, 8, 3),
            "4 of cam_high's frames for an episode of 3",
        ),
        ("observations/qpos", (2, 14), "2 of observation.qpos for an episode of 3"),
        ("observations/images/cam_high", (3, 9000, 90_000, 3), "limit is 4096 a side"),
        ("action", (10**11, 14), "limit is 100,000"),
    ],
)
def test_what_cant_be_paired_or_held_is_refused(tmp_path, key, shape, message):
    with h5py.File(hdf5.aloha(tmp_path, [0]) / "episode_0.hdf5", "a") as file:
        del file[key]
        file.create_dataset(key, shape, np.uint8, chunks=True)
    with pytest.raises(SemaugError, match=message):
        open_dataset(tmp_path)[0]


def test_no_other_file_is_read_for_a_column(tmp_path):
    (tmp_path / "private").write_bytes(b"abc")
    with h5py.File(hdf5.aloha(tmp_path / "set", [0]) / "episode_0.hdf5", "a") as file:
        file.create_dataset("extra", (3,), np.uint8, external=[(tmp_path / "private", 0, 3)])
    with pytest.raises(SemaugError, match="stored in other files"):
        open_dataset(tmp_path / "set")[0].origin.columns()


def test_public_files(recordings):
    (episode,) = open_dataset(folder := recordings("hdf5-robomimic"))
    assert (episode.actions.shape, episode.instruction) == ((48, 7), "")
    assert [frames.shape for frames in episode.frames.values()] == [(48, 84, 84, 3)] * 2
    with pytest.raises(SemaugError, match="no camera images"):
        open_dataset(next(folder.rglob("lift_low_dim.hdf5")))
    with pytest.raises(SemaugError, match="unknown layout"):
        open_dataset(recordings("hdf5-robonet"))


def test_files_past_the_survey_are_checked_when_read(tmp_path, monkeypatch):
    monkeypatch.setattr("semaug.formats.hdf5.reader.SURVEYED", 1)
    with h5py.File(hdf5.aloha(tmp_path) / "episode_10.hdf5", "a") as file:
        del file["observations/images/cam_high"]
    episodes = open_dataset(tmp_path)
    assert numbers(episodes[1].frames["cam_high"]) == [20, 21, 22]
    with pytest.raises(SemaugError, match=r"episode_10\.hdf5 can't be read.*cam_high"):
        episodes[2]


def test_what_forks_of_the_recorders_add_is_read(tmp_path):
    with h5py.File(hdf5.robomimic(tmp_path / "a.hdf5", [0]), "a") as file:
        file.copy("data/demo_0", "data/demo_0_again")
        file["data/demo_0_again"].attrs["success"] = False
    assert [one.success for one in open_dataset(tmp_path / "a.hdf5")] == [None, False]
    with h5py.File(hdf5.aloha(tmp_path / "b", [0]) / "episode_0.hdf5", "a") as file:
        file["instruction"] = "plier le café"
    assert open_dataset(tmp_path / "b")[0].instruction == "plier le café"
