"""The small editor's network, inputs and weights file, shared by its training and its use."""

import json
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from diffusers import DDIMScheduler, UNet2DConditionModel
from einops import rearrange
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from semaug.errors import SemaugError, first_line
from semaug.store.files import atomic

FORMAT = "1"
SHIPPED = Path(__file__).with_name("small.safetensors")
SIZES = (16, 24, 32)
TOKENS = 12
PATCH = 2


class Patches:
    """A lossless stand-in for a VAE: 2x2 pixels become channels, which quarters the UNet's work."""

    channels, cell = 3 * PATCH**2, PATCH

    def encode(self, images: Tensor, noise: Tensor | None = None) -> Tensor:
        return F.pixel_unshuffle(images, PATCH)

    def decode(self, latents: Tensor) -> Tensor:
        return F.pixel_shuffle(latents, PATCH)


def build_unet(widths: list[int], text_width: int) -> UNet2DConditionModel:
    return UNet2DConditionModel(
        # Noisy latents, the coarse mask, the masked image, and the two hints.
        in_channels=2 * Patches.channels + 1 + 2 * PATCH**2,
        out_channels=Patches.channels,
        block_out_channels=tuple(widths),
        layers_per_block=1,
        down_block_types=("DownBlock2D", *["CrossAttnDownBlock2D"] * (len(widths) - 1)),
        up_block_types=(*["CrossAttnUpBlock2D"] * (len(widths) - 1), "UpBlock2D"),
        mid_block_type=None,
        norm_num_groups=8,
        attention_head_dim=4,
        use_linear_projection=True,
        encoder_hid_dim=text_width,
        cross_attention_dim=64,
        # The pooled prompt scales every block, which teaches colours faster than attention alone.
        addition_embed_type="text",
        addition_embed_type_num_heads=4,
        resnet_time_scale_shift="scale_shift",
    )


def build_scheduler() -> DDIMScheduler:
    """Starts from pure noise and predicts v, so that a few steps are enough."""
    return DDIMScheduler(
        beta_schedule="squaredcos_cap_v2",
        prediction_type="v_prediction",
        timestep_spacing="trailing",
    )


def hints(images: Tensor, masks: Tensor) -> Tensor:
    """The exact outline and the old object's shading, without its colour: (B, 8, H/2, W/2).

    Args:
        images: (B, 3, H, W) in -1..1.
        masks: (B, 1, H, W), 1 where to paint.
    """
    # The brightest channel is nearly the same for a red and a yellow object; luminance is not.
    value = (images.amax(1, keepdim=True) + 1) / 2 + 0.02
    inside = rearrange(torch.where(masks > 0.5, value, torch.nan), "b 1 h w -> b (h w)")
    typical = inside.nanquantile(0.6, dim=1).nan_to_num(1.0)[:, None, None, None]
    shading = (value / typical - 1).clamp(-1, 1) * masks
    return F.pixel_unshuffle(torch.cat([2 * masks - 1, 2 * shading], dim=1), PATCH)


def save_weights(unet: UNet2DConditionModel, settings: dict[str, Any], path: Path) -> None:
    weights = {name: value.half().contiguous() for name, value in unet.state_dict().items()}
    with atomic(path) as partial:
        save_file(weights, partial, {"semaug": json.dumps({"format": FORMAT, **settings})})


def load_weights(path: Path) -> tuple[UNet2DConditionModel, dict[str, Any]]:
    """The UNet, and the settings that it was trained with."""
    advice = "Use editor.weights=null for the shipped ones, or train with experiment=editor."
    try:
        with safe_open(path, "pt") as file:
            settings = json.loads((file.metadata() or {}).get("semaug", "{}"))
            weights = {name: file.get_tensor(name).float() for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError) as error:
        raise SemaugError(f"{path} won't load ({first_line(error)}). {advice}") from error
    if settings.get("format") != FORMAT:
        raise SemaugError(f"{path} holds no small editor that this version knows. {advice}")
    with torch.device("meta"):
        unet = build_unet(settings["widths"], settings["text_width"])
    unet.load_state_dict(weights, assign=True)
    return unet.eval(), settings
