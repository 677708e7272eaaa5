"""Boxes for free text, from OWL-ViT."""

from collections.abc import Sequence

import numpy as np
import torch
from torchvision.ops import box_convert
from transformers import OwlViTForObjectDetection, OwlViTProcessor

from semaug.masks.detector import Detections
from semaug.masks.precision import hurried
from semaug.store.pretrained import Pretrained
from semaug.video import Pixels

MAX_TOKENS = 16


class Owl:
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
        with hurried(self.model.device):
            output = self.model(**inputs.to(self.model.device))
        # OWL-ViT stretches a frame to a square, so its boxes scale back by width and height.
        corners = box_convert(output.pred_boxes[0].float().cpu(), "cxcywh", "xyxy").numpy()
        height, width = frame.shape[:2]
        scores = output.logits[0].float().sigmoid().T.cpu().numpy()
        size = np.array([width, height, width, height], np.float32)
        return Detections(corners.clip(0, 1) * size, dict(zip(texts, scores, strict=True)))
