"""The networks of the `sd15` editor, each loaded at first use."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from diffusers import (
    AutoencoderKL,
    ControlNetModel,
    DDIMScheduler,
    LCMScheduler,
    StableDiffusionUpscalePipeline,
    UNet2DConditionModel,
)
from diffusers.loaders import StableDiffusionLoraLoaderMixin
from torch import Tensor
from transformers import CLIPTextModel, CLIPTokenizer

from semaug.editors.controls import DepthEstimator
from semaug.editors.loop import Denoiser
from semaug.editors.upscaler import Upscaler
from semaug.errors import SemaugError
from semaug.store.pretrained import Pretrained, best_device

LORA_FILE = "pytorch_lora_weights.safetensors"
# The VAE's activations are by far the largest, and it gains nothing from more pixels at once.
VAE_PIXELS = 2 * 512**2


@dataclass
class Vae:
    model: AutoencoderKL
    channels: int
    cell: int

    def encode(self, images: Tensor, noise: Tensor | None = None) -> Tensor:
        codes = [self.model.encode(part).latent_dist for part in _parts(images, 1)]
        sample = torch.cat([code.mean for code in codes])
        if noise is not None:
            sample = sample + torch.cat([code.std for code in codes]) * noise
        return sample * self.model.config.scaling_factor

    def decode(self, latents: Tensor) -> Tensor:
        parts = _parts(latents / self.model.config.scaling_factor, self.cell)
        return torch.cat([self.model.decode(part).sample for part in parts])


class Models:
    """The arguments are the editor's."""

    def __init__(
        self,
        model: str,
        controlnets: Mapping[str, Mapping[str, Any]],
        depth_model: str,
        upscaler: str | None,
        lcm_lora: str | None,
        steps: int,
        guidance: float,
        device: str | None,
    ) -> None:
        used = {name: net for name, net in controlnets.items() if net["weight"]}
        self.weights = {name: float(net["weight"]) for name, net in used.items()}
        self.sources = {"model": _source(model, "model", "model_index.json")}
        for name, net in used.items():
            self.sources[name] = _source(net["model"], f"controlnets.{name}.model")
        if {"depth", "normal"} & set(used):
            self.sources["depth_model"] = _source(depth_model, "depth_model")
        if upscaler:
            self.sources["upscaler"] = _source(upscaler, "upscaler", "model_index.json")
        if lcm_lora:
            self.sources["lcm_lora"] = _source(lcm_lora, "lcm_lora", LORA_FILE)
        self.steps, self.guidance, self.device = steps, guidance, device

    def describe(self) -> dict[str, Any]:
        return {
            "name": "sd15_fast" if "lcm_lora" in self.sources else "sd15",
            "weights": {role: source.fingerprint() for role, source in self.sources.items()},
            "controlnets": self.weights,
            "steps": self.steps,
            "guidance": self.guidance,
        }

    def load(self) -> None:
        _ = self.denoise, self._text_models, self.depth, self.upscale

    @torch.inference_mode()
    def embed(self, prompt: str) -> Tensor:
        tokenizer, encoder = self._text_models
        tokens = tokenizer(prompt, padding="max_length", truncation=True, return_tensors="pt")
        return encoder(tokens.input_ids.to(encoder.device)).last_hidden_state

    @cached_property
    def denoise(self) -> Denoiser:
        source = self.sources["model"]
        unet = self._network("model", UNet2DConditionModel, subfolder="unet")
        vae = self._network("model", AutoencoderKL, subfolder="vae")
        channels, cell = vae.config.latent_channels, 2 ** (len(vae.config.block_out_channels) - 1)
        if unet.config.in_channels != 2 * channels + 1:
            raise SemaugError(f"{source.source!r} isn't an inpainting model. {source.advice}")
        scheduler = source.load(DDIMScheduler, subfolder="scheduler", clip_sample=False)
        if lora := self.sources.get("lcm_lora"):
            _merge(lora, unet)
            scheduler = LCMScheduler.from_config(scheduler.config)
        nets = [(self._network(name, ControlNetModel), w) for name, w in self.weights.items()]
        return Denoiser(unet, Vae(vae, channels, cell), scheduler, self.steps, self.guidance, nets)

    @cached_property
    def depth(self) -> DepthEstimator | None:
        source = self.sources.get("depth_model")
        return None if source is None else DepthEstimator(source, best_device(self.device))

    @cached_property
    def upscale(self) -> Upscaler | None:
        if "upscaler" not in self.sources:
            return None
        return Upscaler(self._network("upscaler", StableDiffusionUpscalePipeline), self.steps)

    @cached_property
    def _text_models(self) -> tuple[CLIPTokenizer, CLIPTextModel]:
        tokenizer = self.sources["model"].load(CLIPTokenizer, subfolder="tokenizer")
        return tokenizer, self._network("model", CLIPTextModel, subfolder="text_encoder")

    def _network(self, role: str, kind: Any, **options: Any) -> Any:
        device = best_device(self.device)
        dtype = torch.float16 if device.type == "cuda" else torch.float32
        return self.sources[role].load(kind, torch_dtype=dtype, **options).to(device)


def _merge(lora: Pretrained, unet: UNet2DConditionModel) -> None:
    """Adds a LoRA to the weights themselves, so that it costs nothing at each step."""
    with lora.explained():
        weights, alphas = StableDiffusionLoraLoaderMixin.lora_state_dict(
            lora.name, revision=lora.revision, weight_name=LORA_FILE, use_safetensors=True
        )
        unet.load_lora_adapter(weights, prefix="unet", network_alphas=alphas)
        if not getattr(unet, "peft_config", None):
            raise ValueError("it has no weights for a UNet")
        unet.fuse_lora()
        unet.unload_lora()


def _parts(batch: Tensor, cell: int) -> tuple[Tensor, ...]:
    return batch.split(max(1, VAE_PIXELS // (batch[0, 0].numel() * cell**2)))


def _source(name: str, setting: str, marker: str = "config.json") -> Pretrained:
    advice = (
        f"Set editor.{setting} to another id or a folder, or use editor=small, which is built in."
    )
    return Pretrained(name, advice, marker)
