"""Writes HDF5 files whose every frame shows the number that its action holds."""

import json

import cv2
import h5py
import numpy as np

from tests.support.lerobot import picture


def frames(steps):
    return np.stack([picture(step) for step in steps])


def actions(steps, size):
    return np.repeat(np.array(steps, float)[:, None], size, axis=1)


def robomimic(path, demos=(0, 2, 10), task=None):
    """LIBERO's, if it has a task. Demo n has three steps, from 10 n on."""
    with h5py.File(path, "w") as file:
        data = file.create_group("data")
        data.attrs["env_args"] = json.dumps({"env_kwargs": {"control_freq": 20}})
        if task:
            data.attrs["problem_info"] = json.dumps({"language_instruction": f'"{task}"'})
            data.attrs["macros_image_convention"] = "opengl"
        for number in demos:
            demo, steps = data.create_group(f"demo_{number}"), range(10 * number, 10 * number + 3)
            demo["actions"], demo["rewards"] = actions(steps, 7), np.zeros(3)
            if task:
                demo["obs/agentview_rgb"] = frames(steps)[:, ::-1]
                demo["obs/ee_states"], demo["obs/gripper_states"] = np.ones((3, 6)), np.ones((3, 2))
            else:
                demo["obs/agentview_image"] = demo["next_obs/agentview_image"] = frames(steps)
        file["mask/valid"] = np.array([b"demo_2", b"demo_99"])
    return path


def aloha(folder, numbers=(0, 2, 10), compress=False):
    folder.mkdir(exist_ok=True)
    for number in numbers:
        with h5py.File(folder / f"episode_{number}.hdf5", "w") as file:
            steps = range(10 * number, 10 * number + 3)
            file.attrs["compress"] = compress
            file["action"], file["observations/qpos"] = actions(steps, 14), actions(steps, 14) / 2
            pixels = frames(steps)
            if compress:
                # As the recorder does: RGB, straight into OpenCV.
                files = [cv2.imencode(".jpg", frame)[1].ravel() for frame in pixels]
                pixels = np.stack([np.pad(one, (0, 4000 - len(one))) for one in files])
                file["compress_len"] = np.array([[len(one) for one in files]], float)
                file["base_action"] = actions(steps, 2)
            file["observations/images/cam_high"] = pixels
    return folder
