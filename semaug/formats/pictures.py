"""A camera that is stored as one image file a step, inside some larger file."""

import hashlib
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from semaug.formats.base import check_size, reading
from semaug.video import CHUNK, Pixels


@dataclass(frozen=True, eq=False)
class Pictures:
    """
    Attributes:
        files: Fetches the JPEGs or PNGs of some steps from `path`.
        swapped: Their red and blue have changed places.
    """

    path: Path
    length: int
    files: Callable[[Sequence[int]], Sequence[bytes]]
    swapped: bool = False

    @cached_property
    def shape(self) -> tuple[int, ...]:
        with reading(self.path):
            width, height = self._open(self.files([0])[0]).size
        return (self.length, height, width, 3)

    def read(self, steps: Sequence[int]) -> Pixels:
        pixels = np.empty((len(steps), *self.shape[1:]), np.uint8)
        with reading(self.path):
            for frame, file in zip(pixels, self.files(steps), strict=True):
                if (image := self._open(file)).size[::-1] != frame.shape[:2]:
                    raise ValueError("the frames of one camera differ in size")
                frame[:] = np.asarray(image.convert("RGB"))[..., :: -1 if self.swapped else 1]
        return pixels

    def fingerprint(self) -> str:
        return self._digest

    @cached_property
    def _digest(self) -> str:
        digest = hashlib.sha256(bytes(self.swapped))
        with reading(self.path):
            for start in range(0, self.length, CHUNK):
                digest.update(b"".join(self.files(range(self.length)[start : start + CHUNK])))
        return digest.hexdigest()

    def _open(self, file: bytes) -> Image.Image:
        # Named, since Pillow runs other programs for some formats.
        try:
            image = Image.open(io.BytesIO(file), formats=("JPEG", "PNG", "WEBP", "BMP", "TIFF"))
        except UnidentifiedImageError:
            raise ValueError(f"a frame of {len(file)} bytes is no picture") from None
        check_size(self.path, image.height, image.width)
        return image
