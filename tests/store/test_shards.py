import errno
import io
import json
import os
import pickle
import tarfile

import numpy as np
import pytest
import webdataset

from semaug import SemaugError, open_dataset
from semaug.store.codec import Codec, decode, resize
from semaug.store.files import atomic
from semaug.store.shards import Shard, is_whole, write_shard
from tests.support import toy


@pytest.fixture
def written(tmp_path):
    episode = toy.episode(cameras=("observation.images.camLeft", "a/b"), instruction="café ☕")
    write_shard(path := tmp_path / "key.tar", episode, Codec())
    return episode, path


def test_an_episode_comes_back(written):
    episode, path = written
    stored = Shard(path).episode()
    assert (stored.instruction, stored.fps, stored.name) == ("café ☕", 3.0, "toy 0")
    assert list(stored.frames) == list(episode.frames)
    assert np.abs(stored.frames["a/b"].astype(int) - episode.frames["a/b"]).mean() < 2


def test_stock_webdataset_reads_a_shard(written):
    episode, path = written
    (sample,) = webdataset.WebDataset(str(path), shardshuffle=False)
    assert json.loads(sample["json"])["format"] == 1
    assert np.array_equal(np.load(io.BytesIO(sample["actions.npy"])), episode.actions)
    assert sum(field.endswith(".jpg") for field in sample) == 16


def test_a_shard_cut_short_is_not_whole(written):
    _, path = written
    assert is_whole(path)
    path.write_bytes(path.read_bytes()[:10240])
    assert not is_whole(path)


def test_a_changed_byte_is_noticed(written):
    _, path = written
    path.write_bytes(path.read_bytes().replace(b"toy 0", b"toy 1"))
    os.utime(path, ns=(0, path.with_suffix(".json").stat().st_mtime_ns + 1))
    assert not is_whole(path)
    with pytest.raises(SemaugError, match="damaged"):
        Shard(path).episode()


def test_nothing_in_a_shard_or_its_name_is_run(written, tmp_path, monkeypatch):
    class Trap:
        def __reduce__(self):
            return open, ("marker", "w")

    monkeypatch.chdir(tmp_path)
    np.save(array := io.BytesIO(), np.array([Trap()]), allow_pickle=True)
    with tarfile.open(path := written[1].rename("pipe:touch marker #.tar"), "a") as tar:
        for name, data in (("pkl", pickle.dumps(Trap())), ("state.npy", array.getvalue())):
            (member := tarfile.TarInfo(f"key.{name}")).size = len(data)
            tar.addfile(member, io.BytesIO(data))
    with pytest.raises(SemaugError, match="Object arrays cannot be loaded"):
        open_dataset(path)[0]
    assert not (tmp_path / "marker").exists()


def test_a_full_disk_is_named_and_leaves_no_file(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Codec, "encode", full)
    with pytest.raises(SemaugError, match=r"The disk is full.*key\.tar"):
        write_shard(tmp_path / "key.tar", toy.episode(), Codec())
    assert not list(tmp_path.iterdir())


def test_large_frames_keep_their_shape_when_scaled_down(tmp_path):
    episode = toy.episode(frames={"front": np.zeros((8, 90, 160, 3), np.uint8)}, masks=None)
    write_shard(tmp_path / "key.tar", episode, Codec(max_side=80))
    assert Shard(tmp_path / "key.tar").episode().video("front").shape == (8, 45, 80, 3)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def fail():
        with atomic(path) as partial:
            partial.write_text("new")
            raise KeyboardInterrupt

    (path := tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        fail()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("shape", [(480, 640), (475, 633), (721, 1280), (5, 640), (48, 48)])
def test_a_live_frame_is_the_caches_on_any_number_of_threads(monkeypatch, shape):
    frame = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    monkeypatch.setattr("torch.get_num_threads", lambda: 7)
    stored = resize(decode(Codec().encode(frame)), 300, 300)
    assert np.array_equal(Codec().as_trained_on(frame, 300), stored)
