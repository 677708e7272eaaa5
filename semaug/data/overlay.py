"""Random overlay of photos, as a baseline (Hansen and Wang's SODA, arXiv 2011.13389)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from os import PathLike, fspath
from pathlib import Path

import cv2
import numpy as np

from semaug.data.jitter import Jitter
from semaug.errors import SemaugError, counted
from semaug.formats.photo_files import find_photos, read_photo
from semaug.store.keys import key_of
from semaug.utils.validation import Share, ShareBelowOne, check_value
from semaug.video import Pixels

# Each loader process keeps all photos in memory, with no side longer than SIDE.
MOST_PHOTOS, SIDE = 1000, 256
# The least share of its largest possible area that a photo's crop has, as in torchvision.
LEAST_AREA = 0.08


@dataclass(frozen=True)
class Overlay(Jitter):
    """A random crop, and then a blend with a random part of a random photo.

    Attributes:
        photos: A folder of photos.
        share: The share of the samples that get a photo.
        opacity: The photo's weight in the blend.
    """

    colour: float = 0.0
    photos: str | PathLike[str] | None = None
    share: float = 0.5
    opacity: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        check_value("data.jitter.share", self.share, Share)
        check_value("data.jitter.opacity", self.opacity, ShareBelowOne)
        if not isinstance(self.photos, str | PathLike):
            raise SemaugError("Set data.jitter.photos to a folder of photos to overlay.")
        # A run's settings are saved as JSON.
        object.__setattr__(self, "photos", fspath(self.photos))
        # A damaged photo is named now, and not in the middle of training.
        _decoded(self._files)

    def __call__(self, frames: Pixels, rng: np.random.Generator) -> Pixels:
        frames = super().__call__(frames, rng)
        if rng.random() >= self.share:
            return frames
        photo = self._pixels[rng.integers(len(self._files))]
        part = _random_part(photo, frames.shape[1], frames.shape[2], rng)
        kept = 1 - self.opacity
        return np.stack([cv2.addWeighted(one, kept, part, self.opacity, 0) for one in frames])

    def changes(self) -> list[str]:
        photos = counted(len(self._files), "photo")
        own = f"an overlay of {photos} on {self.share:.0%} of samples at opacity {self.opacity:g}"
        return [*super().changes(), own]

    def contents(self) -> Iterator[tuple[str, str]]:
        yield "overlaid photos", key_of([key for key, _ in self._files])

    def __getstate__(self) -> dict[str, object]:
        """A loader worker decodes the photos itself, so that starting one stays quick."""
        return {name: value for name, value in vars(self).items() if name != "_pixels"}

    @cached_property
    def _files(self) -> tuple[tuple[str, Path], ...]:
        return tuple(find_photos(str(self.photos), "data.jitter.photos", MOST_PHOTOS).items())

    @cached_property
    def _pixels(self) -> list[Pixels]:
        return _decoded(self._files)


@lru_cache(maxsize=1)
def _decoded(files: tuple[tuple[str, Path], ...]) -> list[Pixels]:
    """The last result is kept, since a sweep's next job mostly wants the same."""
    return [read_photo(path, SIDE).pixels for _, path in files]


def _random_part(photo: Pixels, height: int, width: int, rng: np.random.Generator) -> Pixels:
    """A crop (height, width, 3) of any size and place, which is mirrored half of the time."""
    rows, columns, _ = photo.shape
    scale = min(rows / height, columns / width) * rng.uniform(LEAST_AREA, 1) ** 0.5
    tall, wide = (max(1, int(scale * side)) for side in (height, width))
    top, left = rng.integers(rows - tall + 1), rng.integers(columns - wide + 1)
    part = cv2.resize(photo[top : top + tall, left : left + wide], (width, height))
    return cv2.flip(part, 1) if rng.random() < 0.5 else part
