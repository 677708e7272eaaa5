"""How each rollout ended. A run keeps this as outcomes.json, beside its metrics."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from semaug.errors import SemaugError
from semaug.store.files import read_json, write_json

FILE, FORMAT = "outcomes.json", 1
# Letters, since a spreadsheet would read a row of digits as one number.
SUCCESS, FAILURE = "S", "F"


@dataclass(frozen=True)
class Outcomes:
    """One policy's successes and failures.

    Attributes:
        scenes: The set of scenes, such as "test".
        tried: For each label, a letter for each scene of the set in turn.
        means: For each label that is a mean, the labels that it is the mean of.
    """

    scenes: str
    tried: Mapping[str, str]
    means: Mapping[str, Sequence[str]]

    @property
    def by_label(self) -> dict[str, str]:
        """Every label's letters. Those of a mean are its parts', with spaces between them."""
        joined = {
            label: " ".join(map(self.tried.__getitem__, parts))
            for label, parts in self.means.items()
        }
        return {**self.tried, **joined}

    def save(self, folder: Path) -> None:
        write_json(folder / FILE, {"format": FORMAT, **asdict(self)}, indent=2)

    @classmethod
    def load(cls, folder: Path) -> "Outcomes | None":
        """None if no rollouts were saved in the folder."""
        if not (path := folder / FILE).exists():
            return None
        try:
            stored = read_json(path)
            if stored["format"] > FORMAT:
                raise SemaugError(f"{path} is from a later version of semaug. Upgrade to read it.")
            return cls(stored["scenes"], stored["tried"], stored["means"])
        except (ValueError, KeyError, TypeError) as error:
            raise SemaugError(f"{path} is damaged. Evaluate that run again.") from error


def successes(runs: Sequence[str]) -> NDArray[np.float64]:
    """The success (runs, scenes) that the runs' letters give. A mean's is that of its parts."""
    return np.array(
        [np.mean([[one == SUCCESS for one in part] for part in run.split()], 0) for run in runs]
    )
