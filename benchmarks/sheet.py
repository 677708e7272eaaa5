"""`python -m benchmarks.sheet DATASET_OR_VIDEO NAME sheet.png [EPISODE] [CAMERA]`.

Every frame of a recording with the named object's mask in magenta, for judging by eye.
"""

import sys

import numpy as np
from einops import rearrange
from PIL import Image

from semaug import open_dataset
from semaug.masks.base import ROBOT, Query
from semaug.masks.text import TextMasks
from semaug.store.codec import resize
from semaug.video import stream

WIDTH, COLUMNS, LARGE = 200, 10, 100


def main(path: str, name: str, sheet: str, number: str = "0", camera: str | None = None) -> None:
    episode = open_dataset(path, camera)[int(number)]
    camera = next(iter(episode.frames))
    found, tiles, sizes = TextMasks().find(episode, camera, Query(name, ROBOT)), [], []
    for step, frame in enumerate(stream(episode.video(camera))):
        mask = found.editable(step)
        frame[mask] = frame[mask] // 4 + (191, 0, 191)
        tiles.append(resize(frame, WIDTH * mask.shape[0] // mask.shape[1], WIDTH))
        sizes.append(mask.sum())
    tiles += [0 * tiles[0]] * (-len(tiles) % COLUMNS)
    Image.fromarray(rearrange(tiles, "(y x) h w c -> (y h) (x w) c", x=COLUMNS)).save(sheet)
    large = sum(size >= LARGE for size in sizes)
    print(f"Of {len(sizes)} frames, {np.count_nonzero(sizes)} have a mask, {large} a large one.")


if __name__ == "__main__":
    main(*sys.argv[1:])
