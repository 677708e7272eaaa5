"""These need a GPU and no network: every model but the small editor has random weights."""

import pytest
import torch

from semaug.language.encoder import sentence_encoder
from tests.support.random_models import save_sentence_encoder


@pytest.fixture(scope="session", autouse=True)
def gpu():
    if not torch.cuda.is_available():
        pytest.skip("there is no GPU")


@pytest.fixture(scope="session")
def random_sentences(tmp_path_factory):
    return save_sentence_encoder(tmp_path_factory.mktemp("sentences"))


@pytest.fixture
def offline_small(random_sentences, monkeypatch):
    encoder = sentence_encoder(random_sentences)
    monkeypatch.setattr("semaug.editors.small.sentence_encoder", lambda _: encoder)
