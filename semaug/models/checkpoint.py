"""Checkpoints are data: tensors and plain values, which build one of a fixed set of models."""

import io
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins.io import TorchCheckpointIO

from semaug.errors import SemaugError, first_line
from semaug.models.base import FORMAT, EpisodeModel
from semaug.store.files import atomic

KINDS = {
    "rt1": ("semaug.models.rt1", "RT1"),
    "resnet": ("semaug.models.resnet", "ResNetPolicy"),
    "success_detector": ("semaug.models.success_detector", "SuccessDetector"),
}


class CheckpointFiles(TorchCheckpointIO):
    """For a Trainer. Lightning's own may copy a file over the last one, which a kill cuts short."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, *_: Any, **__: Any) -> None:
        # Torch's own writer would hide a full disk behind an error about positions.
        torch.save(checkpoint, contents := io.BytesIO())
        with atomic(Path(path)) as partial:
            partial.write_bytes(contents.getbuffer())

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        return read_checkpoint(path)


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
    """On the CPU, in evaluation mode."""
    contents = read_checkpoint(checkpoint)
    ours = contents["semaug"]
    if (kind := str(ours.get("kind"))) not in KINDS:
        raise SemaugError(
            f"{checkpoint} holds a model of the kind {kind!r}. Give the checkpoint of a policy or "
            "a success detector."
        )
    module, name = KINDS[kind]
    try:
        model: EpisodeModel = getattr(import_module(module), name)(ours["settings"])
        model.load_state_dict(contents["state_dict"])
        model.origin = dict(ours["origin"])
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise SemaugError(
            f"{checkpoint} describes no model that semaug can build ({first_line(error)}). Give "
            "a last.ckpt as training wrote it."
        ) from error
    return model.eval()
