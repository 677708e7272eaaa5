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


def pretraining(settings: Settings) -> tuple[Settings, Path]:
    """Its settings and its folder."""
    changes = settings["pretraining"]
    if not isinstance(changes, dict):
        raise SemaugError("pretraining is a group of settings: pretraining={seed:0}.")
    first = _merged(settings, changes, "pretraining") | REAL_ONLY
    first["data"] = first["data"] | {"marks": None, "vetoes": None}
    first["rollouts"] = first["rollouts"] | {"episodes": 0}
    return first, Path(str(settings["output_dir"])).expanduser().absolute() / "pretrained"


def _merged(settings: Any, changes: Any, name: str) -> Any:
    """Not OmegaConf's merge, which would resolve any "${" in a user's text again."""
    if not (isinstance(settings, dict) and isinstance(changes, dict)):
        return changes
    if unknown := changes.keys() - settings.keys():
        raise SemaugError(f"There is no setting {name}.{min(unknown)}. Remove it.")
    return settings | {
        key: _merged(settings[key], value, f"{name}.{key}") for key, value in changes.items()
    }
