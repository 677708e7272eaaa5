"""Masks, painting, the gate and the cache all read the same frames, which are decoded once."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from math import prod

import numpy as np

from semaug.episode import Episode
from semaug.video import Frames, Pixels, Video, stream

# The most of the temporary folder's free space that one episode takes.
SHARE = 1 / 8


class Decoded:
    """Raw frames in a file that is gone when this is."""

    def __init__(self, video: Video) -> None:
        self.shape, self._source = video.shape, video
        with ExitStack() as opened:
            self._file = opened.enter_context(tempfile.TemporaryFile())
            self._file.writelines(np.ascontiguousarray(frame).data for frame in stream(video))
            self._file.flush()
            weakref.finalize(self, opened.pop_all().close)

    def read(self, steps: Sequence[int]) -> Pixels:
        frames = np.empty((len(steps), *self.shape[1:]), np.uint8)
        for step, frame in zip(steps, frames, strict=True):
            os.preadv(self._file.fileno(), [frame.data], range(self.shape[0])[step] * frame.size)
        return frames

    def fingerprint(self) -> str:
        return self._source.fingerprint()


def decoded(episode: Episode) -> Episode:
    """The same episode, and the very same if its frames are in memory or there is no room."""
    if not isinstance(episode.frames, Frames):
        return episode
    videos = episode.frames.videos
    size = sum(prod(video.shape) for video in videos.values())
    if size <= SHARE * shutil.disk_usage(tempfile.gettempdir()).free:
        # Other processes may take the room meanwhile.
        with suppress(OSError):
            return replace(episode, frames=Frames({key: Decoded(videos[key]) for key in videos}))
    return episode
