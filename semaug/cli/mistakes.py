"""One line for a command that Hydra can't make sense of."""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import OmegaConf

from semaug.errors import first_line, listing


def explain(error: HydraException, conf: Path) -> str:
    if isinstance(error, OverrideParseException):
        return (
            f"{error.override!r} isn't of the form KEY=VALUE. Put quotes around a setting that "
            "has spaces: 'augment.prompts=[wooden table]'."
        )
    if isinstance(error, MissingConfigException) and error.options:
        group, _, option = str(error.missing_cfg_file).rpartition("/")
        if group == "setting":
            return f"The agent has no tasks in env={option}. Choose from {listing(error.options)}."
        return f"There is no {group}={option}. Choose from {listing(error.options)}."
    if key := getattr(error.__cause__, "full_key", None):
        if key.split(".")[0] == "also" and key.count(".") < 2:
            return "Name a recipe in 'also=[background,...]' before you set also.background.KEY."
        return f"There is no setting {key}. {_advice(key, conf)}"
    if absent := re.match(r"Could not override '(\w+)'", str(error)):
        return f"This command takes no {absent[1]}=. --help lists its settings."
    if listed := re.match(r"Ambiguous value for argument '([^=]+)=(.*)'", str(error)):
        return f"A list needs brackets: '{listed[1]}=[{listed[2]}]'. For a sweep, add -m."
    return first_line(error)


def flat(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Every value, under its key as it is typed."""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _advice(key: str, conf: Path) -> str:
    # Each key, and the choices of a group that have it.
    known: dict[str, list[str]] = {}
    for path in sorted(conf.rglob("*.yaml")):
        group = "" if path.parent == conf else path.parent.name
        settings: Any = OmegaConf.to_container(OmegaConf.load(path))
        for name, value in flat(settings, f"{group}." if group else ""):
            owners = known.setdefault(name, [])
            if group and (value is not None or path.stem != "none"):
                owners.append(f"{group}={path.stem}")
    if key in known:
        return f"It goes with {' or '.join(known[key]) or 'another command'}."
    close = get_close_matches(key, known, 1, 0.85)
    more = f", and +{key}=... adds one for Lightning" if key.startswith("trainer.") else ""
    return f"Did you mean {close[0]}?" if close else f"--help lists the settings{more}."
