"""What an output folder already holds, told without importing anything slow."""

from pathlib import Path


def holds_agent(folder: Path) -> bool:
    return any(folder.glob("buffer/*.npz")) or any(folder.glob("detectors/*/last.ckpt"))
