from pathlib import Path

import pytest
from hypothesis import settings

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
