"""Checkpoints are data: tensors, plain values and a model's kind. Loading one imports nothing."""

import io
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins.io import TorchCheckpointIO

from semaug.errors import SemaugError, first_line
from semaug.models import keypoints, resnet, rt1  # noqa: F401 (importing a model registers its kind)
from semaug.models.base import FORMAT, KINDS, EpisodeModel
from semaug.models.policy import Policy
from semaug.models.success import module  # noqa: F401
from semaug.record import TrainingRecord
from semaug.store.files import atomic
from semaug.store.pretrained import best_device


class CheckpointFiles(TorchCheckpointIO):
    """Saves atomically. Lightning's plugin copies from /tmp, so a kill can leave half a file."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, *_: Any, **__: Any) -> None:
        # Torch's own writer would hide a full disk behind an error about positions.
        torch.save(checkpoint, contents := io.BytesIO())
        with atomic(Path(path)) as partial:
            partial.write_bytes(contents.getbuffer())


def read_checkpoint(checkpoint: str | PathLike[str]) -> dict[str, Any]:
    path = Path(checkpoint).expanduser()
    advice = "Give the last.ckpt in a run's folder."
    if path.is_dir():
        raise SemaugError(f"{path} is a folder. {advice}")
    if not path.is_file():
        raise SemaugError(f"There is no file {path}. {advice}")
    try:
        contents = torch.load(path, map_location="cpu", weights_only=True)
        version = int(contents["semaug"]["format"])
    # Torch's own message suggests turning the safe loader off, so it isn't passed on.
    except Exception as error:
        raise SemaugError(f"{path} is damaged, or no checkpoint of semaug. {advice}") from error
    if version > FORMAT:
        raise SemaugError(f"{path} is from a later version of semaug. Upgrade to read it.")
    return contents


def load_model(checkpoint: str | PathLike[str]) -> EpisodeModel:
    """The checkpoint's model, on the CPU and in evaluation mode."""
    contents = read_checkpoint(checkpoint)
    ours = contents["semaug"]
    if (kind := str(ours.get("kind"))) not in KINDS:
        raise SemaugError(
            f"{checkpoint} holds a model of the kind {kind!r}, which is no policy or success "
            "detector that semaug knows. If the class is your own, import it first. In a command, "
            "add `--config-dir DIR model=NAME`, as in training."
        )
    try:
        model = KINDS[kind](ours["settings"])
        model.load_state_dict(contents["state_dict"])
        model.record = TrainingRecord.from_dict(ours["origin"])
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise SemaugError(
            f"{checkpoint} describes no model that semaug can build ({first_line(error)}). Give "
            "a last.ckpt as training wrote it."
        ) from error
    return model.eval()


def load_policy(checkpoint: str | PathLike[str], device: str | None = None) -> Policy:
    """The policy in a checkpoint of `semaug train`, on `device` or else the GPU if there is one."""
    if not isinstance(model := load_model(checkpoint), Policy):
        raise SemaugError(f"{checkpoint} holds a {model.kind}. Give the checkpoint of a policy.")
    return model.to(best_device(device))
