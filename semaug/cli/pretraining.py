"""The training on real episodes alone, from which all the jobs of a sweep go on."""

from pathlib import Path
from typing import Any

from semaug.cli.build import Settings
from semaug.errors import SemaugError

# Whatever the arms of a sweep do about imagining, they share one pretraining.
REAL_ONLY = {
    **dict.fromkeys(("pretraining", "imagine_from", "masks", "editor", "llm")),
    "augment": {"_target_": None},
    "also": {},
    "per_frame": False,
}
# Those jobs may also differ in these.
FREE = (
    *("checkpoint_every", "demo.", "logger.", "preview.", "vetoes"),
    *("trainer.max_time", "trainer.devices", "trainer.num_nodes"),
)


def pretraining(settings: Settings) -> tuple[Settings, Path]:
    """Its settings and its folder."""
    first = _merged(settings, settings["pretraining"], "pretraining") | REAL_ONLY
    first["data"] = first["data"] | {"marks": None, "vetoes": None, "pool": None, "imagined": 0}
    first["rollouts"] = first["rollouts"] | {"episodes": 0}
    return first, Path(str(settings["output_dir"])).expanduser().absolute() / "pretrained"


def _merged(settings: Any, changes: Any, name: str) -> Any:
    """Not OmegaConf's merge, which would resolve any "${" in a user's text again."""
    if not isinstance(settings, dict):
        return changes
    if not isinstance(changes, dict):
        raise SemaugError(f"{name} is a group of settings. Write '{name}={{KEY:VALUE}}'.")
    if unknown := changes.keys() - settings.keys():
        raise SemaugError(f"There is no setting {name}.{min(unknown)}. Remove it.")
    return settings | {
        key: _merged(settings[key], value, f"{name}.{key}") for key, value in changes.items()
    }
