"""Stable Diffusion 1.5 inpainting with Canny, depth and normal ControlNets, as in DAAG."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
import torch
from diffusers import (
    AutoencoderKL,
    ControlNetModel,
    DDIMScheduler,
    StableDiffusionUpscalePipeline,
    UNet2DConditionModel,
)
from einops import rearrange
from torch import Tensor
from transformers import CLIPTextModel, CLIPTokenizer

from semaug.editors.base import Crops
from semaug.editors.controls import DepthEstimator, canny, depth, normals
from semaug.editors.loop import Denoiser, to_pixels, to_tensors
from semaug.editors.upscaler import Upscaler
from semaug.errors import SemaugError, listing
from semaug.store.codec import resize
from semaug.store.pretrained import Pretrained, best_device
from semaug.video import Floats, Mask, Pixels

CONTROLNETS: Mapping[str, Mapping[str, Any]] = {
    "canny": {"model": "lllyasviel/control_v11p_sd15_canny", "weight": 0.5},
    "depth": {"model": "lllyasviel/control_v11f1p_sd15_depth", "weight": 0.8},
    "normal": {"model": "lllyasviel/sd-controlnet-normal", "weight": 0.8},
}
# A new thing fades in over this share of its crop's side.
FEATHER = 1 / 32


@dataclass
class Vae:
    model: AutoencoderKL
    channels: int
    cell: int

    def encode(self, images: Tensor, noise: Tensor | None = None) -> Tensor:
        code = self.model.encode(images).latent_dist
        sample = code.mean if noise is None else code.mean + code.std * noise
        return sample * self.model.config.scaling_factor

    def decode(self, latents: Tensor) -> Tensor:
        return self.model.decode(latents / self.model.config.scaling_factor).sample


class StableDiffusionEditor:
    """Every model is a Hugging Face id, `id@revision` or a folder.

    Args:
        controlnets: Any of canny, depth and normal, each with its `model` and `weight`. One of
            weight 0 isn't loaded.
        upscaler: A x4 upscaler, for pictures of at most half of `size`. None interpolates them.
        size: The side of an object's crop. A scene gets about as many pixels.
        whole_chunk: DAAG's attention: each frame sees all of its batch, and not only the anchors.
    """

    follows_prompt = True

    def __init__(
        self,
        model: str = "stable-diffusion-v1-5/stable-diffusion-inpainting",
        controlnets: Mapping[str, Mapping[str, Any]] = CONTROLNETS,
        depth_model: str = "Intel/dpt-hybrid-midas",
        upscaler: str | None = None,
        size: int = 512,
        steps: int = 20,
        guidance: float = 7.0,
        negative_prompt: str = "",
        shared_noise: bool = True,
        anchors: int = 2,
        whole_chunk: bool = False,
        batch_size: int = 4,
        device: str | None = None,
    ) -> None:
        if unknown := set(controlnets) - set(CONTROLNETS):
            raise SemaugError(
                f"No control is called {listing(unknown)}: use {listing(CONTROLNETS)}."
            )
        if size < 8 or size % 8:
            raise SemaugError(f"editor.size must be a multiple of 8, which {size} isn't.")
        if whole_chunk and not anchors:
            raise SemaugError(
                "editor.whole_chunk needs editor.anchors of 1 or more, to join chunks."
            )
        used = {name: net for name, net in controlnets.items() if net["weight"]}
        self.weights = {name: float(net["weight"]) for name, net in used.items()}
        self.sources = {"model": _source(model, "model", "model_index.json")}
        for name, net in used.items():
            self.sources[name] = _source(net["model"], f"controlnets.{name}.model")
        if {"depth", "normal"} & set(used):
            self.sources["depth_model"] = _source(depth_model, "depth_model")
        if upscaler:
            self.sources["upscaler"] = _source(upscaler, "upscaler", "model_index.json")
        self.steps, self.guidance, self.negative_prompt = steps, guidance, negative_prompt
        # A small object's crops then arrive small, and all of one size, so they can share noise.
        sizes = (size // 8, size // 4, size) if upscaler else (size,)
        self.crops = Crops(sizes, 4, False, shared_noise, anchors, batch_size)
        self.size, self.whole_chunk, self.device = size, whole_chunk, device

    def describe(self) -> dict[str, Any]:
        return {
            "name": "sd15",
            "weights": {role: source.fingerprint() for role, source in self.sources.items()},
            "controlnets": self.weights,
            "steps": self.steps,
            "guidance": self.guidance,
            "negative_prompt": self.negative_prompt,
            "chunk": self.crops.batch_size if self.whole_chunk else None,
            **self.crops.describe(),
        }

    def load(self) -> None:
        _ = self._denoise, self._text_models, self._depth, self._upscale

    def inpaint(
        self, images: Pixels, masks: Mask, prompt: str, seeds: Sequence[int], anchors: int = 0
    ) -> Pixels:
        return self._paint_crops(images, masks, prompt, seeds, anchors, free=False)

    def insert(
        self, images: Pixels, holes: Mask, prompt: str, seeds: Sequence[int], anchors: int = 0
    ) -> tuple[Pixels, Floats]:
        # A ControlNet sees far, so it would draw the old outline from outside the hole too.
        marks = holes.astype(np.uint8)
        emptied = np.stack(
            [cv2.inpaint(*pair, 3, cv2.INPAINT_TELEA) for pair in zip(images, marks, strict=True)]
        )
        painted = self._paint_crops(emptied, holes, prompt, seeds, anchors, free=True)
        inside = np.stack([cv2.distanceTransform(mark, cv2.DIST_L2, 5) for mark in marks])
        feather = max(FEATHER * holes.shape[1], 1)
        return painted, np.minimum(inside, feather) / np.float32(feather)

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
        canvas = np.array(
            [8 * max(1, round(side * self.size / first.size**0.5 / 8)) for side in first.shape]
        )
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
        maps = self.controls(images, 0)
        if "canny" in maps:
            # The old surface's grain would otherwise be drawn into the new one.
            maps["canny"][holes] = 0
        painted = self._paint(images, holes, prompt, [seed] * len(views), len(views) - 1, maps)
        *_, (height, width) = views[-1]
        return resize(painted[-1, :height, :width], *mask.shape)

    def controls(self, images: Pixels, anchors: int) -> dict[str, Floats]:
        """Each ControlNet's picture (B, H, W, 3), in 0..1."""
        maps = {"canny": canny(images)}
        if self._depth is not None:
            nearness = self._depth(images)
            maps["depth"] = depth(nearness, anchors)
        if "normal" in self.weights:
            net, _ = self._denoise.controlnets[list(self.weights).index("normal")]
            order = net.config.controlnet_conditioning_channel_order
            maps["normal"] = normals(nearness, anchors, order)
        return {name: maps[name] for name in self.weights}

    def _scaled(
        self, images: Pixels, masks: Mask, seeds: Sequence[int], height: int, width: int
    ) -> tuple[Pixels, Mask]:
        if self._upscale is not None and 4 * masks[0].size <= height * width:
            images = self._upscale(images, seeds)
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
        large, holes = self._scaled(images, masks, seeds, self.size, self.size)
        seen = None if self.whole_chunk and anchors else anchors
        painted = self._paint(
            large, holes, prompt, seeds, seen, self.controls(large, anchors), free
        )
        return _resized(painted, *masks.shape[1:])

    def _paint(
        self,
        images: Pixels,
        masks: Mask,
        prompt: str,
        seeds: Sequence[int],
        anchors: int | None,
        maps: dict[str, Floats],
        free: bool = False,
    ) -> Pixels:
        painted = self._denoise(
            *to_tensors(images, masks),
            self._embed(prompt),
            seeds,
            no_text=self._embed(self.negative_prompt),
            controls=[rearrange(torch.tensor(one), "b h w c -> b c h w") for one in maps.values()],
            free=free,
            anchors=anchors,
        )
        return to_pixels(painted)

    @torch.inference_mode()
    def _embed(self, prompt: str) -> Tensor:
        tokenizer, encoder = self._text_models
        tokens = tokenizer(prompt, padding="max_length", truncation=True, return_tensors="pt")
        return encoder(tokens.input_ids.to(encoder.device)).last_hidden_state

    def _network(self, role: str, kind: Any, **options: Any) -> Any:
        device = best_device(self.device)
        dtype = torch.float16 if device.type == "cuda" else torch.float32
        return self.sources[role].load(kind, torch_dtype=dtype, **options).to(device)

    @cached_property
    def _denoise(self) -> Denoiser:
        unet = self._network("model", UNet2DConditionModel, subfolder="unet")
        vae = self._network("model", AutoencoderKL, subfolder="vae")
        channels, cell = vae.config.latent_channels, 2 ** (len(vae.config.block_out_channels) - 1)
        if unet.config.in_channels != 2 * channels + 1:
            source = self.sources["model"]
            raise SemaugError(f"{source.source!r} isn't an inpainting model. {source.advice}")
        scheduler = self.sources["model"].load(
            DDIMScheduler, subfolder="scheduler", clip_sample=False
        )
        nets = [(self._network(name, ControlNetModel), w) for name, w in self.weights.items()]
        return Denoiser(unet, Vae(vae, channels, cell), scheduler, self.steps, self.guidance, nets)

    @cached_property
    def _text_models(self) -> tuple[CLIPTokenizer, CLIPTextModel]:
        tokenizer = self.sources["model"].load(CLIPTokenizer, subfolder="tokenizer")
        return tokenizer, self._network("model", CLIPTextModel, subfolder="text_encoder")

    @cached_property
    def _depth(self) -> DepthEstimator | None:
        source = self.sources.get("depth_model")
        return None if source is None else DepthEstimator(source, best_device(self.device))

    @cached_property
    def _upscale(self) -> Upscaler | None:
        if "upscaler" not in self.sources:
            return None
        return Upscaler(self._network("upscaler", StableDiffusionUpscalePipeline), self.steps)


def _resized(images: np.ndarray, height: int, width: int) -> np.ndarray:
    return np.stack([resize(image, height, width) for image in images])


def _source(name: str, setting: str, marker: str = "config.json") -> Pretrained:
    advice = (
        f"Set editor.{setting} to another id or a folder, or use editor=small, which is built in."
    )
    return Pretrained(name, advice, marker)
