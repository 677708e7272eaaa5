"""`python -m benchmarks.looks`: the CPU time that a sample of a small live dataset takes."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from time import process_time
from typing import Any

from semaug import Episode, open_dataset
from semaug.data.jitter import Jitter
from semaug.data.live_module import LiveBatches
from semaug.data.sampler import Sample
from semaug.editors.small import SmallEditor
from semaug.export.live import write_live
from semaug.formats.lerobot.features import Features
from semaug.formats.lerobot.writer import Destination
from semaug.imagine.background import Background, Room
from semaug.imagine.base import Recipe
from semaug.imagine.composed import Some
from semaug.imagine.distractors import Distractors
from semaug.imagine.imagination import Imagination
from semaug.imagine.lighting import Lighting
from semaug.imagine.viewpoint import Viewpoint
from semaug.live import Looks, files
from semaug.masks.base import Found, Query
from semaug.masks.dataset import DatasetMasks
from semaug.sim import SCENES, make_env
from semaug.sim.expert import collect
from semaug.store.cache import Cache
from semaug.store.codec import Codec
from semaug.utils.threads import at_most
from semaug.windows import History

SIDE, MODEL, EPISODES, BATCH, BATCHES = 128, 64, 4, 32, 40
RECIPES: dict[str, Recipe] = {
    "lighting": Lighting(),
    "viewpoint": Viewpoint(),
    "all five": Some([Room(), Background(), Distractors(), Lighting(), Viewpoint()]),
}


class SoftMasks(DatasetMasks):
    """The simulator's masks, which get the soft edges that masks from text get."""

    def __init__(self, episodes: Sequence[Episode]) -> None:
        self.episodes = episodes

    def find(self, episode: Episode, camera: str, query: Query) -> Found:
        assert episode.origin is not None
        filmed = self.episodes[episode.origin.number]
        return replace(super().find(filmed, next(iter(filmed.frames)), query), estimated=True)


def build(folder: Path) -> None:
    with make_env("stacking", furnished=True, size=SIDE) as env:
        episodes = collect(env, EPISODES, SCENES["validation"])
    camera = next(iter(episodes[0].frames))
    episodes = [replace(one, frames={camera: one.frames[camera]}) for one in episodes]
    Destination(source := folder / "source", "looks").write(episodes, Features.of(episodes))
    for name, recipe in RECIPES.items():
        imagination = Imagination(recipe, SoftMasks(episodes), SmallEditor())
        given: Any = open_dataset(source), {"path": str(source)}, folder / name, imagination
        write_live(*given, Cache(folder / "cache"), held_out=0, bank=6)


def milliseconds(looks: Looks, imagined: bool) -> float:
    """CPU time for each sample, once every frame has been read before."""
    cameras = list(looks.episodes[0].frames)
    batches = LiveBatches(History(MODEL, chunk=8), cameras, Jitter(0, 0), looks, Codec())
    steps = [(n, step) for n, one in looks.episodes.items() for step in range(len(one))]
    for turn in range(2):
        start = process_time()
        for first in range(turn * BATCH * BATCHES, (turn + 1) * BATCH * BATCHES, BATCH):
            drawn = ((*steps[seed % len(steps)], seed) for seed in range(first, first + BATCH))
            paths = ((files.episode_file(looks.folder, n), step, seed) for n, step, seed in drawn)
            batches[[Sample(path, step, imagined, seed) for path, step, seed in paths]]
    return 1000 * (process_time() - start) / (BATCH * BATCHES)


def main() -> None:
    with tempfile.TemporaryDirectory() as name, at_most(1):
        build(folder := Path(name))
        for recipe in RECIPES:
            looks = Looks(folder / recipe)
            stages = looks.of(0)[0].provenance["look"]["stages"]
            print(f"{' + '.join(stages)}: {milliseconds(looks, True):.2f} ms")
        print(f"real: {milliseconds(looks, False):.2f} ms")


if __name__ == "__main__":
    main()
