"""Runs a command under Hydra, and words its errors. So that --help is quick, it imports little."""

import os
import re
import signal
import sys
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NoReturn

import hydra
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import InterpolationToMissingValueError

from semaug.cli import console
from semaug.cli.configs import CONF, no_such_choice, no_such_setting
from semaug.cli.quoting import quoted
from semaug.errors import first_line, listing

# Hydra's flags that are followed by a word of their own.
TAKE_A_VALUE = (
    *("--config-dir", "-cd", "--config-path", "-cp", "--config-name", "-cn"),
    *("--cfg", "-c", "--package", "-p", "--info", "-i", "--experimental-rerun"),
)


def _required() -> NoReturn:
    """`${required:}` demands a value where `???` can't, since another config gives a default."""
    raise InterpolationToMissingValueError


OmegaConf.register_new_resolver("required", _required, replace=True)
OmegaConf.register_new_resolver(
    "if_equal",
    lambda one, other, then, otherwise: then if one == other else otherwise,
    replace=True,
)
OmegaConf.register_new_resolver(
    "path", lambda path: str(Path(str(path)).expanduser()), replace=True
)


def run_command(name: str, config: str, typed: Sequence[str], implied: Sequence[str]) -> None:
    """Composes the settings, and runs the command once, or once for each job of a sweep."""

    def job(config: DictConfig) -> None:
        from semaug.cli.job import run_job

        run_job(name, config)

    console.before_imports()
    # Hydra reads only sys.argv, and takes overrides only as one unbroken run.
    overrides, flags = [*implied], list[str]()
    for before, one in pairwise(["", *typed]):
        (flags if one.startswith("-") or before in TAKE_A_VALUE else overrides).append(one)
    sys.argv[1:] = map(quoted, [*overrides, *flags])
    # With this, Hydra raises its errors instead of printing them, so that we can word them.
    os.environ["HYDRA_FULL_ERROR"] = "1"
    try:
        hydra.main(str(CONF), config, version_base="1.3")(job)()
    except HydraException as error:
        if console.FULL_ERRORS:
            raise
        sys.exit(f"Error: {_explain(error)}")
    except KeyboardInterrupt:
        print("\nInterrupted. The same command goes on from what is finished.", file=sys.stderr)
        sys.exit(128 + signal.SIGINT)
    except RuntimeError as error:
        from submitit.core.utils import UncompletedJobError

        if not isinstance(error, UncompletedJobError):
            raise
        sys.exit(
            f"Error: {first_line(error)} Its log is under .submitit in the sweep's folder. "
            "With that folder as output_dir, the same command goes on."
        )
    finally:
        if not console.FULL_ERRORS:
            del os.environ["HYDRA_FULL_ERROR"]


def _explain(error: HydraException) -> str:
    """Turns one of Hydra's errors about a command line into a line that says what to do."""
    if isinstance(error, OverrideParseException):
        return (
            f"{error.override!r} isn't of the form KEY=VALUE. Put quotes around a setting that "
            "has spaces: 'augment.prompts=[wooden table]'."
        )
    if isinstance(error, MissingConfigException) and error.options:
        group, _, option = str(error.missing_cfg_file).rpartition("/")
        if group == "setting":
            return f"The agent has no tasks in env={option}. Choose from {listing(error.options)}."
        return no_such_choice(group, option, error.options)
    if key := getattr(error.__cause__, "full_key", None):
        return no_such_setting(key)
    if absent := re.match(r"Could not override '(\w+)'", str(error)):
        return f"This command takes no {absent[1]}=. --help lists its settings."
    if listed := re.match(r"Ambiguous value for argument '([^=]+)=(.*)'", str(error)):
        return f"A list needs brackets: '{listed[1]}=[{listed[2]}]'. For a sweep, add -m."
    return first_line(error)
