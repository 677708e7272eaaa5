"""Keeps what the samples of a small dataset would each work out again."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

Value = TypeVar("Value")


class Memo:
    """Keeps arrays, and tuples of them, until they fill `room` bytes. Nobody may change them.

    Samples are drawn at random, so making room for newer values would gain nothing.
    """

    def __init__(self, room: int = 0) -> None:
        self.room, self._values = room, dict[Hashable, Any]()

    def __contains__(self, key: Hashable) -> bool:
        return key in self._values

    def get(self, key: Hashable, make: Callable[..., Value], *arguments: Any) -> Value:
        """`make(*arguments)`, which must be the same whenever the key is."""
        if key in self._values:
            return self._values[key]
        value = make(*arguments)
        if self.room > 0:
            self._values[key] = value
            self.room -= _size(value)
        return value


def _size(value: object) -> int:
    """About its bytes, with those of Python's own objects."""
    if isinstance(value, tuple):
        return 200 + sum(map(_size, value))
    return 100 + value.nbytes if isinstance(value, np.ndarray) else 50


# It keeps nothing.
NO_MEMO = Memo()
