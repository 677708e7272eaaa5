"""MuJoCo tasks behind the Gymnasium API, with scripted experts."""

from typing import TYPE_CHECKING, Any

import gymnasium
from gymnasium.envs.registration import load_env_creator

from semaug.errors import SemaugError, listing

if TYPE_CHECKING:
    from semaug.sim.base import Simulator

# Scenes are numbered by their seed. Rollouts start here, so no demonstration shows theirs.
SCENES = {"validation": 1_000_000, "test": 2_000_000}
SHIPPED = {
    "stacking": "semaug.sim.stacking:Stacking",
    "pick_and_place": "semaug.sim.stacking:PickAndPlace",
    "room": "semaug.sim.room:Room",
    "language_table": "semaug.sim.language_table:LanguageTable",
}

for _entry in SHIPPED.values():
    gymnasium.register(f"semaug/{_entry.partition(':')[2]}-v0", _entry)


def make_env(name: str, **settings: Any) -> "Simulator":
    """One of the shipped simulators. A checkpoint may name it, so nothing else is looked up."""
    if name not in SHIPPED:
        raise SemaugError(f"There is no simulator {name!r}. Choose from {listing(SHIPPED)}.")
    simulator: Any = load_env_creator(SHIPPED[name])
    return simulator(**settings)
