"""Clocks and memory gauges that wait for the GPU."""

import gc
from collections.abc import Callable
from time import perf_counter

import torch

GPU = torch.cuda.is_available()

# "ratio" is how many times as fast as the baseline, and the rest is what it was made of.
Figures = dict[str, float]


def now() -> float:
    if GPU:
        torch.cuda.synchronize()
    return perf_counter()


def seconds(job: Callable[[], object]) -> float:
    start = now()
    job()
    return now() - start


def peak_memory() -> Figures:
    """The most that PyTorch held on the GPU since the last call."""
    if not GPU:
        return {}
    peak = torch.cuda.max_memory_reserved()
    gc.collect()
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    return {"gigabytes": peak / 1e9}


def compared(ours: float, baseline: float) -> Figures:
    return {"ratio": baseline / ours, "seconds": ours, "baseline_seconds": baseline}
