import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

HEAVY = {"torch", "lightning", "mujoco", "gymnasium", "diffusers", "transformers", "h5py"}
RUN = """
import atexit, sys
atexit.register(lambda: print(sys.modules["semaug"].__file__, *sys.modules, sep="\\n"))
from semaug.cli import main
main()
"""


def loaded(folder, *arguments):
    """The modules that a command imports, with semaug taken from `folder`."""
    command = [sys.executable, "-c", RUN, *arguments]
    environment = os.environ | {"PYTHONPATH": str(folder / "site")}
    lines = subprocess.check_output(command, cwd=folder, env=environment, text=True).splitlines()
    assert str(folder / "site/semaug/__init__.py") in lines
    return set(lines)


def test_the_wheel_runs_the_demo_and_imports_only_what_it_uses(tmp_path):
    builder = WheelBuilder(str(Path(__file__).parents[1]))
    (wheel,) = builder.build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    assert not loaded(tmp_path, "--help") & {*HEAVY, "hydra", "numpy"}
    assert not loaded(tmp_path, "train", "--help") & HEAVY

    brief = (
        "trainer.max_steps=2",
        "data.demonstrations=2",
        "data.workers=0",
        "rollouts.episodes=1",
    )
    loaded(tmp_path, "train", *brief, "output_dir=run", "cache_dir=cache")
    assert "success/unseen" in (tmp_path / "run/metrics.json").read_text()
    assert not loaded(tmp_path, "inspect", "data.path=cache") & HEAVY
