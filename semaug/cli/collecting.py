"""`semaug collect`."""

from pathlib import Path

from semaug.cli.build import Settings, check_value
from semaug.cli.parts import open_simulator
from semaug.errors import SemaugError, counted
from semaug.evaluation.report import Report
from semaug.formats.lerobot.features import Features
from semaug.formats.lerobot.writer import Destination
from semaug.sim.expert import collect
from semaug.store.keys import key_of


def run(settings: Settings, folder: Path) -> None:
    check_value("episodes", count := settings["episodes"], int)
    if count < 1:
        raise SemaugError(f"episodes must be 1 or more, not {count}.")
    if settings["export"] is None or not settings.get("env"):
        raise SemaugError("Say what to collect and where to: env=stacking export=DIR.")
    destination = Destination(str(settings["export"]), key_of(settings["env"], count))
    if not destination.is_whole():
        with open_simulator(settings) as env:
            episodes = collect(env, count)
        destination.write(episodes, Features.of(episodes))
    used = {"Collected": counted(count, "simulated demonstration")}
    Report(used, files={"Dataset": destination.root}).show()
