"""`python -m benchmarks.opening [EPISODES]`: the time and memory that `open_dataset` takes.

Each is measured in a fresh process, imports included, at two lengths of episode. The videos are
empty files and the pictures are zeros, so decoding one would be an error.
"""

import json
import struct
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from semaug.formats.rlds.records import checksum_of
from tests.support.rlds import schema

CAMERAS, LENGTHS = ("left", "right", "wrist"), (30, 300)
MEASURE = """
import sys, time
start = time.perf_counter()
import semaug
episodes = semaug.open_dataset(sys.argv[1])
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1]
print(len(episodes), time.perf_counter() - start, int(peak) / 1024)
"""


def made(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    return path


def rows(numbers: range, length: int) -> pa.Table:
    episodes = np.repeat(numbers, length)
    actions = pa.FixedSizeListArray.from_arrays(np.zeros(7 * len(episodes), np.float32), 7)
    times = np.tile(np.arange(length) / 30, len(numbers))
    return pa.table({"action": actions, "episode_index": episodes, "timestamp": times})


def lerobot_v2(root: Path, count: int, length: int) -> None:
    made(root / "meta/info.json").write_text('{"codebase_version": "v2.1", "fps": 30}')
    lines = (json.dumps({"episode_index": n, "length": length}) + "\n" for n in range(count))
    made(root / "meta/episodes.jsonl").write_text("".join(lines))
    pq.write_table(rows(range(1), length), table := root / "table")
    for n in range(count):
        made(root / f"data/chunk-{n // 1000:03d}/episode_{n:06d}.parquet").write_bytes(
            table.read_bytes()
        )
        for camera in CAMERAS:
            made(root / f"videos/chunk-{n // 1000:03d}/{camera}/episode_{n:06d}.mp4")


def lerobot_v3(root: Path, count: int, length: int) -> None:
    made(root / "meta/info.json").write_text('{"codebase_version": "v3.0", "fps": 30}')
    numbers = np.arange(count)
    listed = {"episode_index": numbers}
    for camera in CAMERAS:
        listed[f"videos/{camera}/file_index"] = numbers // 50
        listed[f"videos/{camera}/from_timestamp"] = numbers % 50 * length / 30
        for file in range(count // 50 + 1):
            made(root / f"videos/{camera}/chunk-000/file-{file:03d}.mp4")
    pq.write_table(pa.table(listed), made(root / "meta/episodes/chunk-000/file-000.parquet"))
    path = made(root / "data/chunk-000/file-000.parquet")
    pq.write_table(rows(range(count), length), path, row_group_size=length)


def rlds(root: Path, count: int, length: int) -> None:
    made(root / "features.json").write_text(json.dumps(schema()))
    size = struct.pack("<Q", 100 * length)
    record = size + struct.pack("<I", checksum_of(size)) + bytes(100 * length + 4)
    made(root / "robot-train.tfrecord-00000-of-00001").write_bytes(record * count)


def demo(group: h5py.Group, actions: str, images: str, length: int) -> None:
    group.create_dataset(actions, (length, 7), np.float32)
    for camera in CAMERAS:
        group.create_dataset(f"{images}/{camera}", (length, 84, 84, 3), np.uint8)


def robomimic(root: Path, count: int, length: int) -> None:
    with h5py.File(root / "demos.hdf5", "w") as file:
        for number in range(count):
            demo(file.create_group(f"data/demo_{number}"), "actions", "obs", length)


def aloha(root: Path, count: int, length: int) -> None:
    with h5py.File(first := root / "episode_0.hdf5", "w") as file:
        demo(file, "action", "observations/images", length)
    for number in range(1, count):
        (root / f"episode_{number}.hdf5").write_bytes(first.read_bytes())


def main(episodes: str = "10000") -> None:
    for write in (lerobot_v2, lerobot_v3, rlds, robomimic, aloha):
        for length in LENGTHS:
            with TemporaryDirectory() as root:
                write(Path(root), int(episodes), length)
                shown = subprocess.check_output([sys.executable, "-c", MEASURE, root])
            count, seconds, peak = map(float, shown.split())
            print(f"{write.__name__}, {count:.0f} x {length} steps: {seconds:.2f} s, {peak:.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
