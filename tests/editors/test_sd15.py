"""Random weights: these show that the code is right, and nothing about the pictures."""

import numpy as np
import pytest
import torch
from diffusers import ControlNetModel, StableDiffusionControlNetInpaintPipeline
from PIL import Image

from semaug import SemaugError
from semaug.editors.sd15 import StableDiffusionEditor
from semaug.imagine.background import Background
from tests.support import toy


@pytest.fixture(scope="module")
def crops():
    rng = np.random.default_rng(0)
    images = rng.integers(0, 256, (3, 8, 8, 3), np.uint8).repeat(8, 1).repeat(8, 2)
    masks = np.zeros((3, 64, 64), bool)
    masks[:, 13:45, 20:51] = True
    return images, masks


def gap(one, other):
    return np.abs(one.astype(int) - other).max()


@pytest.mark.parametrize("guidance", [7.0, 1.0])
def test_it_gives_the_pixels_of_the_stock_pipeline(random_sd15, crops, guidance):
    images, masks = crops
    editor = StableDiffusionEditor(**random_sd15, guidance=guidance, shared_noise=False, anchors=0)
    ours = editor.inpaint(images, masks, "green can", [5, 6, 7])

    nets = random_sd15["controlnets"].values()
    stock = StableDiffusionControlNetInpaintPipeline.from_pretrained(
        random_sd15["model"], controlnet=[ControlNetModel.from_pretrained(n["model"]) for n in nets]
    )
    maps = editor.controls(images, 0)
    assert all(one.std() > 0.01 for one in maps.values())
    for frame, seed in enumerate([5, 6, 7]):
        (theirs,) = stock(
            "green can",
            Image.fromarray(images[frame]),
            Image.fromarray(masks[frame]),
            [torch.tensor(one[frame]).permute(2, 0, 1)[None] for one in maps.values()],
            num_inference_steps=20,
            guidance_scale=guidance,
            controlnet_conditioning_scale=[0.5, 0.8, 0.8],
            generator=torch.Generator().manual_seed(seed),
        ).images
        assert np.std(theirs) > 10
        assert gap(ours[frame], np.array(theirs)) <= 1


@pytest.mark.parametrize("name", ["canny", "depth", "normal"])
def test_each_controlnet_counts(random_sd15, crops, name):
    fewer = {key: net for key, net in random_sd15["controlnets"].items() if key != name}
    with_all, without = (
        StableDiffusionEditor(**{**random_sd15, **change}, steps=3).inpaint(*crops, "can", [0] * 3)
        for change in ({}, {"controlnets": fewer})
    )
    assert gap(with_all, without) > 2


@pytest.mark.parametrize("guidance", [7.0, 1.0])
def test_a_frame_depends_on_the_anchor_and_not_on_its_batch(random_sd15, crops, guidance):
    editor = StableDiffusionEditor(**random_sd15, steps=3, guidance=guidance)

    def last(*frames):
        images, masks = (part[list(frames)] for part in crops)
        return editor.inpaint(images, masks, "can", frames, anchors=1)[-1]

    assert gap(last(0, 1, 2), last(0, 2)) <= 1
    assert gap(last(1, 2), last(0, 2)) > 1


@pytest.mark.parametrize("recipe", [None, Background("wooden table")])
def test_it_edits_whole_episodes(random_sd15, recipe):
    episode = toy.episode()
    imagination = toy.imagination(recipe, StableDiffusionEditor(**random_sd15, steps=2))
    imagined = imagination.apply(episode, imagination.edits(episode)[0])
    changed = (imagined.frames["front"] != episode.frames["front"]).any(-1)
    masks = episode.masks["front"]
    assert changed[masks["table" if recipe else "red cube"] & ~masks["robot"]].mean() > 0.95
    assert not changed[masks["robot"]].any()


def test_the_defaults_are_those_of_daag():
    editor = StableDiffusionEditor()
    assert (editor.steps, editor.guidance, editor.crops.sizes) == (20, 7.0, (512,))
    assert editor.weights == {"canny": 0.5, "depth": 0.8, "normal": 0.8}


def test_a_model_that_will_not_load_names_the_alternatives(random_sd15, tmp_path):
    with pytest.raises(SemaugError, match=r"won't load.*editor=small"):
        StableDiffusionEditor(**{**random_sd15, "model": str(tmp_path)}).load()


def test_the_source_the_mask_and_the_prompt_each_count(random_sd15, crops):
    """If they didn't, agreeing with the stock pipeline would show nothing about them."""
    editor = StableDiffusionEditor(**{**random_sd15, "controlnets": {}}, steps=3)
    images, masks = (part[:1] for part in crops)
    usual = editor.inpaint(images, masks, "can", [0])
    assert gap(usual, editor.inpaint(255 - images, masks, "can", [0])) > 2
    assert gap(usual, editor.inpaint(images, ~masks, "can", [0])) > 2
    assert gap(usual, editor.inpaint(images, masks, "green bottle", [0])) > 2
