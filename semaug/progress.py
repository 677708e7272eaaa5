"""One look for every progress bar."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def progress(items: Iterable[Item], label: str, unit: str = "episode") -> Iterable[Item]:
    """`items` behind a bar, which stays hidden if they are done within a second."""
    return tqdm(items, desc=label, unit=unit, delay=1, mininterval=0.5, dynamic_ncols=True)
