"""A few small frames of one camera, and what they show before any mask is considered.

Maps have the shape (H, W, T), so that one call to OpenCV filters all frames as if they were
channels. A map of evidence runs from 0 for none to 255 for full.
"""

from collections.abc import Callable
from functools import cached_property, reduce
from itertools import combinations

import cv2
import numpy as np
from numpy.typing import NDArray

from semaug.geometry.camera_motion import is_fixed
from semaug.store.codec import resize
from semaug.video import ArrayVideo, Mask, Pixels, Video, read_each, spread

# A pixel's history fits in one 32-bit word, with a bit for each frame.
FRAMES = 32
# The most pixels in a frame: usually, and for a small object.
COARSE, FINE = 128 * 96, 208 * 156
# The bins of a colour histogram: brightness, and two ratios between channels.
BINS = (8, 13, 13)
# In levels of 255. Noise and compression move a still pixel by less than this.
SAME = 12
# Less contrast than this is no edge.
SMOOTH = 6


class SampledFrames:
    """Frames spread over a video, shrunk to some number of pixels, and brightened if dark."""

    def __init__(self, video: Video, pixels: int, white: int = 220) -> None:
        # OpenCV drops an axis of length 1, so a lone frame is taken twice.
        self.steps = spread(video.shape[0], FRAMES) if video.shape[0] > 1 else [0, 0]
        sides = np.array(video.shape[1:3])
        self.size = np.ceil(sides * min(1, (pixels / sides.prod()) ** 0.5)).astype(int).tolist()
        frames = np.stack([resize(one, *self.size) for _, one in read_each(video, self.steps)])
        gain = np.clip(white / max(np.quantile(frames[:, ::4, ::4], 0.99), 1), 1, 3)
        self.frames: Pixels = np.stack([cv2.convertScaleAbs(one, alpha=gain) for one in frames])
        self.pixels, self.fixed = np.prod(self.size), is_fixed(ArrayVideo(self.frames))

    def masks(self, at: Callable[[int], Mask]) -> Pixels:
        """A map that is 255 within the full-size mask of each step."""
        size, nearest = self.size[::-1], cv2.INTER_NEAREST_EXACT
        masks = [cv2.resize(at(n).view(np.uint8), size, interpolation=nearest) for n in self.steps]
        return cv2.merge(masks) * np.uint8(255)

    @cached_property
    def tones(self) -> Pixels:
        """(3, H, W, T): log brightness and two log ratios of channels. Shade moves the first."""
        logs = (96 * np.log(1 + np.arange(256) / 20)).astype(np.uint8)
        mixing = np.array([[1 / 3, 1 / 3, 1 / 3, 0], [1, -1, 0, 128], [0, -1, 1, 128]])
        frames = [cv2.transform(cv2.LUT(frame, logs), mixing) for frame in self.frames]
        return np.stack([cv2.merge(one) for one in zip(*map(cv2.split, frames), strict=True)])

    @cached_property
    def colours(self) -> NDArray[np.int64]:
        """Each pixel's flat index into histograms (T, N). Bins are narrowest near grey."""
        ratios = np.round(6 + 1.85 * np.arcsinh((np.arange(256) - 128) / 8)).astype(int)
        places = np.arange(256) // (256 // BINS[0]) * BINS[1] * BINS[2], ratios * BINS[2], ratios
        parts = map(cv2.LUT, self.tones, np.array(places, np.int16))
        return sum(parts) + np.prod(BINS) * np.arange(len(self.steps))

    @cached_property
    def contrast(self) -> Pixels:
        """A map of the largest step in tone across three pixels."""
        smooth = (cv2.blur(one, (2, 2)) for one in self.tones)
        return reduce(cv2.max, (cv2.morphologyEx(one, cv2.MORPH_GRADIENT, None) for one in smooth))

    @cached_property
    def patches(self) -> list[np.ndarray]:
        """For each frame, a number (H, W) for each stretch without an edge in it. Edges have 0."""
        smooth = cv2.split((self.contrast < SMOOTH).view(np.uint8))
        return [cv2.connectedComponents(one, connectivity=4)[1] for one in smooth]

    @cached_property
    def unchanged(self) -> Pixels:
        """A map of what looks the same in the frame before, and so of nothing in the first."""
        same = ~ramp(self._gaps, 8, 24)
        same[..., 0] = 0
        return same

    @cached_property
    def _gaps(self) -> Pixels:
        """The largest change of tone from the frame before, which for the first is the last."""
        return apart(self.tones, np.roll(self.tones, 1, -1)).max(0)

    @cached_property
    def lookalikes(self) -> NDArray[np.uint32]:
        """For each pixel (H, W, T), a bit for each other frame in which it looks the same."""
        # OpenCV is several times as fast on planes of bytes as on colours or whole words.
        planes = [np.vstack(cv2.split(frame)) for frame in self.frames]
        octets = np.zeros((len(planes), 4, *self.size), np.uint8)
        for pair in combinations(range(len(planes)), 2):
            red, green, blue = cv2.absdiff(*(planes[n] for n in pair)).reshape(3, *self.size)
            same = (cv2.max(cv2.max(red, green), blue) <= SAME).view(np.uint8)
            for step, other in (pair, pair[::-1]):
                octets[step, other // 8] |= same * np.uint8(1 << other % 8)
        return cv2.merge(list(octets.reshape(-1, *self.size))).view("<u4")

    @cached_property
    def activity(self) -> dict[str, Pixels]:
        """What moves in a fixed camera, or the edges that a moving one carries along."""
        if self.fixed:
            return {"moving": ramp(np.minimum(self._gaps, np.roll(self._gaps, -1, -1)), 10, 40)}
        usual = np.sort(cv2.dilate(self.contrast, None), kind="stable")[..., [len(self.steps) // 2]]
        return {"carried": ramp(np.minimum(self.contrast, usual), 12, 40)}


def ramp(values: Pixels, low: float, high: float) -> Pixels:
    """0 up to `low`, and 255 from `high` on."""
    return cv2.LUT(values, np.interp(np.arange(256), (low, high), (0, 255)).astype(np.uint8))


def apart(one: Pixels, other: Pixels) -> Pixels:
    """The absolute difference, which unsigned numbers can't get by subtracting."""
    gaps = np.maximum(one, other)
    gaps -= np.minimum(one, other)
    return gaps
