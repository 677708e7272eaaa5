"""The tables, rooms and distractors of the shifted scenes. All are Meta-World's own assets.

No demonstration of the stock scene shows any of them, and validation and test share none.
"""

from typing import NamedTuple

TEXTURES = {
    "validation": (
        *("plaster1", "darkwood", "wood_light", "tennis"),
        *("wood4", "light_wood_v3", "brick1", "light_wood_v2"),
    ),
    "test": (
        *("granite", "wood", "light_wood", "navy_blue"),
        *("marble", "wood3", "floor1", "real_door"),
    ),
}
# Each mesh with its longest side in metres, and its colour.
THINGS = {
    "validation": {
        "coffeemachine/cup": (0.10, (0.9, 0.9, 0.85)),
        "faucet/faucetbase": (0.12, (0.8, 0.15, 0.1)),
        "plug/plug_head": (0.11, (0.15, 0.3, 0.8)),
        "golf_club/club_head": (0.14, (0.9, 0.75, 0.1)),
        "puck/puck": (0.10, (0.1, 0.1, 0.1)),
        "shelf/shelf": (0.15, (0.25, 0.65, 0.3)),
        "lever/lever_handle": (0.10, (0.85, 0.45, 0.1)),
        "laptop/laptop_base": (0.16, (0.5, 0.5, 0.55)),
    },
    "test": {
        "thermos/therm_body": (0.15, (0.2, 0.55, 0.35)),
        "dial/dial": (0.10, (0.75, 0.1, 0.15)),
        "bin/bin": (0.15, (0.15, 0.35, 0.75)),
        "basketball/basketballouter": (0.09, (0.9, 0.45, 0.1)),
        "block/block": (0.08, (0.9, 0.8, 0.2)),
        "assembly_peg/assembly_peg_ring": (0.12, (0.55, 0.55, 0.6)),
        "lever/lever_base": (0.13, (0.12, 0.12, 0.14)),
        "box/boxhandle": (0.13, (0.92, 0.92, 0.9)),
    },
}
PLACES, DISTRACTORS = 8, 5


class Place(NamedTuple):
    """One target scene: the names of its textures and of its distractors' meshes."""

    table: str
    floor: str
    wall: str
    things: tuple[str, ...]


def place_of(split: str, scene: int) -> Place:
    """The scenes of a split take its places in turn."""
    table, floor, wall = (TEXTURES[split][(scene + step) % PLACES] for step in (0, 3, 6))
    things = [*THINGS[split]]
    return Place(
        table, floor, wall, tuple(things[(scene + n) % PLACES] for n in range(DISTRACTORS))
    )
