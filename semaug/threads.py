"""Work on several frames at once. NumPy, OpenCV and PyAV let other threads run meanwhile."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")

MOST = 16


def thread_count(most: int = MOST) -> int:
    """PyTorch's, which the `threads` setting and OMP_NUM_THREADS choose."""
    # Not at the top, since opening a dataset needs no torch, which takes seconds.
    import torch

    return min(most, MOST, torch.get_num_threads())


def threaded(
    function: Callable[..., Result], *arguments: Iterable[Any], most: int = MOST
) -> Iterator[Result]:
    """`map` on several threads, each one item ahead of the reader."""
    items = zip(*arguments, strict=True)
    if (count := thread_count(most)) == 1:
        yield from (function(*item) for item in items)
        return
    with ThreadPoolExecutor(count) as threads:
        waiting: deque[Future[Result]] = deque()
        for item in items:
            waiting.append(threads.submit(function, *item))
            if len(waiting) > count:
                yield waiting.popleft().result()
        yield from (job.result() for job in waiting)
