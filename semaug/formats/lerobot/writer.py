"""Writes LeRobot v3.0. Nothing opens a dataset without `meta/info.json`, which comes last."""

import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from os import PathLike
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np

from semaug.episode import Episode
from semaug.errors import SemaugError
from semaug.formats.encoding import write_video
from semaug.formats.lerobot.card import card
from semaug.formats.lerobot.features import Features
from semaug.formats.lerobot.provenance import FILE, UNFINISHED, Provenance, read_provenance
from semaug.formats.lerobot.statistics import histogram
from semaug.formats.lerobot.tables import (
    DATA_PATH,
    FILES_PER_CHUNK,
    INDEX_FEATURES,
    Histograms,
    Tables,
    place_of,
)
from semaug.progress import progress
from semaug.store.files import PARTIAL, atomic, locked, read_json, write_json
from semaug.threads import thread_count
from semaug.video import Pixels, stream

VIDEO_PATH = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
INFO, CLAIM, WRITING = "meta/info.json", f"{UNFINISHED}/key.json", "export"
# Full-resolution colour, which also allows odd sides. Training seeks, so key frames are close.
PIXELS, X264 = "yuv444p", {"crf": "12", "g": "8", "bf": "0", "preset": "veryfast"}
# Episodes at once. One of them alone leaves most cores idle.
ENCODERS = 4


class Destination:
    """A folder that is new, empty, or holds this very export, whole or in part.

    Args:
        key: Covers all that the export is made from.
    """

    def __init__(self, folder: str | PathLike[str], key: str) -> None:
        self.root, self.key = Path(folder).expanduser().absolute(), key
        self._work = self.root / UNFINISHED
        self._claim = self.root / CLAIM
        self.is_whole()

    def is_whole(self) -> bool:
        """Refuses a folder that holds anything else."""
        refuse_foreign(self.root)
        if (self.root / INFO).exists():
            if read_provenance(self.root).key == self.key:
                return True
            raise SemaugError(
                f"{self.root} holds an export of other data or settings, which semaug doesn't "
                "overwrite. Set export to a new folder."
            )
        if self._claim.exists() and read_json(self._claim) != self.key:
            raise SemaugError(
                f"{self.root} holds an unfinished export of other data or settings. Repeat that "
                "command to go on with it, delete the folder, or set export to a new one."
            )
        return False

    def write(self, episodes: Sequence[Episode], features: Features) -> None:
        """Goes on from the last whole episode, and does nothing if the export is whole."""
        with locked(self.root / WRITING):
            if not self.is_whole():
                write_json(self._claim, self.key)
                self._write(episodes, features)
            shutil.rmtree(self._work, ignore_errors=True)

    def _write(self, episodes: Sequence[Episode], features: Features) -> None:
        pixels = self._all_videos(episodes, features)
        # What an interrupted attempt left, and this one has no use for.
        shutil.rmtree(self.root / "data", ignore_errors=True)
        wanted = {self._video(key, n) for n, keys in enumerate(pixels) for key in keys}
        for path in [*self.root.glob("videos/*/*/*"), *self.root.glob(f"meta/**/.*{PARTIAL}")]:
            if path not in wanted:
                path.unlink()

        (tables := Tables(self.root, features)).write(episodes, pixels)
        (provenance := Provenance.of(episodes, self.key)).save(self.root)
        info = _info(episodes, features, tables)
        text = card(info, provenance, [len(episode) for episode in episodes], [*features.lost])
        (self.root / "README.md").write_text(text, "utf-8")
        write_json(self.root / INFO, info, indent=2)

    def _all_videos(self, episodes: Sequence[Episode], features: Features) -> list[Histograms]:
        encoders, stop = ThreadPoolExecutor(thread_count(ENCODERS)), Event()

        def encode(number: int) -> Histograms:
            return self._videos(number, episodes[number], features, stop)

        try:
            jobs = [encoders.submit(encode, number) for number in range(len(episodes))]
            return [job.result() for job in progress(jobs, "Exporting")]
        finally:
            # Or Ctrl-C would wait for whole episodes.
            stop.set()
            encoders.shutdown(cancel_futures=True)

    def _videos(self, number: int, episode: Episode, features: Features, stop: Event) -> Histograms:
        pixels = {}
        for place, (camera, key) in enumerate(features.cameras.items()):
            video, path = episode.video(camera), self._video(key, number)
            record = self._work / f"{number}-{place}.json"
            done = read_json(record) if record.exists() and path.exists() else {}
            if not done or done["made"] != [video.fingerprint(), path.stat().st_size]:
                counts = np.zeros((3, 256), np.int64)
                with atomic(path) as file:
                    frames = _counted(stream(video), counts, stop)
                    write_video(file, frames, features.fps, PIXELS, **X264)
                made = [video.fingerprint(), path.stat().st_size]
                write_json(record, done := {"made": made, "histogram": counts.tolist()})
            pixels[key] = np.array(done["histogram"])
        return pixels

    def _video(self, key: str, number: int) -> Path:
        return self.root / VIDEO_PATH.format(video_key=key, **place_of(number))


def refuse_foreign(root: Path) -> None:
    """Refuses what is no export of semaug's, which takes no key to tell."""
    # In the order in which another worker's export passes through them.
    empty = {path.name for path in root.glob("*")} <= {UNFINISHED, f".{WRITING}.lock"}
    begun, whole = (root / CLAIM).exists(), all((root / one).exists() for one in (FILE, INFO))
    if root.is_file() or not (empty or begun or whole):
        raise SemaugError(
            f"{root} holds other data, which semaug doesn't overwrite. Set export to a new or "
            "empty folder."
        )


def _counted(frames: Iterator[Pixels], counts: np.ndarray, stop: Event) -> Iterator[Pixels]:
    for frame in frames:
        if stop.is_set():
            raise CancelledError
        counts += histogram(frame)
        yield frame


def _info(episodes: Sequence[Episode], features: Features, tables: Tables) -> dict[str, Any]:
    first, cameras = episodes[0], {}
    for camera, key in features.cameras.items():
        _, height, width, _ = first.video(camera).shape
        cameras[key] = {
            "dtype": "video",
            "shape": [height, width, 3],
            "names": ["height", "width", "channels"],
            "info": {
                "video.height": height,
                "video.width": width,
                "video.channels": 3,
                "video.codec": "h264",
                "video.pix_fmt": PIXELS,
                "video.fps": features.fps,
                "has_audio": False,
                "is_depth_map": False,
            },
        }
    return {
        "codebase_version": "v3.0",
        "robot_type": first.origin and first.origin.robot,
        "total_episodes": len(episodes),
        "total_frames": tables.steps,
        "total_tasks": len(tables.tasks),
        "chunks_size": FILES_PER_CHUNK,
        "data_files_size_in_mb": 100,
        "video_files_size_in_mb": 200,
        "fps": features.fps,
        "splits": {"train": f"0:{len(episodes)}"},
        "data_path": DATA_PATH,
        "video_path": VIDEO_PATH,
        "features": cameras | features.columns | INDEX_FEATURES,
    }
