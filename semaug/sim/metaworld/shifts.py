"""The five ways in which a test scene differs from the stock one, after Factor World.

Each changes the stage alone, so a scene's physics are the same under all of them.
"""

from collections.abc import Callable

import numpy as np
from scipy.spatial.transform import Rotation

from semaug.sim.metaworld.places import Place
from semaug.sim.metaworld.stage import CAMERA
from semaug.sim.rendering import mujoco

# The camera's largest move in metres and turn in degrees, along and about each of its axes.
MOVE, TURN = 0.05, 4.0
# The part of the table that the camera sees, as its least and greatest x and y.
IN_VIEW = (-0.6, 0.3), (0.5, 0.9)
# The room, in metres, that a distractor leaves to the task's things and to other distractors.
CLEARANCE = 0.1
# All that a shift may change.
FIELDS = (
    *("geom_matid", "body_pos", "body_quat", "cam_pos", "cam_quat"),
    *("light_diffuse", "light_dir", "light_pos"),
)

Shift = Callable[[mujoco.MjModel, mujoco.MjData, Place, np.random.Generator], None]


def table(stage: mujoco.MjModel, _: mujoco.MjData, place: Place, rng: np.random.Generator) -> None:
    geoms = stage.geom_matid == stage.material("table_wood").id
    stage.geom_matid[geoms] = stage.material(f"table {place.table}").id


def room(stage: mujoco.MjModel, _: mujoco.MjData, place: Place, rng: np.random.Generator) -> None:
    stage.geom("floor").matid = stage.material(f"room {place.floor}").id
    walls = stage.body("wall")
    stage.geom_matid[stage.geom_bodyid == walls.id] = stage.material(f"room {place.wall}").id
    walls.pos = 0


def lighting(
    stage: mujoco.MjModel, _: mujoco.MjData, place: Place, rng: np.random.Generator
) -> None:
    """From under half the stock light to half as much again, tinted, and with other shadows."""
    light = rng.uniform(0.4, 1.5) * rng.uniform(0.8, 1.2, 3)
    stage.vis.headlight.ambient *= light * rng.uniform(0.7, 1.3)
    stage.vis.headlight.diffuse *= light * rng.uniform(0.5, 1.5)
    stage.light_diffuse *= light * rng.uniform(0.2, 1.8, (stage.nlight, 1))
    turn = Rotation.from_euler("z", rng.uniform(-np.pi, np.pi))
    stage.light_dir, stage.light_pos = turn.apply(stage.light_dir), turn.apply(stage.light_pos)


def distractors(
    stage: mujoco.MjModel, data: mujoco.MjData, place: Place, rng: np.random.Generator
) -> None:
    """Nothing collides with them, so they stand clear of the task's things and of its sites."""
    fixed = [0, *(stage.body(name).id for name in ("tablelink", "RetainingWall", "base"))]
    own = ~np.isin(stage.body_rootid[stage.geom_bodyid], fixed) & (data.geom_xpos[:, 2] > -1)
    taken = np.vstack([data.geom_xpos[own], data.site_xpos, data.body("hand").xpos])[:, :2]
    reach = np.append(0.8 * stage.geom_rbound[own], [CLEARANCE / 2] * (stage.nsite + 1))
    for name in place.things:
        spots = rng.uniform(*IN_VIEW, (64, 2))
        gaps = (np.linalg.norm(spots[:, None] - taken, axis=2) - reach).min(1)
        # The first spot that is clear, or else the clearest.
        spot = spots[np.minimum(gaps, CLEARANCE).argmax()]
        half_turn = rng.uniform(0, np.pi)
        stage.body(name).pos = [*spot, 0]
        stage.body(name).quat = [np.cos(half_turn), 0, 0, np.sin(half_turn)]
        taken, reach = np.vstack([taken, spot]), np.append(reach, CLEARANCE / 2)


def camera(stage: mujoco.MjModel, _: mujoco.MjData, place: Place, rng: np.random.Generator) -> None:
    one = stage.camera(CAMERA)
    was = Rotation.from_quat(np.roll(one.quat, -1))
    one.pos += was.apply(rng.uniform(-MOVE, MOVE, 3))
    turn = Rotation.from_rotvec(rng.uniform(-TURN, TURN, 3), degrees=True)
    one.quat = np.roll((was * turn).as_quat(), 1)


SHIFTS: dict[str, Shift] = {
    one.__name__: one for one in (table, room, lighting, distractors, camera)
}


def undo(stage: mujoco.MjModel, stock: mujoco.MjModel) -> None:
    for field in FIELDS:
        setattr(stage, field, getattr(stock, field))
    for field in ("ambient", "diffuse"):
        setattr(stage.vis.headlight, field, getattr(stock.vis.headlight, field))
