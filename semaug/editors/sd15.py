"""Stable Diffusion 1.5 inpainting with Canny, depth and normal ControlNets, as in DAAG."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from diffusers import AutoencoderKL, ControlNetModel, DDIMScheduler, UNet2DConditionModel
from einops import rearrange
from torch import Tensor
from transformers import CLIPTextModel, CLIPTokenizer

from semaug.editors.base import Crops
from semaug.editors.controls import DepthEstimator, canny, depth, normals
from semaug.editors.loop import Denoiser, to_pixels, to_tensors
from semaug.errors import SemaugError, listing
from semaug.store.codec import resize
from semaug.store.pretrained import Pretrained, best_device
from semaug.video import Floats, Mask, Pixels

CONTROLNETS: Mapping[str, Mapping[str, Any]] = {
    "canny": {"model": "lllyasviel/control_v11p_sd15_canny", "weight": 0.5},
    "depth": {"model": "lllyasviel/control_v11f1p_sd15_depth", "weight": 0.8},
    "normal": {"model": "lllyasviel/sd-controlnet-normal", "weight": 0.8},
}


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
        size: The side of an object's crop. A scene gets about as many pixels.
    """

    follows_prompt = True

    def __init__(
        self,
        model: str = "stable-diffusion-v1-5/stable-diffusion-inpainting",
        controlnets: Mapping[str, Mapping[str, Any]] = CONTROLNETS,
        depth_model: str = "Intel/dpt-hybrid-midas",
        size: int = 512,
        steps: int = 20,
        guidance: float = 7.0,
        negative_prompt: str = "",
        shared_noise: bool = True,
        anchors: int = 2,
        batch_size: int = 4,
        device: str | None = None,
    ) -> None:
        if unknown := set(controlnets) - set(CONTROLNETS):
            raise SemaugError(
                f"No control is called {listing(unknown)}: use {listing(CONTROLNETS)}."
            )
        if size < 8 or size % 8:
            raise SemaugError(f"editor.size must be a multiple of 8, which {size} isn't.")
        used = {name: net for name, net in controlnets.items() if net["weight"]}
        self.weights = {name: float(net["weight"]) for name, net in used.items()}
        self.sources = {"model": _source(model, "model", "model_index.json")}
        for name, net in used.items():
            self.sources[name] = _source(net["model"], f"controlnets.{name}.model")
        if {"depth", "normal"} & set(used):
            self.sources["depth_model"] = _source(depth_model, "depth_model")
        self.steps, self.guidance, self.negative_prompt = steps, guidance, negative_prompt
        self.crops = Crops((size,), 4, False, shared_noise, anchors, batch_size)
        self.device = device

    def describe(self) -> dict[str, Any]:
        return {
            "name": "sd15",
            "weights": {role: source.fingerprint() for role, source in self.sources.items()},
            "controlnets": self.weights,
            "steps": self.steps,
            "guidance": self.guidance,
            "negative_prompt": self.negative_prompt,
            **self.crops.describe(),
        }

    def load(self) -> None:
        _ = self._denoise, self._text_models, self._depth

    def inpaint(
        self, images: Pixels, masks: Mask, prompt: str, seeds: Sequence[int], anchors: int = 0
    ) -> Pixels:
        return self._paint(images, masks, prompt, seeds, anchors, self.controls(images, anchors))

    def resurface(self, view: Pixels, mask: Mask, prompt: str, seed: int) -> Pixels:
        scale = self.crops.sizes[0] / mask.size**0.5
        size = [max(8, 8 * round(side * scale / 8)) for side in mask.shape]
        image, hole = resize(view, *size)[None], resize(mask.astype("float32"), *size)[None] > 0
        maps = self.controls(image, 0)
        if "canny" in maps:
            # The old surface's grain would otherwise be drawn into the new one.
            maps["canny"][hole] = 0
        return resize(self._paint(image, hole, prompt, [seed], 0, maps)[0], *mask.shape)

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

    def _paint(
        self,
        images: Pixels,
        masks: Mask,
        prompt: str,
        seeds: Sequence[int],
        anchors: int,
        maps: dict[str, Floats],
    ) -> Pixels:
        painted = self._denoise(
            *to_tensors(images, masks),
            self._embed(prompt),
            seeds,
            no_text=self._embed(self.negative_prompt),
            controls=[rearrange(torch.tensor(one), "b h w c -> b c h w") for one in maps.values()],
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
        return self.sources[role].load(kind, torch_dtype=dtype, **options).to(device).eval()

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


def _source(name: str, setting: str, marker: str = "config.json") -> Pretrained:
    advice = (
        f"Set editor.{setting} to another id or a folder, or use editor=small, which is built in."
    )
    return Pretrained(name, advice, marker)
