"""95% intervals of success rates, by a bootstrap over seeds and scenes.

Every seed is tried on the same scenes, so the two are crossed factors, and each is resampled as a
whole (Owen's pigeonhole bootstrap, arXiv 0712.1111). Tasks are fixed, and count equally.
"""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 10_000
Z = NormalDist().inv_cdf(0.975)

# For each task, the success (seeds, scenes) from 0 to 1. Where a scene was tried under several
# labels, it is their mean, so that the scene still counts once.
Successes = Sequence[ArrayLike]


class Estimate(NamedTuple):
    """A figure, and the ends of its 95% interval."""

    value: float
    low: float
    high: float


def success_rate(tasks: Successes) -> Estimate:
    (rate,), (resampled,), unseen = _bootstrap(tasks)
    return _estimate(rate, resampled, rate * (1 - unseen), rate + (1 - rate) * unseen)


def difference(ours: Successes, theirs: Successes) -> Estimate:
    """One arm's success rate minus another's, paired by task, seed and scene."""
    rates, resampled, unseen = _bootstrap(ours, theirs)
    lead = rates[0] - rates[1]
    least = lead - (1 + lead) * unseen, lead + (1 - lead) * unseen
    return _estimate(lead, resampled[0] - resampled[1], *least)


def ratio(ours: Successes, theirs: Successes) -> Estimate | None:
    """One arm's success rate as a share of another's, paired. None if the other never succeeds."""
    rates, resampled, unseen = _bootstrap(ours, theirs)
    if not rates[1]:
        return None
    above, below = resampled
    shares = np.divide(above, below, out=np.full(RESAMPLES, np.inf), where=below > 0)
    share, best = rates[0] / rates[1], (rates[0] + (1 - rates[0]) * unseen) / rates[1]
    return _estimate(share, shares, share * (1 - unseen), max(best, share / (1 - unseen)))


def _bootstrap(*arms: Successes) -> tuple[NDArray[np.float64], NDArray[np.float64], float]:
    """Each arm's rate (arms,), its resampled rates (arms, RESAMPLES), and the unseen share.

    That is the largest share of all scenes that could end in a way that none of those tried did.
    """
    rng = np.random.default_rng(0)
    tasks = [np.array(task, float) for task in zip(*arms, strict=True)]
    resampled = []
    for task in tasks:
        _, seeds, scenes = task.shape
        by_seed, by_scene = _weights(seeds, rng), _weights(scenes, rng)
        resampled.append((by_scene @ task.swapaxes(1, 2) * by_seed).sum(-1))
    rates = np.mean([task.mean((1, 2)) for task in tasks], 0)
    unseen = Z**2 / (sum(task.shape[2] for task in tasks) + Z**2)
    return rates, np.mean(resampled, 0).clip(0, 1), unseen


def _weights(count: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """Each item's weight (RESAMPLES, count) in each resample.

    One item fewer is drawn than there are. Otherwise three seeds' variance would be a third short.
    """
    drawn = max(1, count - 1)
    return rng.multinomial(drawn, np.full(count, 1 / count), RESAMPLES) / drawn


def _estimate(value: float, resampled: NDArray[np.float64], low: float, high: float) -> Estimate:
    """The percentile interval, but at least from `low` to `high`.

    A bootstrap can't draw an outcome that it hasn't seen, so no losses would give no interval.
    """
    ends = np.quantile(resampled, [0.025, 0.975], method="nearest")
    return Estimate(float(value), float(min(ends[0], low)), float(max(ends[1], high)))
