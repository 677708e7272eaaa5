"""One photo of each target scene, as a user would take it before moving the robot there."""

import logging
import shutil
from contextlib import closing
from pathlib import Path
from typing import Any, Literal

import numpy as np
from PIL import Image

from semaug.errors import SemaugError
from semaug.photos.album import Album
from semaug.sim.metaworld.env import MetaWorld
from semaug.sim.metaworld.places import PLACES
from semaug.sim.metaworld.stage import CAMERA
from semaug.sim.rendering import mujoco
from semaug.store.files import atomic

# Where the photographer stands and looks, in metres. The policy's camera is at 0.75, 0.075, 0.7.
EYE, MIDDLE = np.array([0.95, 0.65, 0.8]), np.array([-0.05, 0.62, 0.0])
SIZE = 512

log = logging.getLogger(__name__)


def photograph(folder: str, places: Literal["validation", "test"]) -> str:
    """Takes the photos that are missing, and returns their folder."""
    album = Path(folder).expanduser() / places
    paths = [album / f"place{number}.png" for number in range(PLACES)]
    if not all(path.exists() for path in paths):
        # This task's own things are tiny, so the same photos serve for every task.
        with closing(MetaWorld("pick-place", places=places, size=SIZE)) as env:
            for number, path in enumerate(paths):
                env.reset(seed=number)
                env.show(["table", "room", "distractors"], np.random.default_rng(number))
                _aim(env.model.camera(CAMERA))
                with atomic(path) as partial:
                    Image.fromarray(env.observe()["frames"][CAMERA]).save(partial, "PNG")
    return str(album)


def with_tables(folder: str, places: Literal["validation", "test"], cache_dir: str) -> str:
    """A folder of the photos in which semaug finds the table. It tells users to remove others."""
    fitting = Path(folder).expanduser() / f"{places}_with_tables"
    for photo in Album(photograph(folder, places), cache_dir=cache_dir):
        if not (copy := fitting / Path(photo.path).name).exists():
            try:
                photo.check_table()
            except SemaugError:
                log.warning(
                    "No table is found in %s, so only its room and things serve.", photo.path
                )
                continue
            with atomic(copy) as partial:
                shutil.copyfile(photo.path, partial)
    return str(fitting)


def _aim(camera: Any) -> None:
    back = (EYE - MIDDLE) / np.linalg.norm(EYE - MIDDLE)
    right = np.cross([0, 0, 1], back) / np.hypot(*back[:2])
    camera.pos = EYE
    mujoco.mju_mat2Quat(camera.quat, np.column_stack([right, np.cross(back, right), back]).ravel())
