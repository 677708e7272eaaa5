"""How well a success detector tells a finished task from an unfinished one."""

from collections.abc import Sequence

import numpy as np
import torch
from einops import rearrange
from torchmetrics.functional.classification import binary_auroc, multiclass_accuracy

from semaug.episode import Episode
from semaug.errors import counted
from semaug.evaluation.report import Report, Table
from semaug.models.success_detector import SuccessDetector
from semaug.progress import progress
from semaug.store.codec import Codec


@torch.inference_mode()
def score_detector(model: SuccessDetector, episodes: Sequence[Episode], report: Report) -> None:
    """On the frames and instructions that validation takes."""
    judged = [model.judge(_batch(model, episode)) for episode in progress(episodes, "Judging")]
    chances, labels = (torch.cat(parts).cpu() for parts in zip(*judged, strict=True))
    if not labels.any():
        report.used["Detection"] = "unmeasured, since no held-out episode succeeds"
        return
    scores = {
        "balanced_accuracy": float(multiclass_accuracy((chances > 0.5).long(), labels, 2)),
        "auroc": float(binary_auroc(chances, labels)),
    }
    report.metrics |= {f"detector/{name}": score for name, score in scores.items()}
    rows = [[name, f"{score:.3f}", "0.500"] for name, score in scores.items()]
    title = f"Success detection on {counted(len(episodes), 'held-out episode')}"
    report.tables.append(Table(title, ["Metric", "Detector", "Chance"], rows))


def _batch(model: SuccessDetector, episode: Episode) -> dict[str, object]:
    window, codec = model.window, Codec(**model.origin.get("codec", {}))
    steps = [
        one for step in window.checked(len(episode)) for one in window.steps(step, len(episode))
    ]
    views = [
        [codec.as_trained_on(frame, window.image_size) for frame in episode.video(name).read(steps)]
        for name in model.spec.cameras
    ]
    frames = rearrange(torch.tensor(np.array(views)), "k (b t) h w c -> b t k h w c", t=2)
    return {
        "frames": frames.to(model.device),
        "instruction": [episode.instruction] * len(frames),
        "failed": torch.full((len(frames),), episode.success is False, device=model.device),
    }
