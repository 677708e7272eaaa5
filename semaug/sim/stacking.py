"""Stack one of three cubes on another, with a gripper that holds by friction alone."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import pdist

from semaug.errors import SemaugError, listing
from semaug.sim.rendering import mujoco, open_renderer
from semaug.video import Floats, Mask, Pixels

CUBES = ("red", "green", "blue")
SIDE = 0.05
REACH = 0.13
HOVER = 0.115
STROKE = 0.03
FURNITURE = ("bowl", "drawer", "cabinet", "wall", "floor")
FILM_SIZE = 256
TICKS = 5
LOW, HIGH = np.array([[-0.17, -0.17, 0.02, 0], [0.17, 0.17, 0.16, 1]], np.float32)

Observation = dict[str, Any]


class Stacking(gymnasium.Env[Observation, Floats]):
    """Observations hold `frames` by camera, `state` and `instruction`.

    Actions and state are the gripper's x, y and z in metres and its closure from 0 to 1. An action
    is an absolute target, which the gripper approaches for half a second. The reward is 1, and the
    episode over, once the cube rests on the other with the gripper clear of it.

    Args:
        instruction: The task, unless `reset` is given another as `options={"instruction": ...}`.
            Of several, the scene's number chooses one.
        size: Height and width of the frames.
        max_steps: The expert needs 8.
        furnished: Adds a bowl, an open drawer, a wall and a floor, which are only to be looked at.
            The cameras are then "wide" and "wrist", in place of "front".
    """

    metadata = {"render_modes": ["rgb_array", "rgb_array_list"], "render_fps": 10}  # noqa: RUF012
    fps = 2.0
    action_names = ("x", "y", "z", "gripper")
    action_units = ("m", "m", "m", "fraction closed")

    def __init__(
        self,
        instruction: str | Sequence[str] = "stack the red cube on the blue cube",
        size: int = 96,
        max_steps: int = 16,
        render_mode: str | None = None,
        furnished: bool = False,
    ) -> None:
        self.tasks = [instruction] if isinstance(instruction, str) else list(instruction)
        self.max_steps = max_steps
        self.render_mode = render_mode
        # Backwards, which checks them all and leaves the first in force.
        for task in reversed(self.tasks or [""]):
            self._assign(str(task))
        self.model = _model(furnished)
        self.cameras = ("wide", "wrist") if furnished else ("front",)
        self._labels = ["table", "robot", *(f"{cube} cube" for cube in CUBES)]
        self._labels += FURNITURE * furnished
        self.data = mujoco.MjData(self.model)
        self._colours = self.model.geom_rgba.copy()
        self._renderers = {size: open_renderer(self.model, size)}
        self._size = size
        self._film: list[Pixels] = []
        self._steps = 0

        spaces = gymnasium.spaces
        self.action_space = spaces.Box(LOW, HIGH, dtype=np.float32)
        self.observation_space = spaces.Dict(
            frames=spaces.Dict(
                {camera: spaces.Box(0, 255, (size, size, 3), np.uint8) for camera in self.cameras}
            ),
            state=spaces.Box(LOW - 0.1, HIGH + 0.1),
            instruction=spaces.Text(64, charset="abcdefghijklmnopqrstuvwxyz "),
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self._assign((options or {}).get("instruction", self.tasks[(seed or 0) % len(self.tasks)]))
        rng = self.np_random
        mujoco.mj_resetData(self.model, self.data)
        # The open gripper must fit between any two cubes.
        while pdist(places := rng.uniform(-REACH, REACH, (len(CUBES), 2))).min() < 0.105:
            pass
        for cube, place in zip(CUBES, places, strict=True):
            turn = rng.uniform(-0.25, 0.25) / 2
            self.data.joint(cube).qpos = (*place, SIDE / 2, np.cos(turn), 0, 0, np.sin(turn))
            geom = self.model.geom(cube)
            shade = self._colours[geom.id, :3] * rng.uniform(0.85, 1.15) + rng.normal(0, 0.03, 3)
            geom.rgba[:3] = shade.clip(0, 1)
        start = (rng.uniform(-REACH, REACH), rng.uniform(0.08, 0.16), 0.15)
        self.data.qpos[:3] = self.data.ctrl[:3] = start
        mujoco.mj_forward(self.model, self.data)
        self._steps, self._film = 0, []
        self._shoot()
        return self._observe(), {"success": False}

    def step(self, action: ArrayLike) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        *target, closure = np.clip(action, LOW, HIGH)
        start, end = self.data.ctrl.copy(), np.array([*target, *[-STROKE * closure] * 2])
        substeps = round(1 / self.fps / self.model.opt.timestep)
        for substep in range(1, substeps + 1):
            # The last quarter of a step is for coming to rest.
            self.data.ctrl = start + (end - start) * min(1, substep / (0.75 * substeps))
            mujoco.mj_step(self.model, self.data)
            if substep % (substeps // TICKS) == 0:
                self._shoot()
        self._steps += 1
        success = self._stacked()
        out_of_time = not success and self._steps >= self.max_steps
        return self._observe(), float(success), success, out_of_time, {"success": success}

    def render(self) -> Any:
        if self.render_mode == "rgb_array":
            return self._picture(FILM_SIZE, self.cameras[0])
        film, self._film = self._film, []
        return film if self.render_mode else None

    def close(self) -> None:
        while self._renderers:
            self._renderers.popitem()[1].close()

    def masks(self) -> dict[str, dict[str, Mask]]:
        """The true masks (H, W) of the current frame, by camera and label."""
        renderer = self._renderers[self._size]
        renderer.enable_segmentation_rendering()
        geoms = np.array([self._picture(self._size, name)[..., 0] for name in self.cameras], int)
        renderer.disable_segmentation_rendering()
        bodies = np.where(geoms >= 0, self.model.body_rootid[self.model.geom_bodyid[geoms]], -1)
        return {
            camera: {label: seen == self.model.body(label).id for label in self._labels}
            for camera, seen in zip(self.cameras, bodies, strict=True)
        }

    def state(self) -> Floats:
        closure = -self.data.joint("left").qpos[0] / STROKE
        return np.array([*self.data.qpos[:3], closure], np.float32)

    def position(self, cube: str) -> Floats:
        """Where a cube's centre really is. For the expert and the reward, never for a policy."""
        return self.data.joint(cube).qpos[:3].astype(np.float32)

    def _assign(self, instruction: str) -> None:
        task = re.fullmatch(r"stack the (\w+) cube on the (\w+) cube", instruction)
        if task is None or len(set(task.groups()) & set(CUBES)) != 2:
            raise SemaugError(
                f"The simulator doesn't know the task {instruction!r}. Write 'stack the X cube on "
                f"the Y cube', with two of {listing(CUBES)}."
            )
        self.instruction, (self.top, self.base) = instruction, task.groups()

    def _stacked(self) -> bool:
        top = self.position(self.top)
        offset = top - self.position(self.base) - (0, 0, SIDE)
        resting = np.abs(self.data.joint(self.top).qvel[:3]).max() < 0.01
        clear = np.linalg.norm(self.state()[:3] - top) > 0.6 * SIDE and self.state()[3] < 0.3
        return bool(
            np.hypot(*offset[:2]) < SIDE / 2 and abs(offset[2]) < 0.004 and resting and clear
        )

    def _observe(self) -> Observation:
        frames = {camera: self._picture(self._size, camera) for camera in self.cameras}
        return {"frames": frames, "state": self.state(), "instruction": self.instruction}

    def _shoot(self) -> None:
        if self.render_mode == "rgb_array_list":
            self._film.append(self._picture(FILM_SIZE, self.cameras[0]))

    def _picture(self, size: int, camera: str) -> Pixels:
        if size not in self._renderers:
            self._renderers[size] = open_renderer(self.model, size)
        self._renderers[size].update_scene(self.data, camera)
        return self._renderers[size].render()


def _model(furnished: bool) -> mujoco.MjModel:
    path = Path(__file__).with_name("furnished.xml" if furnished else "stacking.xml")
    scene = mujoco.MjSpec.from_file(str(path))
    if furnished:
        # A smaller table leaves some of the room in view.
        scene.geom("table").size[:2], scene.geom("table").material = (0.35, 0.24), "worn"
    return scene.compile()
