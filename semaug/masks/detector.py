"""Boxes for free text, from OWL-ViT."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torchvision.ops import box_convert, nms
from transformers import OwlViTForObjectDetection, OwlViTProcessor

from semaug.store.pretrained import Pretrained
from semaug.video import Floats, Pixels

MAX_TOKENS = 16


@dataclass(frozen=True)
class Detections:
    """All of a frame's candidate boxes (N, 4), as x0 y0 x1 y1, and each text's scores (N,).

    Every box keeps a score for every text, so that one text can't steal a box from another.
    """

    boxes: Floats
    scores: dict[str, Floats]

    def best(
        self, texts: Sequence[str], most: int, floor: float = 0.0, unless: Sequence[str] = ()
    ) -> tuple[Floats, Floats]:
        """Distinct boxes for any of the texts, best first, and their scores.

        Args:
            unless: A box that fits one of these texts better is left out.
        """
        scores, rivals = (
            np.max(
                [np.full(len(self.boxes), -1, np.float32), *(self.scores[n] for n in names)], axis=0
            )
            for names in (texts, unless)
        )
        scores[rivals > scores] = -1
        order = nms(torch.tensor(self.boxes), torch.tensor(scores), 0.6).numpy()[:most]
        order = order[scores[order] >= floor]
        return self.boxes[order], scores[order]


class Detector:
    def __init__(self, source: Pretrained, device: torch.device) -> None:
        self.processor = source.load(OwlViTProcessor)
        self.model = source.load(OwlViTForObjectDetection).to(device).eval()

    @torch.inference_mode()
    def __call__(self, frame: Pixels, texts: Sequence[str]) -> Detections:
        inputs = self.processor.tokenizer(
            [f"a photo of a {text}" for text in texts],
            padding="max_length",
            truncation=True,
            max_length=MAX_TOKENS,
            return_tensors="pt",
        )
        inputs.update(self.processor.image_processor(frame, return_tensors="pt"))
        output = self.model(**inputs.to(self.model.device))
        # OWL-ViT stretches a frame to a square, so its boxes scale back by width and height.
        corners = box_convert(output.pred_boxes[0], "cxcywh", "xyxy").clamp(0, 1).cpu().numpy()
        height, width = frame.shape[:2]
        scores = output.logits[0].sigmoid().T.cpu().numpy()
        size = np.array([width, height, width, height], np.float32)
        return Detections(corners * size, dict(zip(texts, scores, strict=True)))
