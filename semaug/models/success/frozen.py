"""Remembers what frozen layers make of frames and texts, since training meets them many times."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

KEPT_BYTES = 2**29


class FrozenFeatures:
    """The features that were last asked for, by key, in half precision."""

    def __init__(self, most_bytes: int = KEPT_BYTES) -> None:
        self._features: dict[str, Tensor] = {}
        self._most, self._bytes = most_bytes, 0

    def get(self, keys: Sequence[str], encode: Callable[[list[int]], Tensor]) -> Tensor:
        """The features (N, ...) of N keys. `encode` is given the places of those that are new."""
        kept = self._features
        if new := {key: place for place, key in enumerate(keys) if key not in kept}:
            with torch.no_grad():
                # New features are rounded too, so that a result doesn't depend on what is kept.
                encoded = encode(list(new.values())).to("cpu", torch.float16)
            kept |= {key: one.clone() for key, one in zip(new, encoded, strict=True)}
            self._bytes += encoded.nbytes
        for key in keys:
            kept[key] = kept.pop(key)
        found = torch.stack([kept[key] for key in keys]).float()
        while self._bytes > self._most:
            self._bytes -= kept.pop(next(iter(kept))).nbytes
        return found


# One for the process, so that a run's evaluation and a sweep's later jobs find what it holds.
FEATURES = FrozenFeatures()
