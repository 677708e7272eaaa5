"""One episode's frames within a video file that may hold several."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from semaug.errors import SemaugError
from semaug.formats.base import reading
from semaug.store.keys import file_key, key_of
from semaug.video import Pixels

# Decoding this many unwanted frames costs about as much as a seek.
WORTH_SEEKING = 8


@dataclass(frozen=True)
class _Contents:
    """What a file's packets say, none of them decoded. Frames are in the order shown."""

    stamps: NDArray[np.int64]
    seconds: NDArray[np.float64]
    keyframes: NDArray[np.int64]
    height: int
    width: int


@dataclass(frozen=True, eq=False)
class Clip:
    """
    Attributes:
        times: When each step was recorded, in seconds from the episode's first.
        start: Where in the file the episode starts, in seconds; `stop` likewise, if not at its end.
    """

    path: Path
    times: NDArray[np.float64]
    start: float = 0.0
    stop: float | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.times), self._contents.height, self._contents.width, 3)

    def fingerprint(self) -> str:
        return key_of(file_key(self.path), self._frames)

    def read(self, steps: Sequence[int]) -> Pixels:
        wanted = self._frames[list(steps)]
        pixels = np.empty((len(wanted), *self.shape[1:]), np.uint8)
        with reading(self.path):
            for number, frame in self._decode(np.unique(wanted)):
                pixels[wanted == number] = frame
        return pixels

    @cached_property
    def _contents(self) -> _Contents:
        with reading(self.path):
            return _contents(self.path, self.path.stat().st_mtime_ns)

    @cached_property
    def _frames(self) -> NDArray[np.int64]:
        """The file's frame for each step."""
        seconds = self._contents.seconds
        period = np.median(np.diff(seconds)) if len(seconds) > 1 else 1.0
        ends = np.array([self.start, np.inf if self.stop is None else self.stop])
        first, last = np.searchsorted(seconds, ends - period / 2)
        # Recorders' clocks drift from the video's by seconds, so equal counts outrank times.
        if last - first == len(self.times):
            return np.arange(first, last)
        if last > first:
            own, asked = seconds[first:last], self.start + self.times
            nearest = np.searchsorted((own[1:] + own[:-1]) / 2, asked)
            if np.abs(own[nearest] - asked).max() < 1.5 * period:
                return first + nearest
        raise SemaugError(
            f"{self.path} has {last - first} frames for an episode of {len(self.times)} steps, and "
            "their times don't match. Repair the recording, or remove that episode."
        )

    def _decode(self, numbers: NDArray[np.int64]) -> Iterator[tuple[int, Pixels]]:
        stamps, keyframes = self._contents.stamps, self._contents.keyframes
        with av.open(self.path) as container:
            stream = container.streams.video[0]
            frames, position = container.decode(stream), 0
            for number in numbers:
                keyframe = keyframes[keyframes <= number].max(initial=0)
                if keyframe > position + WORTH_SEEKING:
                    container.seek(int(stamps[keyframe]), stream=stream)
                    frames = container.decode(stream)
                frame = next((frame for frame in frames if frame.pts >= stamps[number]), None)
                if frame is None or frame.pts != stamps[number]:
                    raise ValueError(f"frame {number} is missing")
                position = number
                yield number, frame.to_ndarray(format="rgb24")


@lru_cache(maxsize=64)
def _contents(path: Path, modified: int) -> _Contents:
    with av.open(path) as container:
        stream = container.streams.video[0]
        shown = (p for p in container.demux(stream) if p.pts is not None and not p.is_discard)
        stamps, is_key = np.array(sorted((p.pts, p.is_keyframe) for p in shown), np.int64).T
        seconds = (stamps - stamps[0]) * float(stream.time_base)
        return _Contents(stamps, seconds, np.flatnonzero(is_key), stream.height, stream.width)
