"""The frozen sentence encoder of the policies, the small editor and the small detector."""

from collections.abc import Mapping, Sequence
from functools import cache, cached_property, lru_cache
from typing import Any

import torch
import torch.nn.functional as F
from tokenizers import Tokenizer
from torch import Tensor
from transformers import AutoConfig, AutoModel, AutoTokenizer

from semaug.store.keys import key_of
from semaug.store.pretrained import Pretrained

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MAX_TOKENS = 128
# Other words in a config can name code to fetch, so a checkpoint supplies only these, and numbers.
WORDS = ("model_type", "hidden_act", "activation", "position_embedding_type")

# By their content, so that the models of one process share one.
_known: dict[str, "SentenceEncoder"] = {}


class SentenceEncoder:
    """Runs on the CPU in full precision, one text at a time, and remembers its answers.

    So a text has the same vector in training and on the robot. This is not a Module, which keeps
    its weights out of optimisers, and off the GPU.
    """

    def __init__(self, model: Any, tokenizer: Tokenizer) -> None:
        self.model, self.tokenizer = model.eval().requires_grad_(False), tokenizer
        tokenizer.no_padding()
        tokenizer.enable_truncation(MAX_TOKENS)
        self.width: int = model.config.hidden_size
        self._states = lru_cache(maxsize=32768)(self._encode)

    @cached_property
    def packed(self) -> dict[str, Any]:
        """Tensors and plain values for a checkpoint, which then needs no download on the robot."""
        config, tokenizer = _plain(self.model.config.to_dict()), self.tokenizer.to_str()
        weights = dict(self.model.state_dict())
        key = key_of(config, tokenizer, [one.float().numpy() for one in weights.values()])
        _known[key] = self
        return {"key": key, "config": config, "tokenizer": tokenizer, "weights": weights}

    @classmethod
    def unpack(cls, packed: Mapping[str, Any]) -> "SentenceEncoder":
        if packed["key"] not in _known:
            config = AutoConfig.for_model(**_plain(packed["config"]))
            with torch.random.fork_rng([]):
                model = AutoModel.from_config(config, trust_remote_code=False)
            model.load_state_dict(packed["weights"], assign=True)
            _known[packed["key"]] = cls(model, Tokenizer.from_str(packed["tokenizer"]))
        return _known[packed["key"]]

    def sentences(self, texts: Sequence[str]) -> Tensor:
        """Unit vectors (B, D)."""
        return F.normalize(torch.stack([self._states(text).mean(0) for text in texts]), dim=-1)

    def tokens(self, texts: Sequence[str], length: int) -> Tensor:
        """Vectors (B, length, D), cut or padded with zeros."""
        states = [self._states(text) for text in texts]
        return torch.stack([F.pad(state, (0, 0, 0, length - len(state))) for state in states])

    def _encode(self, text: str) -> Tensor:
        ids = torch.tensor([self.tokenizer.encode(text).ids])
        with torch.inference_mode(False), torch.no_grad(), torch.autocast("cpu", enabled=False):
            return self.model(ids).last_hidden_state[0]


@cache
def sentence_encoder(source: str = MINILM) -> SentenceEncoder:
    """One copy for the whole process."""
    files = Pretrained(source, "Name a sentence-transformers model by its id or its folder.")
    model, words = (files.load(one, trust_remote_code=False) for one in (AutoModel, AutoTokenizer))
    return SentenceEncoder(model, words.backend_tokenizer)


def _plain(config: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: value
        for name, value in config.items()
        if name in WORDS or (isinstance(value, int | float) and not name.startswith("_"))
    }
