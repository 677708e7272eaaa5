"""`-m`: a job that fails doesn't end the sweep, and the sweep ends with a table."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hydra.conf import HydraConf
from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from semaug.cli.cluster import is_alone, leads
from semaug.errors import counted, first_line
from semaug.evaluation.compare import Result, compare
from semaug.store.files import read_json, write_json

# A job may run on another machine, so it leaves word in this part of the sweep's folder.
RECORDS = ".jobs"

log = logging.getLogger(__name__)


@contextmanager
def recorded(hydra: HydraConf) -> Iterator[None]:
    """Around one job of a sweep."""
    failure = None
    try:
        yield
    except SystemExit as end:
        # One with a number is an order to stop.
        if not isinstance(end.code, str):
            raise
        log.error(end.code)
        failure = end.code.removeprefix("Error: ")
    except Exception as error:
        log.exception(failure := f"{type(error).__name__}: {first_line(error)}")
    if leads():
        record = {
            "folder": hydra.runtime.output_dir,
            "overrides": dict(one.lstrip("+").partition("=")[::2] for one in hydra.overrides.task),
            "failure": failure,
        }
        write_json(Path(hydra.sweep.dir, RECORDS, f"{hydra.job.num}.json"), record)


class Summary(Callback):
    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        if not is_alone():
            sys.exit(
                "Error: Every process that torchrun or srun starts would run the whole sweep. "
                "Start it without them, with trainer=ddp, or with hydra/launcher=slurm."
            )
        for earlier in Path(config.hydra.sweep.dir, RECORDS).glob("*.json"):
            earlier.unlink()

    def on_multirun_end(self, config: DictConfig, **kwargs: Any) -> None:
        folder = Path(config.hydra.sweep.dir).absolute()
        jobs = sorted(
            (int(path.stem), read_json(path)) for path in folder.glob(f"{RECORDS}/*.json")
        )
        failed = {f"Job {number}": job["failure"] for number, job in jobs if job["failure"]}
        results = [
            Result(metrics.parent, job["overrides"], read_json(metrics))
            for _, job in jobs
            if not job["failure"] and (metrics := Path(job["folder"], "metrics.json")).exists()
        ]
        if results:
            lost = [job["overrides"] for _, job in jobs if job["failure"]]
            report = compare(results, folder, lost)
            report.used = {"Sweep": counted(len(jobs), "job"), **failed}
            report.write(folder)
            report.show()
        if failed:
            name, why = next(iter(failed.items()))
            sys.exit(f"Error: {len(failed)} of {counted(len(jobs), 'job')} failed. {name}: {why}")
