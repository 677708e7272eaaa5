"""One job of a command, from the settings that Hydra has composed."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import (
    InterpolationToMissingValueError,
    MissingMandatoryValue,
    OmegaConfBaseException,
)

from semaug.cli import console
from semaug.cli.prompt_files import with_prompt_files
from semaug.cli.quoting import FOLDERS
from semaug.cli.sweeps import record_job
from semaug.data.dataset_options import check_outside_dataset, is_inside
from semaug.errors import SemaugError, first_line
from semaug.formats.finding import check_exists
from semaug.formats.name_matching import as_list
from semaug.training.run import CHECKPOINT, holds_agent
from semaug.utils.cluster import is_single_process
from semaug.utils.threads import at_most


def run_job(name: str, config: DictConfig) -> None:
    """Calls the command's `run` with the plain settings and the job's folder."""
    plan = HydraConfig.get()
    with record_job(plan) if plan.mode == RunMode.MULTIRUN else nullcontext(), one_line_errors():
        settings: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
        # Missing files are named first, since most commands take seconds to import.
        settings = with_prompt_files(settings)
        if (paths := settings.get("data", {}).get("path")) is not None:
            for path in as_list(paths):
                check_exists(str(path))
        # This is repeated because Hydra has reset the logging, or moved the job elsewhere.
        console.before_imports()
        command = import_module(f"semaug.cli.commands.{name}")
        console.after_imports()
        folder = Path(plan.runtime.output_dir)
        if _needs_subfolder(name, folder):
            folder /= name
        with at_most(settings["threads"]):
            command.run(settings, folder)


def _needs_subfolder(command: str, folder: Path) -> bool:
    """Whether the folder holds a run whose report this command would overwrite."""
    if holds_agent(folder):
        return command not in ("train", "lifelong")
    return command in ("inspect", "augment", "label", "cache") and (folder / CHECKPOINT).exists()


@contextmanager
def one_line_errors() -> Iterator[None]:
    """Ends the command with one line, for an error that the user can fix."""
    # SystemExit is the one exception that Hydra lets through without a traceback.
    try:
        yield
    except (MissingMandatoryValue, InterpolationToMissingValueError) as error:
        sys.exit(f"Error: {error.full_key} isn't set. Add {error.full_key}=... to the command.")
    except (SemaugError, OmegaConfBaseException, OSError) as error:
        if console.FULL_ERRORS:
            raise
        sys.exit(f"Error: {error if isinstance(error, SemaugError) else first_line(error)}")


class CheckFolders(Callback):
    """A Hydra callback that checks the folders before any is made, such as inside the dataset."""

    def on_run_start(self, config: DictConfig, **kwargs: Any) -> None:
        with one_line_errors():
            unresolved: Any = OmegaConf.to_container(config)
            if not is_single_process() and "${now:" in str(unresolved["output_dir"]):
                raise SemaugError(
                    "Processes that torchrun or srun starts would each name a folder by their own "
                    "clock. Add output_dir=DIR to the command."
                )
            # With live=true, semaug chooses the folder.
            named = [key for key in FOLDERS if key != "live" or config.get(key) is not True]
            for key in (*named, "data.path"):
                value = OmegaConf.select(config, key)
                items = value if OmegaConf.is_list(value) else [value]
                if any(isinstance(one, int | float) for one in items):
                    raise SemaugError(f"YAML reads {key} as a number. Put quotes around it.")
                if key in ("output_dir", "cache_dir") and key in config and value is None:
                    raise SemaugError(f"{key} needs a folder. Leave it out for the default.")
            folders = {key: str(config[key]) for key in named if config.get(key) is not None}
            check_outside_dataset(OmegaConf.select(config, "data.path"), **folders)
            for kind in ("export", "live"):
                target = folders.pop(kind, None)
                for key in (key for key in folders if target and is_inside(folders[key], target)):
                    raise SemaugError(f"{key} lies inside {kind}={target}. Set it elsewhere.")
            Path(folders["output_dir"]).expanduser().mkdir(parents=True, exist_ok=True)

    on_multirun_start = on_run_start
