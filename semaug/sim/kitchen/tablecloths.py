"""Tablecloths, in kinds of pattern that no editor paints or was trained on."""

from collections.abc import Sequence

import cv2
import numpy as np

from semaug.sim.rendering import mujoco
from semaug.video import Floats

SIDE = 48


def add_tablecloths(scene: mujoco.MjSpec, seeds: Sequence[Sequence[int]]) -> None:
    """Adds the materials "cloth 0", "cloth 1" and so on, one for each seed."""
    for number, seed in enumerate(seeds):
        rng, name = np.random.default_rng(seed), f"cloth {number}"
        dyes = rng.uniform(10, 245, (rng.integers(2, 5), 3)).astype(np.float32)
        pixels = (_printed if number % 2 else _woven)(dyes, rng).astype(np.uint8)
        flat = mujoco.mjtTexture.mjTEXTURE_2D
        texture = scene.add_texture(name=name, type=flat, width=SIDE, height=SIDE, nchannel=3)
        texture.data = pixels.tobytes()
        material = scene.add_material(name=name, specular=0, texrepeat=[rng.uniform(2, 5)] * 2)
        material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name


def _woven(dyes: Floats, rng: np.random.Generator) -> Floats:
    """A twill weave, whose threads are dyed in stripes."""
    runs = (rng.random((2, SIDE)) < 0.12).cumsum(1)
    warp, weft = dyes[runs % len(dyes)]
    over = np.indices((SIDE, SIDE)).sum(0) % 4 < rng.integers(2, 4)
    return np.where(over[..., None], warp[None], weft[:, None])


def _printed(dyes: Floats, rng: np.random.Generator) -> Floats:
    """Blotches. Each dye gets a smooth noise, and shows where its noise is the highest."""
    # The noise is tiled before it is blurred, so that the texture repeats without a seam.
    noise = np.tile(rng.normal(size=(SIDE, SIDE, len(dyes))), (3, 3, 1))
    smooth = cv2.GaussianBlur(noise, (0, 0), rng.uniform(1.5, 4))[SIDE:-SIDE, SIDE:-SIDE]
    return dyes[smooth.argmax(2)]
