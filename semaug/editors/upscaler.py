"""Stable Diffusion's x4 upscaler, with which DAAG enlarges small frames before it edits them."""

from collections.abc import Sequence

import torch
from diffusers import StableDiffusionUpscalePipeline

from semaug.editors.loop import to_pixels
from semaug.video import Pixels


class Upscaler:
    def __init__(self, pipeline: StableDiffusionUpscalePipeline, steps: int) -> None:
        self.pipeline, self.steps = pipeline, steps
        pipeline.set_progress_bar_config(disable=True)

    def __call__(self, images: Pixels, seeds: Sequence[int]) -> Pixels:
        """(B, H, W, 3) to about (B, 4H, 4W, 3). Equal seeds give equal noise, in any batch."""
        enlarged = self.pipeline(
            # The picture alone says what is there: the edit's prompt names what isn't yet.
            [""] * len(images),
            images.astype("float32") / 255,
            num_inference_steps=self.steps,
            guidance_scale=1.0,
            generator=[torch.Generator().manual_seed(seed) for seed in seeds],
            output_type="pt",
        )
        return to_pixels(enlarged.images.float() * 2 - 1)
