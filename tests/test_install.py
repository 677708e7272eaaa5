import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

pytestmark = pytest.mark.slow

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


@pytest.mark.parametrize(
    ("gpu", "backend"),
    [
        ("580.65.06, 9.0", None),
        ("535.183.01, 8.6", "cu126"),
        ("580.65.06, 7.0", "cu126"),
        ("570.133.07, 12.0", "cu128"),
        ("No devices were found", None),
    ],
)
def test_the_install_takes_the_torch_that_fits_the_gpu_and_checks_it(tmp_path, gpu, backend):
    (programs := tmp_path / "bin").mkdir()
    for name in ("python3", "python", "pip", "uv", "dpkg", "nvidia-smi"):
        does = f"echo '{gpu}'" if name == "nvidia-smi" else f'echo {name} "$@" >> {tmp_path}/calls'
        (programs / name).write_text(f"#!/bin/sh\n{does}\n")
        (programs / name).chmod(0o755)
    environment = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}"}
    subprocess.run(
        [Path(__file__).parents[1] / "install.sh", tmp_path], env=environment, check=True
    )
    *_, install, metaworld, check = (tmp_path / "calls").read_text().splitlines()
    assert "--no-deps metaworld" in metaworld
    assert f"--torch-backend={backend} " in install if backend else install.startswith("pip ")
    assert install.endswith("[dev]")
    assert check == "python -m semaug.utils.devices"
