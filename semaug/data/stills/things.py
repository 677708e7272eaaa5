"""Captioned pictures of everyday things, cut out."""

import numpy as np
from scipy.spatial.transform import Rotation

from semaug.data.stills.meshes import Part, render, tube, turned
from semaug.data.stills.swatches import caption, shade_of
from semaug.editors.vocabulary import COLOURS, THINGS
from semaug.video import Floats

METAL, WHITE, DARK = (0.75, 0.76, 0.78), (0.92, 0.92, 0.9), (0.12, 0.12, 0.13)


def thing(size: int, rng: np.random.Generator) -> tuple[Floats, str]:
    """RGB and opacity (size, size, 4) in 0..1, and the caption."""
    shape = str(rng.choice(list(THINGS)))
    natural, *names = THINGS[shape]
    colour = str(rng.choice(list(COLOURS))) if rng.random() < 0.8 else ""
    words = caption(rng, colour, rng.choice([shape, *names]))
    return draw_thing(shape, colour or natural, size, rng), words


def draw_thing(shape: str, colour: str, size: int, rng: np.random.Generator) -> Floats:
    return render(_parts(shape, shade_of(COLOURS[colour], rng)), size, rng)


def _parts(shape: str, rgb: Floats) -> list[Part]:
    label = WHITE if rgb.min() < 0.65 else 0.5 * rgb
    match shape:
        case "cube":
            return [(_askew(turned([(1, 0), (1, 1.4), (0, 1.4)], 4)), rgb)]
        case "ball":
            return [(turned([(np.sin(a), np.cos(a)) for a in np.linspace(0, np.pi, 10)], 16), rgb)]
        case "can":
            body = turned([(1, 0), (1, 1.4), (1, 1.9), (1, 3.2), (0.85, 3.4), (0, 3.3)])
            return [(body, _rings(rgb, label, rgb, rgb, METAL))]
        case "bottle":
            body = turned([(1, 0), (1, 1.5), (1, 3), (0.4, 4.2), (0.4, 5.6), (0.45, 6.1), (0, 6.1)])
            return [(body, _rings(rgb, rgb, rgb, rgb, label, label))]
        case "cup":
            body = turned([(0.8, 0), (0.9, 1), (1, 2), (0.85, 2), (0.75, 1), (0, 1)])
            handle = tube(_arc(-90, 90, 0.6)[:, [0, 2, 1]] + (0.9, 0, 1), 0.13)
            return [(body, _rings(rgb, rgb, rgb, 0.6 * rgb, 0.5 * rgb)), (handle, rgb)]
        case "bowl":
            outside = [(0.4, 0), (0.8, 0.35), (1, 0.85)]
            body = turned([*outside, (0.9, 0.85), (0.7, 0.4), (0.35, 0.12), (0, 0.12)])
            return [(body, rgb * _rings(0.9, 0.9, 1.1, 0.85, 0.75, 0.7))]
        case "plate":
            body = turned([(0.95, 0), (1, 0.12), (0.68, 0.08), (0.58, 0.02), (0, 0.02)])
            return [(body, rgb * _rings(0.8, 1, 0.7, 0.92))]
        case "pot":
            body = turned([(1, 0), (1, 1.1), (0.9, 1.1), (0.9, 0.2), (0, 0.2)])
            grip = np.add(_arc(-90, 90, 0.35), (1, 0, 1))
            grips = [(tube(grip * (side, side, 1), 0.08), DARK) for side in (1, -1)]
            return [(body, rgb * _rings(1, 1.1, 0.7, 0.5)), *grips]
        case "basket":
            body = turned([(0.7, 0), *((0.7 + 0.1 * row, 0.3 * row) for row in (1, 2, 3))], 16)
            weave = 1.1 - 0.45 * (np.indices((3, 16)).sum(0) % 2)[..., None]
            handle = tube(_arc(0, 180, 1)[:, [0, 2, 1]] * (1, 1, 1.5) + (0, 0, 0.9), 0.08)
            rim, floor = turned([(1.05, 0.92), (0.9, 0.92)]), turned([(0.7, 0), (0, 0)])
            return [(body, rgb * weave), (floor, 0.5 * rgb), (rim, 1.2 * rgb), (handle, 1.4 * rgb)]
        case "cloth":
            x, y = np.mgrid[-1:1:13j, -0.9:0.9:7j]
            folds = 0.06 * np.sin(7 * x + 2 * y)
            hems = _rings(rgb, label, *[rgb] * 8, label, rgb)
            return [(_askew(np.dstack([x, y, folds]), 15), hems)]
        case "chip bag":
            x, y = np.mgrid[-1:1:9j, -1.5:1.5:11j]
            puff = np.sqrt((1 - x**2) * (1 - (y / 1.3) ** 2).clip(0))
            printed = np.tile(rgb, (8, 10, 1))
            printed[:, [0, -1]], printed[2:6, 4:6] = METAL, label
            pinched = x * (0.88 + 0.12 * (y / 1.5) ** 2)
            return [(_askew(np.dstack([pinched, y, 0.4 * puff + 0.4 * y]), -10), printed)]
        case "banana":
            radii = [0.03, 0.12, 0.2, 0.23, 0.24, 0.23, 0.2, 0.08, 0.06]
            peel = tube(_arc(195, 345, 1) * (1, 1.2, 1), radii)
            return [(_askew(peel, 20), _rings(DARK, *[rgb] * 6, DARK))]
        case "sponge":
            body = _askew(turned([(1, 0), (1, 0.25), (1, 0.7), (0, 0.7)], 4) * (1.3, 0.85, 1))
            return [(body, _rings((0.1, 0.3, 0.15), rgb, rgb))]
        case "sink":
            rim = turned([(1.45, 0), (1.2, 0), (1, -0.3), (0, -0.3)], 4) * (1.25, 1, 1)
            drain = turned([(0.2, 0.1), (0, 0.1)], 10) - (0, 0.25, 0)
            spout = [
                (0, 1, 0),
                (0, 1, 0.9),
                (-0.15, 0.85, 1.15),
                (-0.4, 0.6, 1.1),
                (-0.5, 0.5, 0.8),
            ]
            basin = rgb * _rings(1.15, 0.7, 0.85)
            return [(rim, basin), (drain, DARK), (tube(spout, 0.11), METAL)]
    raise ValueError(shape)


def _rings(*colours: object) -> Floats:
    """A colour, or a factor, for each row of a grid's faces."""
    return np.reshape(np.array(colours), (len(colours), 1, -1))


def _arc(start: float, end: float, radius: float) -> Floats:
    """Nine level points, between angles in degrees."""
    angles = np.radians(np.linspace(start, end, 9))
    return radius * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])


def _askew(grid: Floats, degrees: float = 22) -> Floats:
    return grid @ Rotation.from_euler("z", degrees, degrees=True).as_matrix().T
