import json
import logging
import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from semaug.cli import hydra_app, main  # noqa: F401 (composing conf/ needs hydra_app's resolvers)

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def recordings():
    """Finds a public dataset beside the checkout, or skips the test."""

    def find(name):
        path = Path(__file__).resolve().parents[2] / "shared/data" / name
        if not path.exists():
            pytest.skip(f"{name} isn't beside the checkout")
        return path

    return find


@pytest.fixture(scope="session")
def random_clip(tmp_path_factory):
    from tests.support.random_models import save_clip

    return save_clip(tmp_path_factory.mktemp("clip"))


@pytest.fixture(scope="session")
def random_sd15(tmp_path_factory):
    from tests.support.random_models import save_stable_diffusion

    return save_stable_diffusion(tmp_path_factory.mktemp("sd15"))


@pytest.fixture
def threads(monkeypatch):
    return lambda count: monkeypatch.setattr("torch.get_num_threads", lambda: count)


@pytest.fixture
def semaug(tmp_path, monkeypatch):
    """Runs a command in this process, and gives its metrics if it wrote any."""

    def run(command, folder, *overrides):
        places = [f"output_dir={tmp_path / folder}", f"cache_dir={tmp_path / 'cache'}"]
        monkeypatch.setattr(sys, "argv", ["semaug", command, *places, *overrides])
        main()
        path = tmp_path / folder / "metrics.json"
        return json.loads(path.read_text()) if path.exists() else None

    # Hydra replaces the root logger's handlers with ones that outlive the test's streams.
    monkeypatch.setattr(logging.root, "handlers", [])
    return run


@pytest.fixture
def sigterms():
    """Collects them, where one would otherwise end the tests."""
    caught = []
    before = signal.signal(signal.SIGTERM, lambda number, _: caught.append(number))
    yield caught
    signal.signal(signal.SIGTERM, before)


@pytest.fixture
def ctrl_c():
    """Lets SIGINT raise KeyboardInterrupt. A shell starts its background jobs with it ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture(autouse=True)
def usual_priority():
    """As root, SVT-AV1 gives its caller real-time priority, which starves all other processes."""
    yield
    if hasattr(os, "sched_getscheduler") and os.sched_getscheduler(0) == os.SCHED_FIFO:
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
