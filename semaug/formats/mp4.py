"""One episode's frames within a video file that may hold several."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from numpy.typing import NDArray

from semaug.errors import SemaugError
from semaug.formats.base import check_size, reading
from semaug.store.keys import file_key, key_of
from semaug.video import Pixels

VIDEO_SUFFIXES = (".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi")
# Not playlists, which name other files, whatever their own name is.
CONTAINERS = {"format_whitelist": "mov,matroska,avi"}
# Decoding this many unwanted frames costs about as much as a seek.
WORTH_SEEKING = 8


class Span(NamedTuple):
    """Where an episode is said to lie in a file.

    Attributes:
        start, stop: In seconds. A `start` of None isn't to be trusted; a `stop` of None is unknown.
        before, total: The steps of the file's episodes that come earlier, and of them all.
    """

    path: Path
    start: float | None = 0.0
    stop: float | None = None
    before: int = 0
    total: int | None = None


@dataclass(frozen=True)
class Packets:
    """What a file says of its frames, in the order shown.

    Attributes:
        turns: Quarter turns that set a frame upright, as phones record them.
    """

    stamps: NDArray[np.int64]
    seconds: NDArray[np.float64]
    keyframes: NDArray[np.int64]
    height: int
    width: int
    turns: int
    fps: float | None


@dataclass(frozen=True, eq=False)
class Clip:
    """
    Attributes:
        times: When each step was recorded, in seconds from the episode's first.
    """

    span: Span
    times: NDArray[np.float64]

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.times), *self._pairing[1], 3)

    @property
    def by_time(self) -> bool:
        """Whether the video has more or fewer frames than the episode has steps."""
        return self._pairing[2]

    def fingerprint(self) -> str:
        return key_of(file_key(self.span.path), self._pairing[0])

    def read(self, steps: Sequence[int]) -> Pixels:
        wanted = self._pairing[0][list(steps)]
        pixels = np.empty((len(wanted), *self.shape[1:]), np.uint8)
        with reading(self.span.path):
            for number, frame in _decode(self.span.path, np.unique(wanted)):
                pixels[wanted == number] = frame
        return pixels

    @cached_property
    def _pairing(self) -> tuple[NDArray[np.int64], tuple[int, int], bool]:
        """The file's frame for each step, their size, and whether times had to settle it."""
        file, steps = packets(self.span.path), len(self.times)
        path, start, stop, before, total = self.span
        seconds, size = file.seconds, (file.height, file.width)
        # Recorders' clocks drift from the video's by seconds, so equal counts outrank times.
        if len(seconds) == (total or steps):
            return np.arange(before, before + steps), size, False
        if start is None:
            raise SemaugError(
                f"{path} has {len(seconds)} frames for episodes of {total} steps in all, and "
                "meta/episodes doesn't tell them apart. Repair its from_timestamp and file_index."
            )
        period = np.median(np.diff(seconds)) if len(seconds) > 1 else 1.0
        ends = np.array([start, np.inf if stop is None else stop])
        first, last = np.searchsorted(seconds, ends - period / 2)
        if last - first == steps:
            return np.arange(first, last), size, False
        if last > first and (np.diff(self.times) > 0).all():
            own, asked = seconds[first:last], start + self.times
            nearest = np.searchsorted((own[1:] + own[:-1]) / 2, asked)
            if np.abs(own[nearest] - asked).max() < 1.5 * period:
                return first + nearest, size, True
        raise SemaugError(
            f"{path} has {last - first} frames for an episode of {steps} steps, and their times "
            "don't match. Repair the recording, or leave that episode out."
        )


def packets(path: Path) -> Packets:
    with reading(path):
        return _packets(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=64)
def _packets(path: Path, modified: int) -> Packets:
    with _open(path) as container:
        stream = container.streams.video[0]
        check_size(path, stream.height, stream.width)
        found, first = [], list[av.VideoFrame]()
        for packet in container.demux(stream):
            # Only a decoded frame tells which way is up.
            first = first or packet.decode()
            if packet.is_corrupt:
                raise ValueError("it is cut short")
            if packet.pts is not None and not packet.is_discard:
                found.append((packet.pts, packet.is_keyframe))
        if not first:
            raise ValueError("it holds no frames")
        stamps, is_key = np.array(sorted(found), np.int64).T
        turns = round(first[0].rotation / 90) % 4
        height, width = (first[0].height, first[0].width)[:: -1 if turns % 2 else 1]
        seconds, rate = (stamps - stamps[0]) * float(stream.time_base), stream.guessed_rate
        fps = float(rate) if rate else None
        return Packets(stamps, seconds, np.flatnonzero(is_key), height, width, turns, fps)


def _decode(path: Path, numbers: NDArray[np.int64]) -> Iterator[tuple[int, Pixels]]:
    file = packets(path)
    with _open(path) as container:
        stream = container.streams.video[0]
        frames, position = container.decode(stream), 0
        for number in numbers:
            keyframe = file.keyframes[file.keyframes <= number].max(initial=0)
            if keyframe > position + WORTH_SEEKING:
                container.seek(int(file.stamps[keyframe]), stream=stream)
                frames = container.decode(stream)
            frame = next((frame for frame in frames if frame.pts >= file.stamps[number]), None)
            if frame is None or frame.pts != file.stamps[number] or frame.is_corrupt:
                raise ValueError(f"frame {number} is missing or damaged")
            position = number
            yield number, np.rot90(frame.to_ndarray(format="rgb24"), file.turns)


def _open(path: Path) -> av.container.InputContainer:
    # Absolute, or FFmpeg would take the "http:" of a file's name for a protocol.
    return av.open(path.absolute(), container_options=CONTAINERS)
