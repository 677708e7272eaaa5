"""The folder that runs and ranks share."""

from os import PathLike
from pathlib import Path


class Cache:
    """Says where each thing lies. Its formats' version is the first folder."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder).expanduser().absolute()

    def shard(self, key: str) -> Path:
        return self._path("episodes", key, "tar")

    def masks(self, key: str) -> Path:
        return self._path("masks", key, "npz")

    def verdict(self, key: str) -> Path:
        return self._path("verdicts", key, "json")

    def rejected(self, key: str) -> Path:
        return self._path("rejected", key, "tar")

    def regions(self, key: str) -> Path:
        return self._path("regions", key, "npz")

    def judged(self) -> list[str]:
        """The key of every variant that has a verdict."""
        return sorted(path.stem for path in self.folder.glob("v1/verdicts/*/*.json"))

    def reply(self, key: str) -> Path:
        return self._path("replies", key, "json")

    def _path(self, kind: str, key: str, suffix: str) -> Path:
        return self.folder / "v1" / kind / key[:2] / f"{key}.{suffix}"
