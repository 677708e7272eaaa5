import numpy as np
import pytest
import torch
from diffusers import UNet2DConditionModel

from benchmarks.speed.editing import Stock
from semaug import SemaugError
from semaug.editors.sd15 import StableDiffusionEditor
from semaug.editors.small import SmallEditor
from semaug.imagine.background import Background
from semaug.imagine.swap import Swap
from tests.support import toy
from tests.support.random_models import save_lora, save_upscaler

RECIPES = [
    Swap("red cube", "blue cube"),
    Swap("red cube", "blue cube", reshape=True),
    Background("wooden table"),
]


def gaps(recipe, editor_on):
    """Between the CPU's edit and the GPU's, where they may paint."""
    episode, frames = toy.episode(cameras=("left", "right")), []
    for device in ("cpu", None):
        imagination = toy.imagination(recipe, editor_on(device))
        video = imagination.paint(episode, imagination.edits(episode)[0])["right"]
        where = np.stack([video.editable(step) for step in range(len(episode))])
        frames.append(video.read(range(len(episode)))[where].astype(int))
    assert np.abs(frames[1] - episode.frames["right"][where]).mean() > 3
    return np.abs(frames[0] - frames[1])


@pytest.mark.usefixtures("offline_small")
@pytest.mark.parametrize("recipe", RECIPES)
def test_small_paints_what_it_does_on_a_cpu(recipe):
    assert gaps(recipe, lambda device: SmallEditor(device=device)).mean() < 0.3


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("kind", ["sd15", "fast", "daag"])
def test_sd15_in_half_precision_paints_what_it_does_on_a_cpu(random_sd15, tmp_path, kind, recipe):
    settings = {**random_sd15, "steps": 4}
    if kind == "fast":
        unet = UNet2DConditionModel.from_pretrained(settings["model"], subfolder="unet")
        settings |= {"lcm_lora": save_lora(tmp_path, unet), "guidance": 1.0}
    if kind == "daag":
        settings |= {"upscaler": save_upscaler(tmp_path), "whole_chunk": True, "size": 96}
        # Edges would come and go with the upscaler's rounding.
        settings["controlnets"] = {"depth": settings["controlnets"]["depth"]}
    found = gaps(recipe, lambda device: StableDiffusionEditor(**settings | {"device": device}))
    assert found.mean() < 1


def test_sd15_gives_the_pixels_of_the_stock_pipeline_in_half_precision(random_sd15):
    images = (
        np.random.default_rng(0).integers(0, 256, (3, 8, 8, 3), np.uint8).repeat(8, 1).repeat(8, 2)
    )
    masks, settings = images[..., 0] > 100, random_sd15 | {"device": None}
    ours = StableDiffusionEditor(**settings).inpaint(images, masks, "can", [5, 6, 7])
    theirs = Stock(**settings).inpaint(images[2:], masks[2:], "can", [7])
    assert np.abs(ours[2:].astype(int) - theirs).mean() < 1 < theirs.std()


def test_a_full_gpu_halves_the_batch_and_changes_no_picture(random_sd15):
    images = np.random.default_rng(0).integers(0, 256, (34, 64, 64, 3), np.uint8)
    job = images, images[..., 0] > 100, "can", range(len(images)), 2
    settings = random_sd15 | {"device": None, "size": 256, "steps": 2}
    (editor := StableDiffusionEditor(**settings)).inpaint(images[:1], job[1][:1], "can", [0])
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    idle, whole = torch.cuda.memory_reserved(), editor.inpaint(*job)
    needed = torch.cuda.max_memory_allocated() - torch.cuda.memory_allocated()

    def within(share):
        torch.cuda.empty_cache()
        total = torch.cuda.get_device_properties().total_memory
        torch.cuda.set_per_process_memory_fraction((idle + share * needed) / total)
        try:
            return editor.inpaint(*job)
        finally:
            torch.cuda.set_per_process_memory_fraction(1.0)

    assert np.abs(within(0.7).astype(int) - whole).mean() < 0.2
    assert editor._in_parts.most < 32
    with pytest.raises(SemaugError, match="too little memory"):
        within(0)
