"""The one denoising loop, which both `sd15` and `small` run."""

from collections.abc import Sequence
from typing import Any, Protocol

import torch
import torch.nn.functional as F
from diffusers import ControlNetModel, UNet2DConditionModel
from einops import rearrange
from torch import Tensor

from semaug.editors.attention import AnchorAttention
from semaug.errors import Rejected
from semaug.video import Mask, Pixels


class Space(Protocol):
    """Where denoising happens: `channels` numbers for each square of `cell` pixels."""

    channels: int
    cell: int

    def encode(self, images: Tensor, noise: Tensor | None = None) -> Tensor:
        """(B, 3, H, W) in -1..1 to latents. A VAE draws its sample with `noise`."""

    def decode(self, latents: Tensor) -> Tensor: ...


class Denoiser:
    """Text-guided inpainting of a batch of frames.

    Args:
        scheduler: Any of diffusers' schedulers that adds no noise of its own.
        controlnets: Each with its weight.
        guidance: The classifier-free guidance scale; 1 turns it off.
    """

    def __init__(
        self,
        unet: UNet2DConditionModel,
        space: Space,
        scheduler: Any,
        steps: int,
        guidance: float = 1.0,
        controlnets: Sequence[tuple[ControlNetModel, float]] = (),
    ) -> None:
        self.unet, self.space, self.scheduler = unet, space, scheduler
        self.steps, self.guidance, self.controlnets = steps, guidance, controlnets
        self.attention = AnchorAttention(unet)
        # Asked once, because diffusers walks every module for the answer.
        self.device, self.dtype = unet.device, unet.dtype

    @torch.inference_mode()
    def __call__(
        self,
        images: Tensor,
        masks: Tensor,
        text: Tensor,
        seeds: Sequence[int],
        *,
        no_text: Tensor | None = None,
        controls: Sequence[Tensor] = (),
        free: bool = False,
        hints: Tensor | None = None,
        anchors: int | None = 0,
    ) -> Tensor:
        """New images (B, 3, H, W) in -1..1, on the CPU.

        Args:
            images: (B, 3, H, W) in -1..1.
            masks: (B, 1, H, W), 1 where to paint.
            text: The prompt (1, N, D); `no_text` is what guidance steers away from.
            seeds: One for each frame. Equal seeds give equal noise.
            controls: (B, 3, H, W) in 0..1, one for each ControlNet.
            free: The ControlNets have no say where it paints, so any shape may appear there.
            hints: More input channels for the UNet, at the latents' size.
            anchors: How many frames at the start of the batch every frame attends to. None is all.
        """
        groups = 2 if self.guidance > 1 else 1
        self.attention.anchors, self.attention.groups = anchors, groups

        def place(tensor: Tensor, copies: int = 1) -> Tensor:
            return torch.cat([tensor.to(self.device, self.dtype)] * copies)

        start, vae_noise = map(place, self._noise(seeds, *images.shape[2:]))
        known = inpainting_channels(self.space, place(images), place(masks), vae_noise)
        if hints is not None:
            known = torch.cat([known, place(hints)], dim=1)
        known = place(known, groups)
        controls = [place(control, groups) for control in controls]
        held = place(1 - masks, groups) if free else None
        if groups == 2:
            text = torch.cat([torch.zeros_like(text) if no_text is None else no_text, text])
        text = place(text).repeat_interleave(len(images), dim=0)

        self.scheduler.set_timesteps(self.steps, device=self.device)
        latents = start * self.scheduler.init_noise_sigma
        for time in self.scheduler.timesteps:
            noisy = self.scheduler.scale_model_input(place(latents, groups), time)
            residuals = self._control(noisy, time, text, controls, held)
            predicted = self.unet(torch.cat([noisy, known], dim=1), time, text, **residuals).sample
            if groups == 2:
                plain, prompted = predicted.chunk(2)
                predicted = plain + self.guidance * (prompted - plain)
            latents = self.scheduler.step(predicted, time, latents).prev_sample
        return self.space.decode(latents).float().cpu()

    def _noise(self, seeds: Sequence[int], height: int, width: int) -> tuple[Tensor, Tensor]:
        """Drawn frame by frame on the CPU, so that neither batch size nor device changes it."""
        shape = (1, self.space.channels, height // self.space.cell, width // self.space.cell)
        generators = [torch.Generator().manual_seed(seed) for seed in seeds]
        first, second = (
            torch.cat([torch.randn(shape, generator=generator) for generator in generators])
            for _ in range(2)
        )
        return first, second

    def _control(
        self,
        noisy: Tensor,
        time: Tensor,
        text: Tensor,
        controls: Sequence[Tensor],
        held: Tensor | None,
    ) -> dict[str, Any]:
        """The ControlNets' residuals, only where `held` (B, 1, H, W) is 1 if that is given."""
        outputs = [
            net(noisy, time, text, control, conditioning_scale=weight, return_dict=False)
            for (net, weight), control in zip(self.controlnets, controls, strict=True)
        ]
        if not outputs:
            return {}
        levels: list[Any] = [
            sum(level) for level in zip(*([*down, mid] for down, mid in outputs), strict=True)
        ]
        if held is not None:
            levels = [level * F.adaptive_avg_pool2d(held, level.shape[2:]) for level in levels]
        return {
            "down_block_additional_residuals": levels[:-1],
            "mid_block_additional_residual": levels[-1],
        }


def inpainting_channels(
    space: Space, images: Tensor, masks: Tensor, noise: Tensor | None = None
) -> Tensor:
    """What an inpainting UNet gets beside the noisy latents: the mask and all that it leaves."""
    outside = space.encode(images * (masks < 0.5), noise)
    return torch.cat([F.interpolate(masks, size=outside.shape[2:]), outside], dim=1)


def to_tensors(images: Pixels, masks: Mask) -> tuple[Tensor, Tensor]:
    """(B, H, W, 3) and (B, H, W) as the loop takes them."""
    scaled = rearrange(torch.tensor(images), "b h w c -> b c h w") / 127.5 - 1
    return scaled, torch.tensor(masks)[:, None].float()


def to_pixels(images: Tensor) -> Pixels:
    """The loop's output as (B, H, W, 3)."""
    if not images.isfinite().all():
        # Cast to bytes, NaN would pass for black.
        raise Rejected("the editor's output holds NaN. Try other weights, or another editor.")
    scaled = ((images.clamp(-1, 1) + 1) * 127.5).round().byte()
    return rearrange(scaled, "b c h w -> b h w c").contiguous().numpy()
