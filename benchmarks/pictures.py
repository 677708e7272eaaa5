"""`python -m benchmarks.pictures`: draws docs/pictures, with `small` and the simulator's masks."""

from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.footage import filmed
from semaug import Episode
from semaug.editors.small import SmallEditor
from semaug.imagine.background import Background, Room
from semaug.imagine.base import Recipe
from semaug.imagine.composed import Composed
from semaug.imagine.distractors import Distractors
from semaug.imagine.fixture import Fixture
from semaug.imagine.imagination import Imagination
from semaug.imagine.swap import Swap
from semaug.masks.given import DatasetMasks

FOLDER = Path(__file__).parents[1] / "docs/pictures"
STEPS = {"wide": [0, 27], "wrist": [0, 33]}
THINGS = ["yellow banana", "teal bottle", "purple cup"]
RECIPES: dict[str, Recipe] = {
    "swap": Swap("red cube", "yellow cube"),
    "reshape": Swap("red cube", "orange ball", reshape=True),
    "fixture": Composed(
        [
            Fixture("bowl", "brown basket", keep_instruction=True),
            Fixture("drawer", "grey sink", keep_instruction=True),
        ]
    ),
    "background": Background("blue checkered tablecloth"),
    "room": Room("teal tiled walls and floor"),
    "distractors": Composed(
        [Distractors(THINGS), Distractors(["red can", "blue cloth"], "drawer", count=2)]
    ),
    "composed": Composed(
        [Swap("red cube", "yellow cube"), Background("wooden table"), Distractors(THINGS)]
    ),
}


def save(episode: Episode, name: str) -> None:
    frames = [frame for camera in STEPS for frame in episode.video(camera).read(STEPS[camera])]
    strip = np.hstack([np.pad(frame, [(0, 0), (0, 4), (0, 0)]) for frame in frames])[:, :-4]
    Image.fromarray(strip).save(FOLDER / f"{name}.webp", quality=85)


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    (episode,), editor = filmed("validation", 1, furnished=True), SmallEditor()
    save(episode, "original")
    for name, recipe in RECIPES.items():
        imagination = Imagination(recipe, DatasetMasks(), editor)
        save(imagination.apply(episode, imagination.edits(episode)[0]), name)


if __name__ == "__main__":
    main()
