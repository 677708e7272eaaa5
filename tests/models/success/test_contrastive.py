"""CLIP and SigLIP with random weights, against what their own library makes of the same input."""

import json
import shutil

import numpy as np
import pytest
import torch
from sentencepiece import SentencePieceTrainer
from transformers import (
    AutoModel,
    AutoTokenizer,
    BertConfig,
    CLIPImageProcessor,
    SiglipConfig,
    SiglipImageProcessor,
    SiglipModel,
    SiglipTokenizer,
)

from semaug import SemaugError, load_detector
from semaug.evaluation.evaluate import evaluate
from semaug.evaluation.rollouts import Rollouts
from semaug.models.base import Optimiser
from semaug.models.success import contrastive
from semaug.models.success.frozen import FrozenFeatures
from semaug.models.success.module import SuccessDetector
from tests.support import toy
from tests.support.random_models import TOWER

TEXTS = ["Push the RED cube, gently!", "pull", "push the green cube " * 30]
FRAMES = np.random.default_rng(0).integers(256, size=(3, 32, 32, 3), dtype=np.uint8)


def save_siglip(folder, seed=0):
    sentences = iter(["push the red cube gently", "pull the green cube"])
    options = {"vocab_size": 22, "hard_vocab_limit": False, "minloglevel": 2}
    ids = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
    prefix = str(folder / "trained")
    SentencePieceTrainer.train(sentence_iterator=sentences, model_prefix=prefix, **options, **ids)
    SiglipTokenizer(f"{prefix}.model").save_pretrained(folder)
    torch.manual_seed(seed)
    text = {**TOWER, "vocab_size": 24, "bos_token_id": None, "eos_token_id": 1}
    vision = {**TOWER, "image_size": 32, "patch_size": 8}
    SiglipModel(SiglipConfig(text_config=text, vision_config=vision)).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def random_siglip(tmp_path_factory):
    return save_siglip(tmp_path_factory.mktemp("siglip"))


@pytest.fixture(params=["clip", "siglip"])
def pretrained(request):
    return request.getfixturevalue(f"random_{request.param}")


@pytest.fixture(autouse=True)
def nothing_kept(monkeypatch):
    monkeypatch.setattr(contrastive, "FEATURES", FrozenFeatures())


def detector(clip, **options):
    return SuccessDetector.for_episodes(toy.episodes(1), clip, **options)


def scores(model, frames=FRAMES):
    with torch.no_grad():
        return model(torch.tensor(frames)[None, :, None], TEXTS)[0]


@pytest.mark.parametrize(("side", "layers"), [(32, None), (16, 0), (32, 1)])
def test_cosines_are_the_pretrained_models_own(pretrained, side, layers):
    theirs, frames = AutoModel.from_pretrained(pretrained), FRAMES[:, :side, :side]
    is_siglip = isinstance(theirs, SiglipModel)
    processor = SiglipImageProcessor() if is_siglip else CLIPImageProcessor(do_center_crop=False)
    pixels = processor(list(frames), do_resize=False, return_tensors="pt")
    tokens = AutoTokenizer.from_pretrained(pretrained)(
        TEXTS, padding="max_length", truncation=True, return_attention_mask=not is_siglip
    )
    tokens = {name: torch.tensor(one) for name, one in tokens.items()}
    output = theirs(**pixels, **tokens, interpolate_pos_encoding=True)
    wanted = output.image_embeds @ output.text_embeds.T
    ours = detector(pretrained, image_size=side, trained_layers=layers)
    assert ours.window.image_size == side
    assert torch.allclose(scores(ours, frames), wanted, atol=1e-5 if layers is None else 2e-3)


def test_only_the_heads_and_the_last_layers_learn(pretrained):
    model = detector(pretrained, trained_layers=1)
    model(torch.tensor(FRAMES)[None, :, None], TEXTS).sum().backward()
    weights = dict(model.towers.named_parameters())
    learning = {name for name, one in weights.items() if one.grad is not None}
    assert learning == {name for name, one in weights.items() if one.requires_grad}
    parts = ("vision_model.encoder.layers.1.", "post_layernorm", ".head.", "_projection")
    assert learning == {name for name in weights if any(part in name for part in parts)}


def test_models_share_frozen_features_only_if_they_share_the_layers(random_siglip, tmp_path):
    def encoded(model):
        counts = []
        embeddings = model.towers.clip.vision_model.embeddings
        embeddings.register_forward_hook(lambda _, given, __: counts.append(len(given[0])))
        return scores(model, FRAMES[[0, 1, 0]]), sum(counts)

    (first, new), (again, kept) = (encoded(detector(random_siglip, trained_layers=0)) for _ in "ab")
    assert (new, kept) == (2, 0)
    assert first.equal(again)
    assert encoded(detector(random_siglip, trained_layers=1))[1] == 2
    assert encoded(detector(save_siglip(tmp_path, seed=1), trained_layers=0))[1] == 2


def test_the_features_that_were_used_last_are_kept():
    features, asked = FrozenFeatures(most_bytes=4), []

    def get(keys):
        def encode(new):
            asked.extend(keys[place] for place in new)
            return torch.tensor([[ord(keys[place])] for place in new])

        return "".join(chr(int(one)) for one in features.get(keys, encode))

    assert [get(keys) for keys in ("abc", "b", "d", "bc")] == ["abc", "b", "d", "bc"]
    assert "".join(asked) == "abcdc"


@pytest.mark.slow
def test_zero_shot_takes_no_step_and_its_checkpoint_stands_alone(random_siglip, tmp_path):
    copy, data = (
        shutil.copytree(random_siglip, tmp_path / "model"),
        toy.data(tmp_path, imagination=None),
    )
    model = SuccessDetector.for_episodes(data.train, str(copy), Optimiser(0), trained_layers=0)
    (trainer := toy.trainer(5)).fit(model, data)
    trainer.save_checkpoint(tmp_path / "last.ckpt")
    shutil.rmtree(copy)
    assert trainer.global_step == 0
    loaded = load_detector(tmp_path / "last.ckpt")
    assert json.loads(json.dumps(loaded.model.settings))["towers"] == model.settings["towers"]
    contrastive.FEATURES = FrozenFeatures()
    assert torch.allclose(scores(loaded.model), scores(detector(random_siglip)), atol=2e-3)
    (held_out,) = data.held_out
    seen = loaded.score_episode(held_out, [held_out.instruction])
    assert seen.min() < loaded.threshold < seen.max()
    assert "zero-shot" in evaluate(loaded.model, [held_out], Rollouts(), tmp_path).used["Detector"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"image_size": 20}, "multiple of 8"),
        ({"trained_layers": 3}, "at most 2"),
        ({"trained_layers": -1}, r"model\.trained_layers"),
        ({"clip": "resnet18+minilm", "trained_layers": 0}, "to null"),
    ],
)
def test_a_wrong_setting_is_named(random_siglip, options, message):
    with pytest.raises(SemaugError, match=message):
        detector(**{"clip": random_siglip} | options)


def test_another_kind_of_model_is_refused(tmp_path):
    BertConfig().save_pretrained(tmp_path)
    with pytest.raises(SemaugError, match="of the type 'bert'"):
        detector(str(tmp_path))
