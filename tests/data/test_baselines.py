"""LeRobot's image transforms and the overlay of photos."""

import pickle
from collections import Counter

import cv2
import numpy as np
import pytest
import torch
from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf
from PIL import Image
from torchvision.transforms.v2 import functional as torchvision

from semaug import SemaugError
from semaug.cli.configs import CONF
from semaug.cli.instantiate import build
from semaug.data import image_transforms
from semaug.data.image_transforms import ImageTransforms
from semaug.data.overlay import Overlay
from semaug.evaluation.evaluate import describe
from semaug.record import TrainingRecord
from tests.support import toy

FRAME = cv2.resize(np.random.default_rng(0).integers(0, 256, (20, 25, 3), np.uint8), (64, 48))
FRAMES = np.stack([FRAME, FRAME])


def as_torchvision_does(function, *arguments):
    changed = function(torch.from_numpy(FRAME).permute(2, 0, 1) / 255, *arguments)
    return 255 * changed.permute(1, 2, 0).numpy()


def samples(jitter, frames=FRAMES, count=200):
    return np.stack([jitter(frames, np.random.default_rng(seed)) for seed in range(count)])


@pytest.fixture
def photos(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    Image.new("RGB", (400, 300), (200, 0, 0)).save(folder / "red.png")
    Image.new("RGB", (1, 30), (0, 0, 200)).save(folder / "blue.png")
    return folder


@pytest.mark.parametrize("change", [-0.5, -0.04, 0.04, 0.5])
@pytest.mark.parametrize("name", ["brightness", "contrast", "saturation", "hue", "sharpness"])
def test_a_change_of_colours_is_torchvisions(name, change):
    theirs = as_torchvision_does(getattr(torchvision, f"adjust_{name}"), change + (name != "hue"))
    assert np.abs(getattr(image_transforms, name)(FRAME, change) - theirs).max() < 1


@pytest.mark.parametrize(("degrees", "right", "down"), [(5, 3, -2), (-3.3, -1, 0), (0, 2, 2)])
def test_the_affine_transform_is_torchvisions(degrees, right, down):
    theirs = as_torchvision_does(torchvision.affine, degrees, [right, down], 1, [0, 0])
    ours = image_transforms.affine(FRAME, degrees, right / 64, down / 48)
    assert (np.abs(ours - theirs) < 1).mean() > 0.995


def test_a_sample_gets_three_transforms_in_order_and_within_their_ranges(monkeypatch):
    calls = []

    def noting(place):
        return lambda frame, amount: calls.append((place, amount)) or frame

    noted = [(noting(place), (0.1,)) for place in range(6)]
    monkeypatch.setattr(image_transforms, "TRANSFORMS", noted)
    samples(ImageTransforms(strength=2), FRAMES[:1], 400)
    places, amounts = np.array(calls).T
    assert (np.diff(places.reshape(400, 3)) > 0).all()
    assert list(Counter(places).values()) == pytest.approx([200] * 6, abs=35)
    assert (amounts.min(), amounts.max()) == pytest.approx((-0.2, 0.2), abs=0.005)


def test_without_strength_or_crops_nothing_changes():
    assert (samples(ImageTransforms(crop=0, strength=0), count=20) == FRAMES).all()


def test_a_samples_frames_change_alike_and_by_its_seed_alone(photos):
    for jitter in (ImageTransforms(), Overlay(photos=photos)):
        changed = samples(jitter, count=20)
        assert (changed[:, 0] == changed[:, 1]).all()
        assert len(np.unique(changed, axis=0)) > 15
        assert (changed == samples(pickle.loads(pickle.dumps(jitter)), count=20)).all()


def test_a_share_of_the_samples_is_blended_with_a_photo(photos):
    grey = np.full((1, 8, 12, 3), 100, np.uint8)
    changed = samples(Overlay(photos=photos, share=0.8, opacity=0.25), grey, 500)
    colours, counts = np.unique(changed.reshape(-1, 3), axis=0, return_counts=True)
    assert colours.tolist() == [[75, 75, 125], [100, 100, 100], [125, 75, 75]]
    assert counts / counts.sum() == pytest.approx([0.4, 0.2, 0.4], abs=0.06)


def test_missing_and_damaged_photos_are_named_before_training(photos):
    with pytest.raises(SemaugError, match=r"Set data\.jitter\.photos to a folder"):
        Overlay()
    (photos / "cut.jpg").write_bytes(b"\xff\xd8")
    with pytest.raises(SemaugError, match=r"cut\.jpg can't be read"):
        Overlay(photos=photos)


def test_a_run_resumes_with_moved_photos_and_not_with_others(photos, tmp_path):
    def data(folder):
        episodes = [toy.episode(number) for number in range(2)]
        return toy.data(tmp_path, episodes, imagination=None, jitter=Overlay(photos=folder))

    state = data(photos).state_dict()
    data(moved := photos.rename(tmp_path / "moved")).load_state_dict(state)
    said = describe(data(moved).recorded(TrainingRecord()))["Jitter"]
    assert said == "crops of up to 5%, an overlay of 2 photos on 50% of samples at opacity 0.5"
    (moved / "red.png").unlink()
    with pytest.raises(SemaugError, match="overlaid photos have changed"):
        data(moved).load_state_dict(state)


def test_each_baseline_is_chosen_by_one_setting(photos):
    def chosen(*overrides):
        with initialize_config_dir(str(CONF), version_base="1.3"):
            jitter = compose("train", list(overrides)).data.jitter
        return build("data.jitter", OmegaConf.to_container(jitter))

    assert chosen("+data/jitter=lerobot") == ImageTransforms()
    assert chosen("+data/jitter=overlay", f"data.jitter.photos={photos}") == Overlay(photos=photos)
