"""MuJoCo tasks behind the Gymnasium API, with scripted experts."""

from typing import TYPE_CHECKING, Any, get_type_hints

import gymnasium
from gymnasium.envs.registration import load_env_creator
from pydantic import TypeAdapter, ValidationError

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
    "kitchen": "semaug.sim.kitchen.env:Kitchen",
}

for _entry in SHIPPED.values():
    gymnasium.register(f"semaug/{_entry.partition(':')[2]}-v0", _entry)


def make_env(name: str, **settings: Any) -> "Simulator":
    """One of the shipped simulators. A checkpoint may name it, so nothing else is looked up."""
    if name not in SHIPPED:
        raise SemaugError(f"There is no simulator {name!r}. Choose from {listing(SHIPPED)}.")
    simulator: Any = load_env_creator(SHIPPED[name])
    hints = get_type_hints(simulator.__init__)
    for key, value in settings.items():
        if key not in hints:
            raise SemaugError(f"The simulator {name!r} has no setting {key!r}. Remove it.")
        try:
            TypeAdapter(hints[key]).validate_python(value, strict=True)
        except ValidationError as error:
            why = error.errors()[0]["msg"]
            raise SemaugError(f"The simulator's {key} can't be {value!r}. {why}.") from error
    return simulator(**settings)
