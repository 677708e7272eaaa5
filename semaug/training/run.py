"""A run's folder. It holds one experiment, and only one job at a time may write to it."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import Timeout

from semaug.errors import SemaugError, listing
from semaug.store.codec import TRAINED
from semaug.store.files import PARTIAL, locked, read_json, write_json

CHECKPOINT, SETTINGS = "last.ckpt", "settings.json"
# A job that was just killed may take a moment to let go of its folder.
LOCK_SECONDS = 5

# The settings that may differ when a run resumes. One that ends in a dot stands for a whole group.
MAY_DIFFER = (
    *("output_dir", "cache_dir", "checkpoint_every", "threads", "demo.", "logger.", "preview."),
    *("rollouts.", "data.workers", "data.validation_samples", "model.recompute", "port"),
    *("editor.device", "masks.device", "llm.device", "llm.timeout", "llm.retries"),
    *("trainer.accelerator", "trainer.callbacks", "trainer.profiler", "trainer.log_every_n_steps"),
    *("trainer.enable_progress_bar", "trainer.val_check_interval", "trainer.limit_val_batches"),
    *("trainer.max_steps", "trainer.max_time"),
    # It chooses only the scenes of the rollouts.
    "env.test_seed",
    # The content of these files is checked in place of their paths, and a live dataset's too.
    *("data.path", "data.marks", "data.vetoes", "data.jitter.photos", "live", "bank"),
    # The DataModule checks their product, which is the size of the whole batch.
    *("data.batch_size", "trainer.devices", "trainer.num_nodes"),
)

# The version of settings.json. Format 1 states none.
FORMAT = 3
# The `_target_`s of formats 1 and 2 that have another name now.
MOVED_TARGETS = {
    "semaug.agent.labels.Teaching": "semaug.agent.labels.DetectorTrainer",
    "semaug.data.pool.Growth": "semaug.data.pool.PoolSchedule",
    "semaug.data.stills.module.StillsDataModule": (
        "semaug.training.small_editor.data.StillsDataModule"
    ),
    "semaug.evaluation.preview.Preview": "semaug.reports.preview.Preview",
    "semaug.masks.given.DatasetMasks": "semaug.masks.dataset.DatasetMasks",
    "semaug.masks.rosie.RosieMasks": "semaug.masks.per_frame.RosieMasks",
    "semaug.models.editor.EditorTraining": "semaug.training.small_editor.module.EditorTraining",
    "semaug.models.success_detector.SuccessDetector.for_episodes": (
        "semaug.models.success.module.SuccessDetector.for_episodes"
    ),
}
# Settings whose defaults have changed since format 1, so that the same command gives other values.
NEW_DEFAULTS = ("masks.", "augment.reshape", "also.swap.reshape")
# A setting that was null in earlier runs, and that the same command now fills in.
FILLED_IN = "augment.recipes.cluttered_drawer.prompts"
# Where a key may be present or absent by the user's choice, and not by semaug's version.
OPTIONAL = ("trainer.", "also.", "llm._target_")


@contextmanager
def lock_folder(folder: Path) -> Iterator[None]:
    lock = locked(folder / CHECKPOINT)
    try:
        lock.acquire(LOCK_SECONDS)
    except Timeout:
        raise SemaugError(
            f"Another job is training in {folder}. End it, or set another output_dir."
        ) from None
    try:
        for left_by_a_kill in folder.glob(f".*{PARTIAL}"):
            left_by_a_kill.unlink()
        yield
    finally:
        lock.release()


def holds_agent(folder: Path) -> bool:
    """Whether `semaug lifelong` has worked in this folder."""
    return any(folder.glob("buffer/*.npz")) or any(folder.glob(f"detectors/*/{CHECKPOINT}"))


def check_folder(folder: Path, settings: Mapping[str, Any]) -> None:
    """Raises unless a training with these settings may start or resume in the folder."""
    if holds_agent(folder):
        raise SemaugError(f"{folder} holds a lifelong agent. Set another output_dir.")
    if (folder / CHECKPOINT).exists():
        check_settings(folder, settings)


def check_agent_folder(folder: Path, settings: Mapping[str, Any]) -> None:
    """Raises unless a lifelong agent may start or go on here. It may be given further tasks."""
    if (folder / CHECKPOINT).exists():
        raise SemaugError(f"{folder} holds a run of `semaug train`. Set another output_dir.")
    if holds_agent(folder):
        before = load_settings(folder).get("tasks", [])
        # `given.others` draws on the tasks that aren't in the list, so then the list can't grow.
        if not settings["given"]["others"]:
            settings = {**settings, "tasks": settings["tasks"][: len(before)]}
        # All of an agent's policies must be trained alike.
        fixed = ["trainer.max_steps", "trainer.max_time", "data.batch_size"]
        check_settings(folder, settings, fixed)


def save_settings(folder: Path, settings: Mapping[str, Any]) -> None:
    write_json(folder / SETTINGS, {**settings, "format": FORMAT}, indent=2)


def load_settings(folder: Path) -> dict[str, Any]:
    try:
        return dict(read_json(folder / SETTINGS))
    except (FileNotFoundError, ValueError, TypeError) as error:
        raise SemaugError(
            f"{folder / SETTINGS} is missing or damaged, so the run there can't be told from "
            "another one. Restore it, or set another output_dir."
        ) from error


def check_settings(folder: Path, settings: Mapping[str, Any], fixed: Collection[str] = ()) -> None:
    """Raises if the settings differ from the folder's in a key that isn't in `MAY_DIFFER`.

    Args:
        fixed: Keys of `MAY_DIFFER` that must stay the same for this kind of run.
    """
    now = dict(flatten(settings))
    before = _migrated(dict(flatten(load_settings(folder))), now, folder)
    free = [key for key in MAY_DIFFER if key not in fixed]
    # With whole_chunk, the frames of a batch attend to each other, so its size shapes their pixels.
    if not now.get("editor.whole_chunk"):
        free.append("editor.batch_size")
    for one in (before, now):
        one["data.codec.max_side"] = one.get("data.codec.max_side") or TRAINED
    changed = [key for key in before | now if before.get(key) != now.get(key)]
    if changed := [key for key in changed if not key.startswith(tuple(free))]:
        raise SemaugError(
            f"{folder} holds a run that differs in {listing(changed, 4)}. "
            "Set output_dir to a new folder, or repeat that run's settings to go on with it."
        )


def flatten(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Every value, under its dotted key as it is typed on the command line."""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _migrated(saved: dict[str, Any], now: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """The flattened settings of a run, as today's version would have saved the same command."""
    version = saved.pop("format", 1)
    if version not in range(FORMAT + 1):
        raise SemaugError(f"{folder} is from a later version of semaug. Upgrade to go on with it.")
    if version == 1:
        # Settings have come and gone since then. Those that aren't in both are taken to be equal.
        saved = {key: one for key, one in saved.items() if key in now or key.startswith(OPTIONAL)}
        for key, value in now.items():
            if key.startswith(NEW_DEFAULTS) or not (key in saved or key.startswith(OPTIONAL)):
                saved[key] = value
    if version < 3:
        targets = {key: one for key, one in saved.items() if key.endswith("_target_")}
        saved |= {key: MOVED_TARGETS.get(one, one) for key, one in targets.items()}
    if FILLED_IN in now and saved.get(FILLED_IN) is None:
        saved[FILLED_IN] = now[FILLED_IN]
    return saved
