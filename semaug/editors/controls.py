"""What the ControlNets are shown: edges, depth and normals, each (B, H, W, 3) in 0..1."""

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from transformers import AutoImageProcessor, AutoModelForDepthEstimation

from semaug.store.pretrained import Pretrained
from semaug.video import Floats, Pixels


class DepthEstimator:
    """MiDaS, as in DAAG."""

    def __init__(self, source: Pretrained, device: torch.device) -> None:
        self.processor = source.load(AutoImageProcessor, trust_remote_code=False)
        self.model = source.load(AutoModelForDepthEstimation, trust_remote_code=False).to(device)

    @torch.inference_mode()
    def __call__(self, images: Pixels) -> Floats:
        """Inverse depth (B, H, W) on the model's own scale: nearer is larger."""
        inputs = self.processor(list(images), return_tensors="pt").to(self.model.device)
        nearness = self.model(**inputs).predicted_depth[:, None]
        return F.interpolate(nearness, images.shape[1:3], mode="bicubic")[:, 0].cpu().numpy()


def canny(images: Pixels) -> Floats:
    edges = np.stack([cv2.Canny(image, 100, 200) for image in images]) / np.float32(255)
    return edges[..., None].repeat(3, axis=-1)


def depth(nearness: Floats, anchors: int) -> Floats:
    """Near is bright. Frames share the anchors' scale, since a scale of their own would flicker."""
    reference, axes = (nearness[:anchors], None) if anchors else (nearness, (1, 2))
    low, high = reference.min(axes, keepdims=True), reference.max(axes, keepdims=True)
    return np.clip((nearness - low) / (high - low + 1e-6), 0, 1)[..., None].repeat(3, axis=-1)


def normals(nearness: Floats, anchors: int, channel_order: str) -> Floats:
    """Normals as ControlNet 1.0 learned them: slopes of MiDaS's raw output, in the order z, y, x.

    Args:
        channel_order: The ControlNet's own setting. With "bgr" it reverses the channels itself.
    """
    x, y = (np.stack([cv2.Sobel(one, -1, *axis) for one in nearness]) for axis in ((1, 0), (0, 1)))
    near = depth(nearness, anchors)[..., 0] >= 0.1
    vectors = np.stack([x * near, y * near, np.full_like(x, 2 * np.pi)], axis=-1)
    scaled = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True) / 2 + 0.5
    return scaled if channel_order == "bgr" else scaled[..., ::-1].copy()
