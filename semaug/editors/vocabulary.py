"""The words that the small editor was trained on."""

import re

# RGB of a typical shade. Training varies each one.
COLOURS = {
    "red": (205, 35, 35),
    "orange": (240, 135, 25),
    "yellow": (235, 215, 40),
    "green": (45, 165, 60),
    "teal": (25, 160, 160),
    "blue": (40, 80, 205),
    "purple": (130, 55, 180),
    "pink": (240, 135, 180),
    "brown": (120, 75, 40),
    "black": (32, 32, 35),
    "grey": (130, 130, 133),
    "gray": (130, 130, 133),
    "white": (235, 235, 230),
}

# Each pattern under the names that captions give it.
PATTERNS = {
    "plain": ("", "plain"),
    "checkered": ("checkered", "checked"),
    "striped": ("striped",),
    "dotted": ("dotted", "polka dot"),
    "plaid": ("plaid", "gingham"),
    "tiled": ("tiled",),
    "wooden": ("wooden", "wood"),
    "marble": ("marble",),
}
MATERIALS = {"wooden": (165, 115, 65), "marble": (228, 226, 222)}

SURFACES = ("tablecloth", "table cloth", "cloth", "table", "tabletop", "counter", "mat", "surface")
OBJECTS = (
    *("cube", "block", "box", "ball", "can", "cup", "mug", "bottle", "bowl", "plate", "pot"),
    *("lid", "towel", "cloth", "sponge", "bag", "toy", "banana", "apple", "marker", "object"),
)


def unknown_words(prompt: str, surface: bool) -> list[str]:
    """The words of a prompt that no caption of that kind had."""
    patterns = [name for names in PATTERNS.values() for name in names]
    phrases = [*SURFACES, *patterns, "and"] if surface else OBJECTS
    known = {"a", "an", "the", *COLOURS, *" ".join(phrases).split()}
    return [word for word in re.findall(r"\w+", prompt.lower()) if word not in known]
