"""Stable Diffusion 1.5 inpainting with Canny, depth and normal ControlNets, as in DAAG."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from semaug.editors.base import Crops
from semaug.editors.controls import canny, depth, normals
from semaug.editors.halving import Halving
from semaug.editors.holes import emptied, feathered
from semaug.editors.loop import to_pixels, to_tensors
from semaug.editors.sd15_models import Models
from semaug.errors import SemaugError, listing
from semaug.store.codec import resize
from semaug.video import Floats, Mask, Pixels

CONTROLNETS: Mapping[str, Mapping[str, Any]] = {
    "canny": {"model": "lllyasviel/control_v11p_sd15_canny", "weight": 0.5},
    "depth": {"model": "lllyasviel/control_v11f1p_sd15_depth", "weight": 0.8},
    "normal": {"model": "lllyasviel/sd-controlnet-normal", "weight": 0.8},
}


class StableDiffusionEditor:
    """Every model is a Hugging Face id, `id@revision` or a folder.

    Args:
        controlnets: Any of canny, depth and normal, each with its `model` and `weight`. One of
            weight 0 isn't loaded.
        upscaler: A x4 upscaler, for pictures of at most half of `size`. None interpolates them.
        lcm_lora: A latent consistency LoRA, with which it samples in a few steps.
        size: The side of an object's crop.
        scene_size: A scene gets about the square of this in pixels. None is `size`.
        whole_chunk: DAAG's attention: each frame sees all of its batch, and not only the anchors.
    """

    follows_prompt = True

    def __init__(
        self,
        model: str = "stable-diffusion-v1-5/stable-diffusion-inpainting",
        controlnets: Mapping[str, Mapping[str, Any]] = CONTROLNETS,
        depth_model: str = "Intel/dpt-hybrid-midas",
        upscaler: str | None = None,
        lcm_lora: str | None = None,
        size: int = 512,
        scene_size: int | None = None,
        steps: int = 20,
        guidance: float = 7.0,
        negative_prompt: str = "",
        shared_noise: bool = True,
        anchors: int = 2,
        whole_chunk: bool = False,
        batch_size: int = 8,
        device: str | None = None,
    ) -> None:
        if unknown := set(controlnets) - set(CONTROLNETS):
            raise SemaugError(
                f"No control is called {listing(unknown)}: use {listing(CONTROLNETS)}."
            )
        self.size, self.scene_size = size, size if scene_size is None else scene_size
        for name, side in (("size", size), ("scene_size", self.scene_size)):
            if side < 8 or side % 8:
                raise SemaugError(f"editor.{name} must be a multiple of 8, which {side} isn't.")
        if whole_chunk and not anchors:
            raise SemaugError(
                "editor.whole_chunk needs editor.anchors of 1 or more, to join chunks."
            )
        self.models = Models(
            model, controlnets, depth_model, upscaler, lcm_lora, steps, guidance, device
        )
        # A small object's crops then arrive small, and all of one size, so they can share noise.
        sizes = (size // 8, size // 4, size) if upscaler else (size,)
        self.crops = Crops(sizes, 4, False, shared_noise, anchors, batch_size)
        self.negative_prompt, self.whole_chunk = negative_prompt, whole_chunk
        self._in_parts = Halving()

    def describe(self) -> dict[str, Any]:
        return {
            **self.models.describe(),
            "scene_size": self.scene_size,
            "negative_prompt": self.negative_prompt,
            "chunk": self.crops.batch_size if self.whole_chunk else None,
            **self.crops.describe(),
        }

    def load(self) -> None:
        self.models.load()

    def inpaint(
        self, images: Pixels, masks: Mask, prompt: str, seeds: Sequence[int], anchors: int = 0
    ) -> Pixels:
        return self._paint_crops(images, masks, prompt, seeds, anchors, free=False)

    def insert(
        self, images: Pixels, holes: Mask, prompt: str, seeds: Sequence[int], anchors: int = 0
    ) -> tuple[Pixels, Floats]:
        # A ControlNet sees far, so it would draw the old outline from outside the hole too.
        painted = self._paint_crops(
            emptied(images, holes), holes, prompt, seeds, anchors, free=True
        )
        return painted, feathered(holes)

    def resurface(
        self,
        view: Pixels,
        mask: Mask,
        prompt: str,
        seed: int,
        like: tuple[Pixels, Mask] | None = None,
    ) -> Pixels:
        # The first camera's view is painted again just as it was, so its canvas is every view's.
        first = mask if like is None else like[1]
        scale = self.scene_size / first.size**0.5
        canvas = np.array([8 * max(1, round(side * scale / 8)) for side in first.shape])
        fitted = (
            np.ceil(np.multiply(mask.shape, min(canvas / mask.shape))).astype(int).clip(max=canvas)
        )
        views = [(view, mask, canvas)] if like is None else [(*like, canvas), (view, mask, fitted)]
        placed = []
        for picture, region, size in views:
            padding = [(0, 0), *((0, rest) for rest in canvas - size)]
            image, hole = self._scaled(picture[None], region[None], [seed], *size)
            placed.append((np.pad(image, [*padding, (0, 0)], "edge"), np.pad(hole, padding)))
        images, holes = map(np.concatenate, zip(*placed, strict=True))

        def paint(images: Pixels, holes: Mask, seeds: Sequence[int]) -> Pixels:
            maps = self.controls(images, 0)
            if "canny" in maps:
                # The old surface's grain would otherwise be drawn into the new one.
                maps["canny"] = maps["canny"] * torch.tensor(~holes[:, None]).to(maps["canny"])
            return self._paint(images, holes, prompt, seeds, len(views) - 1, maps)

        painted = self._in_parts(paint, images, holes, [seed] * len(views), len(views))
        *_, (height, width) = views[-1]
        return resize(painted[-1, :height, :width], *mask.shape)

    def controls(self, images: Pixels, anchors: int) -> dict[str, Tensor]:
        """Each ControlNet's picture (B, 3, H, W), in 0..1."""
        maps = {"canny": canny(images, self.models.denoise.device)}
        if self.models.depth is not None:
            nearness = self.models.depth(images)
            maps |= {"depth": depth(nearness, anchors), "normal": normals(nearness, anchors)}
        return {name: maps[name] for name in self.models.weights}

    def _scaled(
        self, images: Pixels, masks: Mask, seeds: Sequence[int], height: int, width: int
    ) -> tuple[Pixels, Mask]:
        if self.models.upscale is not None and 4 * masks[0].size <= height * width:
            images = self.models.upscale(images, seeds)
        return _resized(images, height, width), _resized(masks.astype("float32"), height, width) > 0

    def _paint_crops(
        self,
        images: Pixels,
        masks: Mask,
        prompt: str,
        seeds: Sequence[int],
        anchors: int,
        free: bool,
    ) -> Pixels:
        together = self.whole_chunk and anchors

        def paint(images: Pixels, masks: Mask, seeds: Sequence[int]) -> Pixels:
            large, holes = self._scaled(images, masks, seeds, self.size, self.size)
            maps = self.controls(large, anchors)
            return self._paint(
                large, holes, prompt, seeds, None if together else anchors, maps, free
            )

        painted = self._in_parts(paint, images, masks, seeds, len(images) if together else anchors)
        return _resized(painted, *masks.shape[1:])

    def _paint(
        self,
        images: Pixels,
        masks: Mask,
        prompt: str,
        seeds: Sequence[int],
        anchors: int | None,
        maps: dict[str, Tensor],
        free: bool = False,
    ) -> Pixels:
        painted = self.models.denoise(
            *to_tensors(images, masks),
            self.models.embed(prompt),
            seeds,
            no_text=self.models.embed(self.negative_prompt),
            controls=list(maps.values()),
            free=free,
            anchors=anchors,
        )
        return to_pixels(painted)


def _resized(images: np.ndarray, height: int, width: int) -> np.ndarray:
    return np.stack([resize(image, height, width) for image in images])
