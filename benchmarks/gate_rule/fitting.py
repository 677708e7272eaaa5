"""Fits one scorer of the gate's rule to examples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import expit, softmax

from benchmarks.gate_rule.examples import Example
from semaug.imagine.gate.rule import REASONS, Scorer

# The shares of labels that can't be learned: faults that nothing shows, and edits that count as
# right only because no labelled point lies on their fault.
HIDDEN, OVERLOOKED = 0.02, 0.005
# How much naming the fault counts, beside noticing it.
NAMING = 0.5


@dataclass(frozen=True)
class Capacity:
    """How much a scorer may learn. A few rigs support far less than thousands of drawings do.

    Attributes:
        models: How many each fault gets.
        steps: The optimiser's iterations.
        decay: The penalty on weights.
        monotone: More evidence of a fault may never make an edit look better.
        ceiling: The most that a scaled feature may be. A low one makes it take several signals to
            reject an edit, since a new rig is often extreme in one.
    """

    models: int
    steps: int
    decay: float
    monotone: bool
    ceiling: float


def unfitted(examples: Sequence[Example], shares: np.ndarray, capacity: Capacity) -> Scorer:
    """A scorer that only scales its features."""
    names = sorted({name for one in examples for name in one.features})
    values = np.array([[one.features.get(name, np.nan) for name in names] for one in examples])
    values, right = np.ma.masked_invalid(values), np.array([one.is_right for one in examples])
    units = 3 * np.ma.average(np.abs(values), 0, shares) + 1e-4
    squashed = np.ma.arcsinh(values / units)
    centres = np.ma.filled(np.ma.average(squashed, 0, shares * right), 0)
    among_right, among_all = (
        np.ma.filled(np.ma.average((squashed - centres) ** 2, 0, one), 0) ** 0.5
        for one in (shares * right, shares)
    )
    spreads = 3 * (among_right + 0.4 * among_all + 0.02)
    floors = np.where(np.char.startswith(names, "setting") | (not capacity.monotone), -9, 0)
    nothing = np.zeros((len(names), len(REASONS), capacity.models), np.float32)
    ceilings = np.full(len(names), capacity.ceiling)
    return Scorer(names, np.array([units, centres, spreads, floors, ceilings]), nothing, nothing[0])


def fitted(examples: Sequence[Example], shares: np.ndarray, capacity: Capacity) -> Scorer:
    """Its scores are log odds, without a threshold. `shares` says how much each example counts."""
    scorer, shares = unfitted(examples, shares, capacity), shares / shares.sum()
    features = scorer.scaled([one.features for one in examples])
    features = np.pad(features, [(0, 0), (0, 1)], constant_values=1).astype(np.float32)
    right = np.array([one.is_right for one in examples])
    signs, noise = np.where(right, -1, 1), np.where(right, OVERLOOKED, HIDDEN)
    named = np.array([[one.fault in (name, None) for name in REASONS] for one in examples])
    named = named.repeat(capacity.models, 1)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        table = flat.reshape(features.shape[1], -1)
        logits = features @ np.float32(table)
        parts, weights = softmax(logits, 1) + 1e-12, table[:-1]
        scores = logits.max(1) - np.log(parts.max(1))
        fits, own = expit(signs * scores), (parts * named).sum(1)
        total = shares @ -(np.log(fits + noise) + NAMING * np.log(own))
        slopes = parts * (NAMING - signs * fits * (1 - fits) / (fits + noise))[:, None]
        slopes -= NAMING * parts * named / own[:, None]
        gradient = (features.T @ (shares[:, None] * slopes).astype(np.float32)).astype(float)
        # Where weights can't be negative, a penalty on their sum sets many of them to 0.
        pull = (floors[:-1] == 0) / 4
        gradient[:-1] += capacity.decay * (pull + weights)
        penalty = capacity.decay * (weights * (pull + weights / 2)).sum()
        return total + penalty, gradient.ravel()

    floors = np.append(scorer.scaling[3], -30)[:, None].repeat(named.shape[1], 1)
    start = np.random.default_rng(0).exponential(0.02, floors.shape)
    start[-1] = -4
    options = {"maxiter": capacity.steps, "maxcor": 5}
    best = minimize(loss, start.ravel(), jac=True, bounds=Bounds(floors.ravel()), options=options)
    table = best.x.reshape(-1, len(REASONS), capacity.models).round(2)
    return replace(scorer, weights=table[:-1], biases=table[-1])
