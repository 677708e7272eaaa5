from types import SimpleNamespace

import numpy as np

from semaug.imagine.gate.witness import Witness
from semaug.masks.backends.detector import Detections
from semaug.store.cache import Cache
from tests.support import toy


def test_the_detector_is_asked_once_about_each_episode_and_name(tmp_path):
    def detect(frame, texts):
        asked.append(texts)
        boxes = np.float32([[0, 0, 4, 8], [8, 8, 12, 12]])
        return Detections(boxes, dict.fromkeys(texts, np.float32([0.25, 0.5])))

    def sightings(name):
        witness = Witness(SimpleNamespace(detect=detect, describe=dict), Cache(tmp_path))
        return witness.sightings(episode, camera, "object", name)

    episode, asked = toy.episode(), []
    camera = next(iter(episode.frames))
    first, count = sightings("red cube"), len(asked)
    boxes, scores = first[0]["named"]
    np.testing.assert_allclose(boxes * toy.SIZE, [[8, 8, 12, 12], [0, 0, 4, 8]], atol=1e-5)
    assert scores.tolist() == [0.5, 0.25]
    np.testing.assert_equal(sightings("red cube"), first)
    assert len(asked) == count
    sightings("bowl")
    assert "bowl" in asked[-1]
