"""MuJoCo tasks behind the Gymnasium API, with scripted experts."""

from typing import TYPE_CHECKING, Any

import gymnasium

from semaug.errors import SemaugError, listing

if TYPE_CHECKING:
    from semaug.sim.stacking import Stacking

# Scenes are numbered by their seed. Rollouts start here, so no demonstration shows theirs.
SCENES = {"validation": 1_000_000, "test": 2_000_000}

gymnasium.register("semaug/Stacking-v0", "semaug.sim.stacking:Stacking")


def make_env(name: str, **settings: Any) -> "Stacking":
    """One of the shipped simulators. A checkpoint may name it, so nothing else is looked up."""
    from semaug.sim.stacking import Stacking

    shipped = {"stacking": Stacking}
    if name not in shipped:
        raise SemaugError(f"There is no simulator {name!r}. Choose from {listing(shipped)}.")
    return shipped[name](**settings)
