"""semaug's own file in an export. LeRobot drops keys of `info.json` that it doesn't know."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from semaug.episode import Episode
from semaug.errors import SemaugError
from semaug.formats.base import reading
from semaug.store.files import read_json, write_json

FORMAT = 1
FILE = "meta/semaug.json"
# The folder that an export has only until it is whole.
UNFINISHED = "UNFINISHED"


@dataclass(frozen=True)
class Provenance:
    """
    Attributes:
        key: Covers all that the export was made from.
        action_units: By the name of each number.
        episodes: Where each came from, and how it was imagined if it was.
    """

    key: str | None = None
    action_units: dict[str, str] = field(default_factory=dict)
    episodes: Sequence[dict[str, Any]] = ()

    @classmethod
    def of(cls, episodes: Sequence[Episode], key: str) -> "Provenance":
        first = episodes[0]
        units = dict(zip(first.action_names or (), first.action_units or (), strict=False))
        return cls(key, units, [_record(n, episode) for n, episode in enumerate(episodes)])

    def fields(self, number: int, action_names: Sequence[str]) -> dict[str, Any]:
        """What it adds to the Episode that is read back."""
        imagined = self.episodes[number]["imagined"] if number < len(self.episodes) else None
        known = all(name in self.action_units for name in action_names)
        units = tuple(self.action_units[name] for name in action_names) if known else None
        return {"provenance": imagined, "action_units": units}

    def save(self, root: Path) -> None:
        write_json(root / FILE, {"format": FORMAT, **asdict(self)}, indent=1)


def read_provenance(root: Path) -> Provenance:
    """An empty one, for a dataset that semaug didn't write."""
    if not (path := root / FILE).exists():
        return Provenance()
    with reading(path):
        stored = read_json(path)
        if stored.pop("format") > FORMAT:
            raise SemaugError(f"{root} is from a later version of semaug. Upgrade to read it.")
        return Provenance(**stored)


def _record(number: int, episode: Episode) -> dict[str, Any]:
    origin = episode.origin
    return {
        "episode_index": number,
        "name": episode.name,
        "source": origin and {"dataset": origin.dataset, "episode": origin.number},
        "notes": origin.notes if origin else (),
        "imagined": episode.provenance,
    }
