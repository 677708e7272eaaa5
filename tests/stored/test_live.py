"""A live dataset of each format, as `write_live.py` wrote it."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from semaug.live import Looks


@pytest.mark.parametrize("number", [1, 2])
def test_it_draws_what_it_drew(tmp_path, number):
    shutil.unpack_archive(Path(__file__).with_name(f"live{number}.zip"), tmp_path)
    manifest = json.loads((path := tmp_path / "live/live.json").read_text())
    assert manifest["format"] == number
    manifest["reading"]["path"] = str(tmp_path / "source")
    path.write_text(json.dumps(manifest))
    look, frames = Looks(tmp_path / "live").pick(0, 0), np.load(tmp_path / "frames.npz")
    assert look.task(3) == "push the blue cube"
    assert np.abs(look.apply("front", 3, frames["real"]) - frames["drawn"].astype(int)).max() <= 2
    assert (frames["real"] != frames["drawn"]).any(-1).mean() > 0.5
