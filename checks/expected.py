"""`expected.py SOURCE EXPORT FILE.npz`: how each episode of an export should start and end.

The values come from the source. The export only says which episode is which.
"""

import json
import sys
from contextlib import closing
from pathlib import Path

import numpy as np

from semaug import open_dataset
from semaug.episode import numbers_of
from semaug.sim import make_env
from semaug.sim.expert import collect


def main(source: str, export: str, file: str) -> None:
    records = json.loads(Path(export, "meta/semaug.json").read_bytes())["episodes"]
    numbers = [record["source"]["episode"] for record in records]
    if source == "simulator":
        with closing(make_env("stacking")) as env:
            episodes = collect(env, max(numbers) + 1)
    else:
        episodes = list(open_dataset(source))
    numbered, arrays = dict(zip(numbers_of(episodes), episodes, strict=True)), {}
    for place, (number, record) in enumerate(zip(numbers, records, strict=True)):
        episode, imagined = numbered[number], record["imagined"]
        # Each end with the step beside it, which a reader that is one frame off would give.
        steps = np.clip([0, 1, len(episode) - 1, len(episode) - 2], 0, len(episode) - 1).tolist()
        arrays |= {
            f"{place}/length": len(episode),
            f"{place}/imagined": bool(imagined),
            f"{place}/task": imagined["edit"]["instruction"] if imagined else episode.instruction,
            f"{place}/actions": episode.actions[[0, -1]],
        }
        for view, camera in enumerate(episode.frames):
            arrays[f"{place}/camera{view}"] = episode.video(camera).read(steps)
    np.savez(file, episodes=len(records), **arrays)


if __name__ == "__main__":
    main(*sys.argv[1:])
