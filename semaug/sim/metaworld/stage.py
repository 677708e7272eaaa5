"""The model that is rendered. Meta-World's own model runs the physics, and is never changed.

The stage is that model with what the shifts need, and lighter, so that a CPU draws it quickly.
"""

from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image

from semaug.sim.metaworld.package import ASSETS, simplify
from semaug.sim.metaworld.places import TEXTURES, THINGS
from semaug.sim.rendering import mujoco
from semaug.video import Floats, Pixels

CAMERA = "corner4"
# Larger meshes, which are the arm's, are simplified to this many triangles.
TRIANGLES = 1000
TEXTURE_SIZE, SHADOW_SIZE = 256, 512
# Where the distractors and the walls wait, out of sight and of the light.
AWAY = (0, 0, -50)
STL = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("colour", "<u2")])


@lru_cache(maxsize=8)
def stage_of(path: str) -> mujoco.MjModel:
    """For the task in this XML file. Its bodies and sites keep their numbers. Copy it for use."""
    spec, stock = mujoco.MjSpec.from_file(path), mujoco.MjModel.from_xml_path(path)
    # The shadows' reach and the nearest visible depth follow from these.
    spec.stat.extent, spec.stat.center = stock.stat.extent, stock.stat.center
    quality = spec.visual.quality
    quality.shadowsize, quality.offsamples = SHADOW_SIZE, 0
    quality.numslices, quality.numstacks, quality.numquads = 12, 8, 1
    for material in spec.materials:
        material.reflectance = 0
    for mesh in spec.meshes:
        if stock.mesh(mesh.name).facenum[0] > 2 * TRIANGLES:
            _fill(mesh, *_read_mesh((Path(path).parent / mesh.file).resolve()))
    _add_room(spec)
    _add_things(spec)
    stage = spec.compile()
    # Meta-World's camera is upside down.
    camera = stage.camera(CAMERA)
    mujoco.mju_mulQuat(camera.quat, camera.quat.copy(), np.array([0.0, 0, 0, 1]))
    return stage


def _add_room(spec: mujoco.MjSpec) -> None:
    """The stock scene has no walls. These are the two that the camera faces."""
    for name in (name for names in TEXTURES.values() for name in names):
        texture = spec.add_texture(name=name, type=mujoco.mjtTexture.mjTEXTURE_2D, nchannel=3)
        texture.width = texture.height = TEXTURE_SIZE
        texture.data = _read_texture(name).tobytes()
        for use, repeats in (("table", 1), ("room", 5)):
            material = spec.add_material(name=f"{use} {name}", texrepeat=[repeats, repeats])
            material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
            material.shininess = 0.3
    walls = spec.worldbody.add_body(name="wall", pos=AWAY)
    for middle, facing in (((-2.2, 0, 1), (1, 0, 1, 0)), ((0, 2.8, 1), (1, 1, 0, 0))):
        # A box shows a flat texture on the faces across its own z axis.
        walls.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=[3, 3, 0.01], pos=middle, quat=facing)


def _add_things(spec: mujoco.MjSpec) -> None:
    for name, (side, colour) in (item for things in THINGS.values() for item in things.items()):
        points, faces = _read_mesh(ASSETS / "objects/meshes" / f"{name}.stl")
        low, high = points.min(0), points.max(0)
        foot = [*(low + high)[:2] / 2, low[2]]
        _fill(spec.add_mesh(name=name), (points - foot) * side / (high - low).max(), faces)
        body = spec.worldbody.add_body(name=name, pos=AWAY)
        geom = body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name, rgba=[*colour, 1])
        geom.contype = geom.conaffinity = 0


def _fill(mesh: mujoco.MjsMesh, points: Floats, faces: np.ndarray) -> None:
    mesh.file, mesh.uservert, mesh.userface = "", points.ravel(), faces.ravel()


@lru_cache(maxsize=64)
def _read_mesh(path: Path) -> tuple[Floats, np.ndarray]:
    """The points (N, 3) and triangles (M, 3) of a binary STL file, simplified if it is large."""
    corners = np.fromfile(path, STL, offset=84)["corners"].reshape(-1, 3)
    points, numbers = np.unique(corners, axis=0, return_inverse=True)
    if len(faces := numbers.reshape(-1, 3)) > TRIANGLES:
        points, faces = simplify(points.astype(float), faces, target_count=TRIANGLES)
    return points, faces


@lru_cache(maxsize=16)
def _read_texture(name: str) -> Pixels:
    with Image.open(ASSETS / "textures" / f"{name}.png") as picture:
        return np.asarray(picture.convert("RGB").resize((TEXTURE_SIZE,) * 2, reducing_gap=2))
