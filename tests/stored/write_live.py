"""Writes the live dataset of one format: python -m tests.stored.write_live NUMBER.

Never run it again for a format that is released.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

from semaug.imagine.background import Background
from semaug.imagine.composed import Composed, Sometimes
from semaug.imagine.distractors import Distractors
from semaug.imagine.lighting import Lighting
from semaug.imagine.swap import Swap
from semaug.imagine.viewpoint import Viewpoint
from tests.support import live

if __name__ == "__main__":
    number = int(sys.argv[1])
    with tempfile.TemporaryDirectory() as name:
        live.source((root := Path(name)) / "source", count=1)
        recipes = [Background("yellow table"), Swap("red cube", "blue cube")]
        if number == 1:
            recipes += [Distractors("pink ball")]
        else:
            recipes += [Sometimes(Distractors("pink ball"), 0.01), Lighting(), Viewpoint()]
        looks = live.build(root, Composed(recipes), bank=1)
        frame = looks.episodes[0].frames["front"][3]
        np.savez(root / "frames.npz", real=frame, drawn=looks.pick(0, 0).apply("front", 3, frame))
        shutil.rmtree(root / "cache")
        shutil.make_archive(str(Path(__file__).with_name(f"live{number}")), "zip", root)
