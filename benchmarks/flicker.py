"""semaug's flicker beside that of per-frame edits, in the simulator or on real clips."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.footage import filmed
from benchmarks.real.clips import CAMERA, read_clips
from semaug import Episode
from semaug.compositing.edited_video import EditedVideo
from semaug.editors.base import Editor
from semaug.editors.per_frame import PerFrame
from semaug.editors.small import SmallEditor
from semaug.editors.small.vocabulary import COLOURS
from semaug.errors import Rejected
from semaug.imagine.background import Background, Room
from semaug.imagine.base import Recipe, check_any_edited, edited_of
from semaug.imagine.gate.flicker import flicker
from semaug.imagine.imagination import Imagination
from semaug.imagine.swap import Swap
from semaug.masks.base import Segmenter
from semaug.masks.cached import CachedMasks
from semaug.masks.dataset import DatasetMasks
from semaug.masks.text import TextMasks
from semaug.sim import SCENES as SPLITS
from semaug.store.cache import Cache
from semaug.video import spread

CHUNK = 8
OBJECTS = {"yellow cube": "yellow", "purple cube": "purple"}
SCENES = {"blue checkered tablecloth": "blue", "wooden table": "brown"}
RECIPES = {"objects": Swap("red cube", list(OBJECTS)), "scenes": Background(list(SCENES))}
# Clips of the yardstick: two from fixed cameras, and two from wrist cameras.
CLIPS = ("bridge_place_can", "droid_left", "droid_wrist", "cr5_banana_plate")
# How many steps from the middle of a real clip are measured.
STRETCH = 10


def shows(video: EditedVideo, colour: str) -> bool:
    """Whether the edit's more colourful half is nearest that colour, whatever the light."""
    palette = np.array([np.divide(rgb, np.linalg.norm(rgb)) for rgb in COLOURS.values()])
    steps, seen = spread(video.shape[0], 5), set()
    for step, frame in zip(steps, video.read(steps), strict=True):
        pixels = frame[video.editable(step)]
        vivid = pixels[np.ptp(pixels, axis=1) >= np.median(np.ptp(pixels, axis=1))]
        seen.add(list(COLOURS)[(palette @ vivid.mean(0)).argmax()])
    return seen == {colour}


def measure(recipe: Recipe, editor: Editor, episodes: Sequence[Episode]) -> np.ndarray:
    """(edits, T - 1), with NaN for an edit that isn't what its prompt says."""
    imagination, rows = Imagination(recipe, DatasetMasks(), editor), []
    for episode in episodes:
        for edit in imagination.edits(episode):
            video = recipe.paint(episode, edit, imagination.masks, editor)["front"]
            assert isinstance(video, EditedVideo)
            assert edit.prompt is not None
            values = flicker(video, range(1, len(episode)))
            rows.append(
                values if shows(video, (OBJECTS | SCENES)[edit.prompt]) else values * np.nan
            )
    return np.array(rows)


def simulated(scenes: str) -> None:
    episodes, whole = filmed(scenes, 5), SmallEditor()
    editors = SmallEditor(batch_size=CHUNK), whole, PerFrame(whole)
    for name, recipe in RECIPES.items():
        ours, unchunked, theirs = (measure(recipe, editor, episodes) for editor in editors)
        matching = [np.isfinite(rows).any(1).sum() for rows in (ours, theirs)]
        # Step 0 is the anchor, so the second chunk begins at step 1 + CHUNK. Flicker varies with
        # the motion, so borders are compared with the same steps of an edit in one chunk.
        borders = np.s_[:, CHUNK::CHUNK]
        print(
            f"{name}: {np.nanmean(ours):.2f}, against {np.nanmean(theirs):.2f} per frame, "
            f"a ratio of {np.nanmean(ours) / np.nanmean(theirs):.2f}. "
            f"{matching[0]} and {matching[1]} of {len(ours)} edits match their prompt and count. "
            f"At chunk borders {np.nanmean(ours[borders]):.2f}, "
            f"against {np.nanmean(unchunked[borders]):.2f} in one chunk "
            f"and {np.nanmean(np.delete(ours, borders[1], 1)):.2f} at other steps."
        )


def painted(recipe: Recipe, masks: Segmenter, editor: Editor, episode: Episode) -> EditedVideo:
    """The recipe's first edit. The gate is left out, since it would reject those that flicker."""
    imagination = Imagination(recipe, masks, editor)
    check_any_edited(made := imagination.paint(episode, imagination.edits(episode)[0]))
    return edited_of(made)[CAMERA]


def real(footage: Path, cache: Path, names: Sequence[str]) -> None:
    masks, editor = CachedMasks(TextMasks(cache_dir=cache), Cache(cache)), SmallEditor()
    print("| Clip | Camera | Object | Table | Room |\n|---|---|---|---|---|")
    for clip in (one for one in read_clips(footage, "tuning") if one.name in names):
        episode, cells = clip.episode, []
        steps = range(1, len(episode))[max(0, (len(episode) - STRETCH) // 2) :][:STRETCH]
        swap = Swap(*clip.swap) if clip.swap else None
        for recipe in (swap, Background(next(iter(SCENES))), Room("brick walls and floor")):
            try:
                if recipe is None:
                    raise Rejected("the clip names no object to swap")
                videos = (
                    painted(recipe, masks, one, episode) for one in (editor, PerFrame(editor))
                )
                ours, theirs = (flicker(video, steps) for video in videos)
                if np.isnan(ours).all():
                    raise Rejected("these steps show none of it")
                cells.append(f"{np.nanmean(ours):.1f} against {np.nanmean(theirs):.1f}")
            except Rejected as reason:
                cells.append(f"Unmeasured: {reason}")
        print(f"| `{clip.name}` | {clip.camera} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.flicker", description=__doc__)
    parser.add_argument("scenes", nargs="?", choices=SPLITS, default="test")
    parser.add_argument("--footage", type=Path, help="the yardstick's folder, for real clips")
    parser.add_argument("--clips", nargs="+", default=CLIPS, metavar="NAME")
    parser.add_argument("--cache", type=Path, default=Path("~/.cache/semaug").expanduser())
    given = parser.parse_args()
    if given.footage:
        real(given.footage, given.cache, given.clips)
    else:
        simulated(given.scenes)


if __name__ == "__main__":
    main()
