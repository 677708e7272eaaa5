"""Simulated episodes that look like video: the expert's waypoints, filmed on the way."""

from contextlib import closing

import numpy as np

from semaug import Episode
from semaug.sim import SCENES, make_env
from semaug.sim.expert import stacked


def filmed(
    scenes: str, count: int, size: int = 256, fps: int = 10, furnished: bool = False
) -> list[Episode]:
    """With the simulator's masks. A furnished scene has the cameras "wide" and "wrist"."""
    episodes = []
    with closing(make_env("stacking", size=size, max_steps=8 * fps, furnished=furnished)) as env:
        between, env.reaching = round(fps / env.fps), 1 / fps
        for scene in range(SCENES[scenes], SCENES[scenes] + count):
            seen, _ = env.reset(seed=scene)
            frames, masks, actions, last = [], [], [], env.state()
            for _ in range(8):
                target = env.expert(env.goal)
                for action in np.linspace(last, target, between + 1)[1:]:
                    frames.append(seen["frames"])
                    masks.append(env.masks())
                    actions.append(action)
                    seen, *_ = env.step(action)
                last = target
            episodes.append(
                Episode(
                    stacked(frames),
                    np.stack(actions),
                    env.instruction,
                    fps=fps,
                    masks=stacked(masks),
                    name=f"scene {scene}",
                )
            )
    return episodes
