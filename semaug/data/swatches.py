"""Captioned squares of cloth, wood and stone that repeat without a seam."""

import numpy as np

from semaug.editors.vocabulary import COLOURS, MATERIALS, PATTERNS, SURFACES
from semaug.video import Floats

TWO_TONE = ("checkered", "striped", "dotted", "plaid")


def shade_of(rgb: tuple[int, int, int], rng: np.random.Generator) -> Floats:
    """One of the many shades (3,), in 0..1, that go by a colour's name."""
    tint = rng.normal(0, 0.035 if np.ptp(rgb) > 20 else 0.008, 3)
    return np.clip(np.divide(rgb, 255) * rng.uniform(0.85, 1.1) + tint, 0, 1).astype(np.float32)


def swatch(size: int, rng: np.random.Generator) -> tuple[Floats, str]:
    """A picture (size, size, 3) in 0..1, and its caption."""
    pattern = str(rng.choice([*PATTERNS, *TWO_TONE]))
    first, second = (str(name) for name in rng.choice(list(COLOURS), 2, replace=False))
    main = shade_of(COLOURS[first], rng)
    other = shade_of(COLOURS["grey" if first == "white" else "white"], rng)
    colours = first
    if pattern in TWO_TONE and rng.random() < 0.25:
        other, colours = shade_of(COLOURS[second], rng), f"{first} and {second}"
    elif pattern in MATERIALS and rng.random() < 0.4:
        main, colours = shade_of(MATERIALS[pattern], rng), ""
    if pattern == "wooden":
        other = 0.55 * main
    elif pattern == "marble" and main.min() > 0.6:
        other = 0.5 * main
    blend = _pattern(pattern, size, rng)[..., None]
    words = [
        rng.choice(["", "", "a"]),
        colours,
        rng.choice(PATTERNS[pattern]),
        rng.choice(SURFACES),
    ]
    return (main + blend * (other - main)).astype(np.float32), " ".join(filter(None, words))


def _pattern(name: str, size: int, rng: np.random.Generator) -> Floats:
    """How much of the second colour each pixel has: (size, size)."""
    y, x = (np.mgrid[:size, :size] + 0.5) / size
    across, down = (x * 2 % 1 > 0.5) * 1.0, (y * 2 % 1 > 0.5) * 1.0
    match name:
        case "checkered":
            return np.abs(across - down)
        case "striped":
            return across
        case "plaid":
            return (across + down) / 2
        case "dotted":
            radius = np.hypot(x * 2 % 1 - 0.5, y * 2 % 1 - 0.5)
            return np.clip((0.24 - radius) * size / 2 + 0.5, 0, 1)
        case "tiled":
            return 0.8 * ((x * 2 % 1 < 0.125) | (y * 2 % 1 < 0.125))
        case "wooden":
            rings = np.sin(2 * np.pi * 4 * y + 1.2 * _waves(x, y, rng))
            return 0.35 + 0.2 * rings + 0.45 * (y * 2 % 1 < 0.06)
        case "marble":
            veins = np.sin(2 * np.pi * (x + y) + 0.7 * _waves(x, y, rng))
            return 0.7 * np.exp(-5 * np.abs(veins))
    return np.zeros_like(x)


def _waves(x: Floats, y: Floats, rng: np.random.Generator) -> Floats:
    """Smooth noise of whole periods, so that opposite edges meet."""
    periods, phases = rng.integers(-2, 3, (4, 2, 1, 1)), rng.uniform(0, 1, (4, 1, 1))
    return np.sin(2 * np.pi * (periods[:, 0] * x + periods[:, 1] * y + phases)).sum(0) / 2
