"""`read_with_lerobot.py EXPORT EXPECTED.npz`, in LeRobot's environment."""

import sys

import numpy as np
from lerobot.datasets.lerobot_dataset import LeRobotDataset

# Mean differences, in levels of 255: what the encoders may add, and what counts as a tie.
ENCODING, TIE = 3.0, 0.05


def main(export: str, file: str) -> None:
    dataset, expected = LeRobotDataset("local/export", root=export), np.load(file)
    assert dataset.num_episodes == expected["episodes"]
    start, worst = 0, 0.0
    for number in range(dataset.num_episodes):
        length, imagined = int(expected[f"{number}/length"]), expected[f"{number}/imagined"]
        for end, step in enumerate((0, length - 1)):
            item, where = dataset[start + step], f"episode {number}, step {step}"
            assert (item["episode_index"], item["frame_index"]) == (number, step), where
            assert item["task"] == expected[f"{number}/task"], where
            assert (item["action"].numpy() == expected[f"{number}/actions"][end]).all(), where
            for view, key in enumerate(dataset.meta.video_keys):
                frame = 255 * item[key].permute(1, 2, 0).numpy()
                pair = expected[f"{number}/camera{view}"][2 * end : 2 * end + 2]
                differences = np.abs(pair - frame)
                if imagined:
                    # Only where the frame is one of the two, since the rest is painted.
                    differences = differences[:, differences.max(-1).min(0) < 8 * ENCODING]
                own, beside = differences.reshape(2, -1).mean(1)
                assert own <= beside + TIE, f"{where}: {key} is the frame beside it"
                worst = worst if imagined else max(worst, own)
        start += length
    assert start == len(dataset)
    assert worst < ENCODING, f"A recorded frame is {worst:.1f} levels from its source"
    print(f"Both ends of {dataset.num_episodes} episodes are right, within {worst:.2f} levels.")


if __name__ == "__main__":
    main(*sys.argv[1:])
