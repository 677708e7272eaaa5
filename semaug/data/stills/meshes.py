"""Just enough geometry to draw everyday things, flat-shaded, from about 45 degrees above.

A grid is (U, V, 3) points, with z up. Neighbouring points make its (U - 1, V - 1) faces.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from semaug.video import Floats

# A grid, and RGB in 0..1 that broadcasts to its faces.
Part = tuple[Floats, ArrayLike]

SUPERSAMPLING = 3
# Bits of a corner's position within its pixel.
FRACTION = 4


def turned(profile: Sequence[tuple[float, float]], sides: int = 20) -> Floats:
    """The grid that points of (radius, height) sweep around the upright axis."""
    radius, height = np.array(profile).T[..., None]
    around = radius * np.exp(1j * np.pi * (2 * np.arange(sides + 1) + 1) / sides)
    return np.dstack(np.broadcast_arrays(around.real, around.imag, height))


def tube(path: ArrayLike, radii: ArrayLike) -> Floats:
    """A six-sided grid around a path (U, 3) that lies in one plane."""
    points = np.asarray(path, float)
    along = _unit(np.gradient(points, axis=0))
    across = _unit(np.cross(along[0], along[len(points) // 2]))
    angles = np.linspace(0, 2 * np.pi, 7)[:, None, None]
    ring = np.cos(angles) * across + np.sin(angles) * np.cross(along, across)
    return (points + ring * np.reshape(radii, (-1, 1))).swapaxes(0, 1)


def render(parts: Sequence[Part], size: int, rng: np.random.Generator) -> Floats:
    """RGB and opacity (size, size, 4), filled but for a pixel on either side."""
    faces = np.concatenate([_faces(grid) for grid, _ in parts])
    colours = np.concatenate(
        [np.broadcast_to(rgb, grid[1:, 1:].shape).reshape(-1, 3) for grid, rgb in parts]
    )
    pose = Rotation.from_euler("zx", rng.normal((0, -45), 2), degrees=True).as_matrix()
    faces = (faces * rng.uniform(0.96, 1.04, 3)) @ pose.T
    normals = _unit(np.cross(faces[:, 2] - faces[:, 0], faces[:, 3] - faces[:, 1]))
    lit = np.sign(normals[:, 2]) * (normals @ _unit(rng.normal((-0.4, 0.65, 0.65), 0.05)))
    colours = colours * (0.62 + 0.46 * lit.clip(0, 1))[:, None]

    flat, side = faces[..., :2] * (1, -1), SUPERSAMPLING * size
    low, high = flat.min((0, 1)), flat.max((0, 1))
    flat = (flat - (low + high) / 2) * (side - 2 * SUPERSAMPLING) / (high - low).max() + side / 2
    corners = ((flat - 0.5) * 2**FRACTION).astype(np.int32)
    # What is transparent has the thing's own colour, so that its soft edge has no halo.
    canvas = np.empty((side, side, 4), np.float32)
    canvas[:] = (*np.median(colours, axis=0), 0)
    fills = np.column_stack([colours, np.ones(len(colours))]).tolist()
    for face in np.argsort(faces[..., 2].mean(1)):
        cv2.fillConvexPoly(canvas, corners[face], fills[face], shift=FRACTION)
    return cv2.resize(canvas, (size, size), interpolation=cv2.INTER_AREA).clip(0, 1)


def _faces(grid: Floats) -> Floats:
    corners = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    return np.stack(corners, axis=2).reshape(-1, 4, 3)


def _unit(vectors: np.ndarray) -> Floats:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
