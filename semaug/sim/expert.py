"""The scripted expert for stacking, and the demonstrations that it gives."""

from typing import Any

import numpy as np

from semaug.episode import Episode
from semaug.errors import SemaugError
from semaug.origin import Origin
from semaug.progress import progress
from semaug.sim import SCENES
from semaug.sim.stacking import HOVER, SIDE, Stacking
from semaug.video import Floats


def expert_action(env: Stacking) -> Floats:
    """The next waypoint. It follows from the scene alone, so the expert recovers from slips."""
    hand, closed = env.state()[:3], env.state()[3] > 0.4
    top, base = env.position(env.top), env.position(env.base)
    low, rest = hand[2] < HOVER - 0.015, base[2] + SIDE

    def over(place: Floats, within: float) -> bool:
        return bool(np.hypot(*(hand - place)[:2]) < within)

    if closed and np.linalg.norm(hand - top) < SIDE / 2:
        if over(base, 0.04) and hand[2] > SIDE:
            target = (*base[:2], rest + 0.003, 0.0 if low else 1.0)
        else:
            target = (*(top if low else base)[:2], HOVER, 1.0)
    elif closed or top[2] > SIDE:
        target = (*top[:2], HOVER, 0.0)
    elif hand[2] < SIDE and over(top, 0.02):
        target = (*top[:2], top[2], 1.0)
    elif over(top, 0.04) and not low and hand[2] < HOVER + 0.015:
        target = (*top[:2], top[2], 0.0)
    else:
        target = (*(hand if low else top)[:2], HOVER, 0.0)
    return np.array(target, np.float32)


def collect(
    env: Stacking, episodes: int, wobble: float = 0.008, first_scene: int = 0
) -> list[Episode]:
    """Successful demonstrations, with the simulator's masks.

    Args:
        wobble: By how many metres the gripper misses each target while it is raised. The
            recorded action is the intended one, so demonstrations show how to correct a miss.
    """
    scenes = iter(range(first_scene, first_scene + min(2 * episodes + 10, SCENES["validation"])))
    attempts = (_demonstrate(env, scene, wobble) for scene in scenes)
    successes = (episode for episode in attempts if episode.success)
    found = [episode for _, episode in zip(progress(range(episodes), "Collecting"), successes)]  # noqa: B905
    if len(found) < episodes:
        raise SemaugError("The expert fails most scenes. Raise env.max_steps: it needs 8 or more.")
    return found


def stacked(steps: list[Any]) -> Any:
    """Arrays with time as their first axis, from each step's arrays or dictionaries of them."""
    if isinstance(steps[0], dict):
        return {key: stacked([step[key] for step in steps]) for key in steps[0]}
    return np.stack(steps)


def _demonstrate(env: Stacking, scene: int, wobble: float) -> Episode:
    observation, info = env.reset(seed=scene)
    observations, masks, actions, over = [], [], [], False
    while not over:
        observations.append(observation)
        masks.append(env.masks())
        actions.append(action := expert_action(env))
        raised = min(action[2], observation["state"][2]) > HOVER - 0.015
        miss = np.pad(env.np_random.normal(0, wobble if raised else wobble / 4, 2), (0, 2))
        observation, _, done, out_of_time, info = env.step(action + miss)
        over = done or out_of_time
    return Episode(
        frames=stacked([seen["frames"] for seen in observations]),
        actions=np.stack(actions),
        instruction=env.instruction,
        state=np.stack([seen["state"] for seen in observations]),
        fps=env.fps,
        success=info["success"],
        masks=stacked(masks),
        name=f"scene {scene}",
        action_names=env.action_names,
        action_units=env.action_units,
        state_names=env.action_names,
        origin=Origin(scene, dataset="semaug's simulator"),
    )
