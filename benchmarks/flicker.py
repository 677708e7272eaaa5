"""`python -m benchmarks.flicker [validation|test]`: semaug's flicker beside per-frame edits'."""

import sys
from collections.abc import Sequence

import numpy as np

from benchmarks.footage import filmed
from semaug import Episode
from semaug.editors.base import Editor
from semaug.editors.per_frame import PerFrame
from semaug.editors.small import SmallEditor
from semaug.imagine.background import Background
from semaug.imagine.base import EditedVideo, Recipe
from semaug.imagine.flicker import flicker
from semaug.imagine.imagination import Imagination
from semaug.imagine.swap import Swap
from semaug.masks.given import DatasetMasks

CHUNK = 8
RECIPES = {
    "objects": Swap("red cube", ["yellow cube", "purple cube"]),
    "scenes": Background(["blue checkered tablecloth", "wooden table"]),
}


def measure(recipe: Recipe, editor: Editor, episodes: Sequence[Episode]) -> np.ndarray:
    """(edits, T - 1)."""
    imagination, rows = Imagination(recipe, DatasetMasks(), editor), []
    for episode in episodes:
        for edit in imagination.edits(episode):
            video = recipe.paint(episode, edit, imagination.masks, editor)["front"]
            assert isinstance(video, EditedVideo)
            rows.append(flicker(video, range(1, len(episode))))
    return np.array(rows)


def main(scenes: str = "test") -> None:
    episodes, whole = filmed(scenes, 5), SmallEditor()
    editors = SmallEditor(batch_size=CHUNK), whole, PerFrame(whole)
    for name, recipe in RECIPES.items():
        ours, unchunked, theirs = (measure(recipe, editor, episodes) for editor in editors)
        # Step 0 is the anchor, so the second chunk begins at step 1 + CHUNK. Flicker varies with
        # the motion, so borders are compared with the same steps of an edit in one chunk.
        borders = np.s_[:, CHUNK::CHUNK]
        print(
            f"{name}: {np.nanmean(ours):.2f}, against {np.nanmean(theirs):.2f} per frame. "
            f"At chunk borders {np.nanmean(ours[borders]):.2f}, "
            f"against {np.nanmean(unchunked[borders]):.2f} in one chunk."
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
