"""New pixels for each frame, kept on disk so that an episode's length costs no memory."""

import os
import tempfile
import threading
import weakref

import cv2
import numpy as np

from semaug.video import Mask, Pixels, Video

Window = tuple[slice, slice]


class Patches:
    """A layer with at most one patch in each frame, in a file that is gone when the layer is."""

    def __init__(self, video: Video) -> None:
        self.size = video.shape[1:3]
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._seeking = threading.Lock()
        # The place in the file, then left, top, width and height.
        self._index = np.zeros((video.shape[0], 5), np.int64)

    def __len__(self) -> int:
        return len(self._index)

    def add(self, step: int, left: int, top: int, pixels: Pixels, opacity: np.ndarray) -> None:
        """Pixels (H, W, 3) with their opacity (H, W) in 0..1. They may overhang the frame."""
        patch = np.dstack([pixels, (opacity * 255.0).round().astype(np.uint8)])
        patch = patch[max(-top, 0) : self.size[0] - top, max(-left, 0) : self.size[1] - left]
        with self._seeking:
            end = self._file.seek(0, os.SEEK_END)
            self._file.write(patch.tobytes())
        self._index[step] = end, max(left, 0), max(top, 0), *patch.shape[1::-1]

    def draw(self, step: int, frame: Pixels) -> Pixels:
        window, patch = self._read(step)
        if patch.size:
            frame, opacity = frame.copy(), patch[..., 3] / np.float32(255)
            frame[window] = cv2.blendLinear(patch[..., :3], frame[window], opacity, 1 - opacity)
        return frame

    def covers(self, step: int) -> Mask:
        window, patch = self._read(step)
        mask = np.zeros(self.size, bool)
        mask[window] = patch[..., 3] > 0
        return mask

    def _read(self, step: int) -> tuple[Window, Pixels]:
        start, left, top, width, height = self._index[step].tolist()
        with self._seeking:
            self._file.seek(start)
            patch = np.frombuffer(self._file.read(4 * width * height), np.uint8)
        return np.s_[top : top + height, left : left + width], patch.reshape(height, width, 4)
