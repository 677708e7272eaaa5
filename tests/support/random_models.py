"""Real architectures with random weights, saved to folders as a user's models would be."""

import string

import torch
from diffusers import (
    AutoencoderKL,
    ControlNetModel,
    DDIMScheduler,
    DDPMScheduler,
    StableDiffusionInpaintPipeline,
    StableDiffusionUpscalePipeline,
    UNet2DConditionModel,
)
from safetensors.torch import save_file
from transformers import (
    BertConfig,
    BertModel,
    CLIPConfig,
    CLIPModel,
    CLIPSegConfig,
    CLIPSegForImageSegmentation,
    CLIPSegProcessor,
    CLIPTextConfig,
    CLIPTextModel,
    CLIPTokenizer,
    DPTConfig,
    DPTForDepthEstimation,
    DPTImageProcessor,
    ViTImageProcessor,
)

TOWER = {
    "hidden_size": 16,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
}
TEXT = {**TOWER, "vocab_size": 54, "bos_token_id": 52, "eos_token_id": 53, "pad_token_id": 53}
BLOCKS = {
    "block_out_channels": (8, 16),
    "layers_per_block": 1,
    "down_block_types": ("CrossAttnDownBlock2D", "DownBlock2D"),
    "cross_attention_dim": 16,
    "attention_head_dim": 2,
    "norm_num_groups": 4,
}
UP_BLOCKS = ("UpBlock2D", "CrossAttnUpBlock2D")


def tokenizer():
    letters = [letter + end for end in ("", "</w>") for letter in string.ascii_lowercase]
    words = [*letters, "<|startoftext|>", "<|endoftext|>"]
    vocabulary = {word: number for number, word in enumerate(words)}
    return CLIPTokenizer(vocabulary, merges=[], model_max_length=77)


def save_clip(folder):
    torch.manual_seed(0)
    vision = {**TOWER, "image_size": 32, "patch_size": 8}
    CLIPModel(
        CLIPConfig(text_config=TEXT, vision_config=vision, projection_dim=16)
    ).save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    return str(folder)


def save_clipseg(folder):
    torch.manual_seed(0)
    config = CLIPSegConfig(
        text_config=TEXT,
        vision_config={**TOWER, "image_size": 32, "patch_size": 8},
        projection_dim=16,
        extract_layers=[0, 1],
        reduce_dim=8,
        decoder_intermediate_size=16,
    )
    CLIPSegForImageSegmentation(config).save_pretrained(folder)
    # Like the real one, it is shown larger pictures than its CLIP was made for.
    pictures = ViTImageProcessor(size={"height": 48, "width": 48})
    CLIPSegProcessor(pictures, tokenizer()).save_pretrained(folder)
    return str(folder)


def save_sentence_encoder(folder):
    """As wide as MiniLM, so that the small editor can take it."""
    torch.manual_seed(0)
    BertModel(BertConfig(**TOWER | {"hidden_size": 384}, vocab_size=54)).save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    return str(folder)


def save_lora(folder, unet, rank=4):
    """In kohya's format and on convolutions too, as the LCM-LoRA is."""
    torch.manual_seed(0)
    weights = {}
    for name, layer in unet.named_modules():
        if name.endswith(("to_q", "to_out.0", "proj_in", "ff.net.2", "conv1", "time_emb_proj")):
            outputs, *inputs = layer.weight.shape
            key, ones = "lora_unet_" + name.replace(".", "_"), [1] * (len(inputs) - 1)
            scale = layer.weight.float().std().item() ** 0.5
            weights[f"{key}.lora_down.weight"] = scale * torch.randn(rank, *inputs)
            weights[f"{key}.lora_up.weight"] = scale * torch.randn(outputs, rank, *ones)
            weights[f"{key}.alpha"] = torch.tensor(rank / 8)
    folder.mkdir(exist_ok=True)
    save_file(weights, folder / "pytorch_lora_weights.safetensors")
    return str(folder)


def _parts(levels, prediction="epsilon", **vae):
    return {
        "vae": AutoencoderKL(
            down_block_types=("DownEncoderBlock2D",) * levels,
            up_block_types=("UpDecoderBlock2D",) * levels,
            block_out_channels=(8,) * levels,
            norm_num_groups=4,
            **vae,
        ),
        "text_encoder": CLIPTextModel(CLIPTextConfig(**TEXT)),
        "tokenizer": tokenizer(),
        "scheduler": DDIMScheduler(
            1000, 0.00085, 0.012, "scaled_linear", None, False, False, 1, prediction
        ),
    }


def save_upscaler(folder):
    torch.manual_seed(0)
    StableDiffusionUpscalePipeline(
        **_parts(3, "v_prediction", scaling_factor=0.08333),
        unet=UNet2DConditionModel(
            8, in_channels=7, up_block_types=UP_BLOCKS, num_class_embeds=1000, **BLOCKS
        ),
        low_res_scheduler=DDPMScheduler(),
    ).save_pretrained(folder)
    return str(folder)


def save_stable_diffusion(folder):
    """Returns the settings with which the editor loads them."""
    torch.manual_seed(0)
    unet = UNet2DConditionModel(8, in_channels=9, up_block_types=UP_BLOCKS, **BLOCKS)
    # At its initial scale, self-attention moves a pixel by less than rounding does.
    for name, weight in unet.named_parameters():
        if "attn1" in name:
            weight.data *= 3
    StableDiffusionInpaintPipeline(
        **_parts(levels=4),
        unet=unet,
        safety_checker=None,
        feature_extractor=None,
        requires_safety_checker=False,
    ).save_pretrained(folder / "model")

    controlnets = {}
    for name, weight in (("canny", 0.5), ("depth", 0.8), ("normal", 0.8)):
        net = ControlNetModel(conditioning_embedding_out_channels=(4, 4, 8, 8), **BLOCKS)
        # A new ControlNet's outputs are zero, which would hide whether it ran.
        for layer in net.modules():
            if isinstance(layer, torch.nn.Conv2d):
                torch.nn.init.kaiming_normal_(layer.weight)
        net.save_pretrained(folder / name)
        controlnets[name] = {"model": str(folder / name), "weight": weight}

    depth = DPTConfig(
        **TOWER,
        image_size=64,
        backbone_out_indices=[0, 1],
        neck_hidden_sizes=[8, 8],
        reassemble_factors=[2, 1],
        fusion_hidden_size=8,
        initializer_range=0.3,
    )
    DPTForDepthEstimation(depth).save_pretrained(folder / "midas")
    DPTImageProcessor(size={"height": 64, "width": 64}).save_pretrained(folder / "midas")
    return {
        "model": str(folder / "model"),
        "controlnets": controlnets,
        "depth_model": str(folder / "midas"),
        "size": 64,
        "device": "cpu",
    }
