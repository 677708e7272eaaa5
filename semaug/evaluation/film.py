"""A cached variant as one small video: a row for each camera, of original, masks and edit.

Being one video is what keeps all of them in step.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from semaug.data.regions import Stage, read_regions, roles
from semaug.data.verdicts import Verdict
from semaug.episode import Episode
from semaug.evaluation.overlay import overlay
from semaug.formats.encoding import write_video
from semaug.store.cache import Cache
from semaug.store.codec import resize
from semaug.store.shards import Shard, is_whole
from semaug.video import Pixels, Video, spread


@dataclass(frozen=True)
class Limits:
    """
    Attributes:
        side: The longer one of a panel, in pixels.
        size: Of the video, in bytes.
    """

    side: int
    frames: int
    size: int


@dataclass(frozen=True)
class Row:
    """One camera. What the cache doesn't hold is left black."""

    camera: str
    height: int
    width: int
    original: Video | None
    stages: Sequence[Stage]
    edit: Video | None

    def draw(self, step: int, across: int) -> Pixels:
        """(height, across, 3)."""
        row = np.zeros((self.height, across, 3), np.uint8)
        original, masks, edit = np.split(row[:, : 3 * self.width], 3, axis=1)
        for panel, video in ((original, self.original), (edit, self.edit)):
            if video is not None:
                panel[:] = resize(video.read([step])[0], self.height, self.width)
        if self.stages:
            masks[:] = overlay(original, roles(self.stages, step))
        return row


@dataclass(frozen=True)
class Film:
    """
    Attributes:
        steps: The episode's step that each frame shows.
    """

    mp4: bytes
    fps: int
    steps: list[int]
    rows: list[Row]


def film(cache: Cache, verdict: Verdict, limits: Limits) -> Film | None:
    """None if the cache no longer holds any of its frames."""
    place = cache.shard if verdict.rejected is None else cache.rejected
    original, edited = _episode(cache.shard(verdict.original)), _episode(place(verdict.key))
    if (either := original or edited) is None:
        return None
    regions = read_regions(cache.regions(verdict.key))
    rows = [
        Row(
            camera,
            *_panel(either.video(camera), limits.side),
            _video(original, camera),
            regions.get(camera, []),
            _video(edited, camera),
        )
        for camera in either.frames
    ]
    steps, across = spread(verdict.steps, limits.frames), 3 * max(row.width for row in rows)
    # As fast as it was recorded, unless so few frames are shown that it would seem to stand still.
    fps = max(2, round((either.fps or 10) * len(steps) / verdict.steps))
    # x264 never spends more than its buffer, and then its rate for each second.
    bits = 8 * limits.size // 2
    write_video(
        mp4 := io.BytesIO(),
        (np.concatenate([row.draw(step, across) for row in rows]) for step in steps),
        fps,
        preset="veryfast",
        crf="21",
        g="50",
        bufsize=str(bits),
        maxrate=str(min(bits * fps // len(steps), 2**30)),
    )
    return Film(mp4.getvalue(), fps, steps, rows)


def _episode(path: Path) -> Episode | None:
    return Shard(path).episode() if is_whole(path) else None


def _video(episode: Episode | None, camera: str) -> Video | None:
    return episode.video(camera) if episode and camera in episode.frames else None


def _panel(video: Video, side: int) -> tuple[int, int]:
    """An even height and width. Tiny frames are enlarged, as H.264 halves the colour's detail."""
    _, height, width, _ = video.shape
    scale = min(side / max(height, width), 4)
    return 2 * max(1, round(height * scale / 2)), 2 * max(1, round(width * scale / 2))
