"""`python -m benchmarks.sheet DATASET_OR_VIDEO NAME sheet.png [EPISODE] [CAMERA]`.

Every frame of a recording with the named object's mask in magenta, for judging by eye.
"""

import sys
from pathlib import Path

import av
import numpy as np
from einops import rearrange
from PIL import Image

from semaug import Episode, open_dataset
from semaug.masks.base import ROBOT, Query
from semaug.masks.text import TextMasks
from semaug.store.codec import resize
from semaug.video import stream

WIDTH, COLUMNS, LARGE = 200, 10, 100


def recording(path: str, number: int, camera: str | None) -> Episode:
    if Path(path).is_dir():
        return open_dataset(path, camera and [camera])[number]
    with av.open(path) as file:
        fps = float(file.streams.video[0].average_rate)
        frames = np.stack([frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)])
    return Episode({"video": frames}, np.zeros((len(frames), 1)), "", fps=fps)


def main(path: str, name: str, sheet: str, number: str = "0", camera: str | None = None) -> None:
    episode = recording(path, int(number), camera)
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
