"""Frames into a video file."""

from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import av

from semaug.video import Pixels

# FFmpeg converts by BT.601, and a player that isn't told so guesses by the frame's size.
COLOURS = {"colorspace": "smpte170m", "color_primaries": "bt709", "color_trc": "iec61966-2-1"}
# Otherwise the bytes depend on the number of cores and, with AVX-512, on what free memory held.
REPEATABLE = {"threads": "4", "x264-params": "cpu-independent=1"}


def write_video(
    file: Path | BinaryIO,
    frames: Iterable[Pixels],
    fps: int,
    pix_fmt: str = "yuv420p",
    **options: str,
) -> None:
    """H.264 in MP4, with x264's `options`. Every browser plays yuv420p, which needs even sides."""
    with av.open(file.absolute() if isinstance(file, Path) else file, "w", "mp4") as container:
        stream = container.add_stream("libx264", fps, options=COLOURS | REPEATABLE | options)
        stream.pix_fmt = pix_fmt
        for number, frame in enumerate(frames):
            if number == 0:
                stream.height, stream.width = frame.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())
