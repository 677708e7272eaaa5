"""The frozen sentence encoder that conditions RT-1 and the small editor."""

from collections.abc import Sequence
from functools import cache, lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor
from transformers import AutoModel, AutoTokenizer

from semaug.store.pretrained import Pretrained

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MAX_TOKENS = 128


class SentenceEncoder:
    """Runs on the CPU in full precision, one text at a time, and remembers its answers.

    So a text has the same vector in training and on the robot. This is not a Module, which keeps
    its weights out of optimisers and checkpoints.
    """

    def __init__(self, source: str = MINILM) -> None:
        model = Pretrained(source, "Name a sentence-transformers model by its id or its folder.")
        self.tokenizer = model.load(AutoTokenizer, trust_remote_code=False)
        self.model = model.load(AutoModel, trust_remote_code=False).eval().requires_grad_(False)
        self.width: int = self.model.config.hidden_size
        self._states = lru_cache(maxsize=32768)(self._encode)

    def sentences(self, texts: Sequence[str]) -> Tensor:
        """Unit vectors (B, D)."""
        return F.normalize(torch.stack([self._states(text).mean(0) for text in texts]), dim=-1)

    def tokens(self, texts: Sequence[str], length: int) -> Tensor:
        """Vectors (B, length, D), cut or padded with zeros."""
        states = [self._states(text) for text in texts]
        return torch.stack([F.pad(state, (0, 0, 0, length - len(state))) for state in states])

    def _encode(self, text: str) -> Tensor:
        inputs = self.tokenizer(text, truncation=True, max_length=MAX_TOKENS, return_tensors="pt")
        with torch.inference_mode(False), torch.no_grad(), torch.autocast("cpu", enabled=False):
            return self.model(**inputs).last_hidden_state[0]


@cache
def sentence_encoder(source: str = MINILM) -> SentenceEncoder:
    """One copy for the whole process."""
    return SentenceEncoder(source)
