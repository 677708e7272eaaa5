"""`python -m benchmarks.pictures`: draws docs/pictures, with `small` and the simulator's masks."""

from collections.abc import Iterable
from dataclasses import replace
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
from semaug.imagine.lighting import Lighting
from semaug.imagine.swap import Swap
from semaug.imagine.viewpoint import Viewpoint
from semaug.masks.dataset import DatasetMasks
from semaug.sim import SCENES, make_env
from semaug.sim.expert import collect
from semaug.sim.kitchen.families import FAMILIES
from semaug.sim.metaworld.shifts import SHIFTS
from semaug.video import Pixels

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
ANIMATED: list[Recipe] = [
    Fixture("drawer", "sink"),
    Composed([Swap("red can", "purple can"), Background("teal checkered tablecloth", "counter")]),
    Composed([Background("wooden counter", "counter"), Distractors(THINGS, "counter")]),
]


def side_by_side(frames: Iterable[Pixels]) -> Pixels:
    return np.hstack([np.pad(frame, [(0, 0), (0, 4), (0, 0)]) for frame in frames])[:, :-4]


def imagined(episode: Episode, recipe: Recipe, editor: SmallEditor) -> Episode:
    imagination = Imagination(recipe, DatasetMasks(), editor)
    return imagination.apply(episode, imagination.edits(episode)[0])


def demonstration(family: str, task: str, size: int) -> Episode:
    with make_env("kitchen", family=family, instruction=task, size=size) as env:
        return collect(env, 1, SCENES["validation"])[0]


def families() -> None:
    episodes = (demonstration(family, tasks[-1], 200) for family, tasks in FAMILIES.items())
    starts = [episode.frames["front"][0] for episode in episodes]
    sheet = np.vstack([side_by_side(starts[:4]), side_by_side(starts[4:])])
    Image.fromarray(sheet).save(FOLDER / "kitchen.webp", quality=85)


def metaworld() -> None:
    def start(**settings: str) -> Pixels:
        with make_env("metaworld", size=192, **settings) as env:
            return env.reset(seed=SCENES["test"] + 1)[0]["frames"]["corner4"]

    tasks = "button-press", "drawer-open", "window-open", "coffee-push", "hammer"
    rows = [start(task=task) for task in tasks], [start(shift=shift) for shift in SHIFTS]
    sheet = np.vstack([*map(side_by_side, rows)])
    Image.fromarray(sheet).save(FOLDER / "metaworld.webp", quality=85)


def animation(editor: SmallEditor) -> None:
    real = demonstration("original", "place the red can into the drawer", 200)
    episodes = real, *(imagined(real, recipe, editor) for recipe in ANIMATED)
    steps = zip(*(episode.frames["front"] for episode in episodes), strict=True)
    first, *rest = (Image.fromarray(side_by_side(frames)) for frames in steps)
    first.save(FOLDER / "animation.webp", save_all=True, append_images=rest, duration=160, loop=0)


def save(episode: Episode, name: str) -> None:
    frames = [frame for camera in STEPS for frame in episode.video(camera).read(STEPS[camera])]
    Image.fromarray(side_by_side(frames)).save(FOLDER / f"{name}.webp", quality=85)


def several(episode: Episode, recipe: Recipe, name: str) -> None:
    """The fixed camera's first frame in each of the recipe's variants."""
    imagination = Imagination(recipe, DatasetMasks(), SmallEditor())
    variants = (imagination.apply(episode, edit) for edit in imagination.edits(episode))
    frames = [variant.video("wide").read([0])[0] for variant in variants]
    Image.fromarray(side_by_side(frames)).save(FOLDER / f"{name}.webp", quality=85)


def whole_frames(episode: Episode) -> None:
    # An instruction that names a colour would hold the light near the recorded one.
    several(replace(episode, instruction="stack the cubes"), Lighting(), "lighting")
    several(episode, Viewpoint(), "viewpoint")


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    (episode,), editor = filmed("validation", 1, furnished=True), SmallEditor()
    save(episode, "original")
    for name, recipe in RECIPES.items():
        save(imagined(episode, recipe, editor), name)
    whole_frames(episode)
    families()
    metaworld()
    animation(editor)


if __name__ == "__main__":
    main()
