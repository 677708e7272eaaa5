"""Builds and opens live datasets from a command's settings."""

import logging
from pathlib import Path

from semaug.cli.builders import (
    build_episodes,
    build_imagination,
    demonstrations_folder,
    shared_folder,
    vetoes_in_force,
)
from semaug.cli.instantiate import Settings, build, with_format, without
from semaug.data.dataset_options import READING, selection
from semaug.data.live_module import LiveDataModule
from semaug.errors import SemaugError
from semaug.export.live import refuse_foreign, write_live
from semaug.live import Looks
from semaug.live.files import is_live
from semaug.store.cache import Cache

log = logging.getLogger(__name__)


def build_live(settings: Settings) -> Looks:
    """Builds the folder that `live` names, or finds it finished. True is one in `output_dir`."""
    data, is_shared = settings["data"], settings["live"] is True
    if data["path"] is None and not is_shared:
        raise SemaugError(
            "A live dataset needs recordings on disk. Set data.path, if need be to what "
            "`semaug collect` has written, or set live=true."
        )
    target = Path(str(settings["live"])).expanduser()
    if not is_shared:
        refuse_foreign(target)
    vetoes = vetoes_in_force(settings)
    if (imagination := build_imagination(settings)) is None:
        raise SemaugError("augment=none leaves nothing to imagine. Choose a recipe for live=DIR.")
    episodes, reading = build_episodes(settings), selection(with_format(data))
    if data["path"] is None:
        reading["path"] = str(demonstrations_folder(settings))
    if is_shared:
        edits = [settings.get(key) for key in ("augment", "also", "imagine_from", "bank")]
        chosen = [selection(data), *(data[key] for key in ("marks", "held_out"))]
        target = shared_folder(
            settings, "live", reading["path"], chosen, edits, imagination.description
        )
    return write_live(
        episodes,
        reading,
        target,
        imagination,
        Cache(str(settings["cache_dir"])),
        *(data["imagined"], data["held_out"], vetoes, settings["bank"]),
    )


def open_live(data: Settings, imagined: float | None = None) -> Looks:
    """The live dataset that `data.path` names."""
    given = [*without(selection(data), "path", "format"), *["marks"] * bool(data.get("marks"))]
    if given:
        raise SemaugError(
            f"A live dataset is read as it was built, so leave out data.{given[0]}, or build "
            "another one with it."
        )
    return Looks(data["path"], data["vetoes"], imagined, with_format(data)["format"])


def build_live_data(settings: Settings) -> LiveDataModule | None:
    """The DataModule for `data.path=LIVE_DIR` or for `live=DIR`. None if there is neither."""
    data, imagines = settings["data"], settings["augment"]["_target_"] is not None
    if is_live(data["path"]):
        if settings["live"] not in (None, True):
            raise SemaugError(f"{data['path']} is a live dataset already. Leave out live.")
        looks = open_live(data, data["imagined"] if imagines else 0.0)
        log.info("The live dataset's own recipe, masks, editor and split are used.")
    elif settings["live"] is not None and imagines:
        looks = build_live(settings)
    else:
        return None
    # The dataset has settled these.
    options = without(data, *READING, "demonstrations", "marks", "imagined", "held_out", "vetoes")
    options["_target_"] = f"{LiveDataModule.__module__}.LiveDataModule"
    return build("data", options, looks=looks, seed=settings["seed"])
