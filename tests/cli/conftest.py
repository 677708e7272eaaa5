import json
import logging
import signal
import sys

import pytest

from semaug.cli import main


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
