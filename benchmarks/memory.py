"""`python -m benchmarks.memory`: peak memory of making a variant of a long and a short episode.

The episodes are a simulated one played back and forth, in video files. Its true masks stand in for
a tracker, whose memory isn't measured here. Needs Linux.
"""

import re
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import av
import numpy as np

from semaug import Episode
from semaug.data.variants import VariantStore
from semaug.editors.small import SmallEditor
from semaug.formats.mp4 import Clip
from semaug.imagine.background import Background
from semaug.imagine.base import Recipe
from semaug.imagine.imagination import Imagination
from semaug.imagine.swap import Swap
from semaug.masks.base import Found, Query
from semaug.masks.given import DatasetMasks
from semaug.masks.track import Track
from semaug.store.cache import Cache
from semaug.store.codec import Codec
from semaug.video import Frames

LENGTHS, SIZE, FPS = (300, 3000), 320, 10
RECIPES: dict[str, Recipe] = {
    "swap": Swap("red cube", "yellow cube"),
    "background": Background("blue checkered tablecloth"),
}


def back_and_forth(short: Episode, length: int) -> list[int]:
    return np.pad(range(len(short)), (0, length - len(short)), "reflect").tolist()


@dataclass(frozen=True)
class Replayed:
    """The short episode's masks, for a long one that repeats it."""

    short: Episode

    def describe(self) -> dict[str, Any]:
        return {"name": "replayed"}

    def load(self) -> None:
        """It has no models."""

    def find(self, episode: Episode, camera: str, query: Query) -> Found:
        found = DatasetMasks().find(self.short, camera, query)
        steps, shape = back_and_forth(self.short, len(episode)), episode.video(camera).shape[:3]
        tracks = vars(found).items()
        return Found(**{role: Track(*shape).filled(one[t] for t in steps) for role, one in tracks})


def on_disk(short: Episode, length: int, folder: Path) -> Episode:
    steps, clips = back_and_forth(short, length), {}
    for camera, frames in short.frames.items():
        clips[camera] = Clip(folder / f"{camera}{length}.mp4", np.arange(length) / FPS)
        with av.open(clips[camera].path, "w") as container:
            stream = container.add_stream("libx264", FPS, {"g": "30", "preset": "veryfast"})
            stream.height = stream.width = SIZE
            for step in steps:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(frames[step], "rgb24")))
            container.mux(stream.encode())
    return replace(short, frames=Frames(clips), actions=short.actions[steps], masks=None)


def peak(recipe: str, episode: Episode, masks: Replayed, cache: Path) -> float:
    """In MB, of the whole process."""
    store = VariantStore(Imagination(RECIPES[recipe], masks, SmallEditor()), Cache(cache), Codec())
    if rejected := store.make(store.variants(episode)[0]).rejected:
        raise RuntimeError(f"A rejected edit isn't all of the work: {rejected}")
    # getrusage would count the parent's peak too.
    (kilobytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) * 1024 / 1e6


def main() -> None:
    # Here, so that the measured processes don't load the simulator.
    from benchmarks.footage import filmed

    (short,) = filmed("test", 1, SIZE, FPS, furnished=True)
    fresh = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with TemporaryDirectory() as name, fresh:
        folder = Path(name)
        episodes = [on_disk(short, length, folder) for length in LENGTHS]
        held = LENGTHS[-1] * sum(frames[0].nbytes for frames in short.frames.values()) / 1e6
        print(f"The frames of the long episode would take {held:.0f} MB.")
        for recipe in RECIPES:
            low, high = (
                fresh.submit(peak, recipe, episode, Replayed(short), folder / "cache").result()
                for episode in episodes
            )
            print(
                f"{recipe}: {low:.0f} MB for {LENGTHS[0]} frames and {high:.0f} MB for "
                f"{LENGTHS[1]}, which is {high / low:.2f} times as much.",
                flush=True,
            )


if __name__ == "__main__":
    main()
