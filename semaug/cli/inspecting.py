"""`semaug inspect`."""

from pathlib import Path
from typing import Any

from semaug.cli.reading import selection
from semaug.evaluation.inspection import inspect
from semaug.formats.selection import Selection


def run(settings: dict[str, Any], folder: Path) -> None:
    report = inspect(Selection(**selection(settings["data"])).contents(), folder)
    report.save(folder)
    report.show()
