"""Asks a detector what a recording shows, and an image-text model what a swap has painted.

The masks rest on DINOv2's features and on SAM's tracks. This evidence comes from other models.
"""

from collections.abc import Callable, Sequence
from statistics import mode

import numpy as np

from semaug.episode import Episode
from semaug.geometry.morphology import bounds
from semaug.imagine.gate.detections import Sightings
from semaug.imagine.gate.rule import PROTECT
from semaug.imagine.gate.signals import Role
from semaug.language.rewrite import label
from semaug.masks.backends.models import MaskModels
from semaug.masks.cached import Arrays, question_key, remembered
from semaug.masks.camera import Camera
from semaug.masks.objects.naming import COLOURS, ROBOT_PARTS, Sighting
from semaug.masks.objects.pointing import label_named
from semaug.masks.scene.network import Label
from semaug.store.cache import Cache
from semaug.store.keys import key_of
from semaug.video import Mask, read_apart, spread

FRAMES = 4
# The detector has no word for "anything", but between them these find things that they don't name.
ANYTHING = ("object", "toy", "container", "tool", "food", "cloth", "hand")
TABLES = ("table", "desk", "countertop")
# The detector's least score for a box, and how many boxes of each group are kept.
DETECTED, BOXES = 0.03, 8
# In the namer's logits: the lead by which one name clearly beats another.
CLEARLY = 3


class Witness:
    """The models that the gate asks about estimated masks.

    Args:
        cache: Keeps the detector's boxes, which cost far more than the rest of a verdict.
    """

    def __init__(self, models: MaskModels, cache: Cache | None = None) -> None:
        self.models, self.cache = models, cache

    def sightings(self, episode: Episode, camera: str, role: Role, name: str | None) -> Sightings:
        """The detector's boxes, for a region of this role and name."""

        def detected() -> Arrays:
            found = self._detected(episode, camera, role, name)
            return {
                f"{step} {group}": np.column_stack(boxes)
                for step, groups in found.items()
                for group, boxes in groups.items()
            }

        asked = ROBOT_PARTS, ANYTHING, TABLES, FRAMES, BOXES, role, name
        key = key_of("sightings", asked, question_key(episode, camera), self.models.describe())
        arrays = remembered(self.cache, key, detected) if self.cache else detected()
        sightings: Sightings = {}
        for place, rows in arrays.items():
            step, group = place.split()
            sightings.setdefault(int(step), {})[group] = rows[:, :4], rows[:, 4]
        return sightings

    def _detected(self, episode: Episode, camera: str, role: Role, name: str | None) -> Sightings:
        asked: tuple[str, ...] = (label(name),) if name else ()
        everything = (*ROBOT_PARTS, *ANYTHING, *TABLES, *asked)
        view = Camera(episode, camera, self.models, everything, FRAMES, None)
        # The user's own word for a marked thing may mean nothing to a model.
        asked = tuple(one for one in asked if not view.marks.of(one))
        others = view.subjects if role == "room" else _others(view, name)
        groups = {"robot": ROBOT_PARTS, "thing": (*ANYTHING, *others), "named": others}
        if role == "object":
            groups |= {"thing": (*ANYTHING, *view.subjects), "named": asked}
        else:
            is_table = not name or label_named(label(name)) == Label.SURFACE
            groups["table"] = TABLES if is_table else asked
        size = np.tile(view.video.shape[2:0:-1], 2).astype(np.float32)
        return {
            key.step: {
                group: (found[0] / size, found[1])
                for group, names in groups.items()
                if len((found := key.detections.best(names, BOXES))[0])
            }
            for key in view.keys
        }

    def step_with(self, episode: Episode, camera: str, names: Sequence[str]) -> int | None:
        """A step that shows any of these objects, among other frames than the masks searched."""
        view = Camera(episode, camera, self.models, tuple(map(label, names)), FRAMES, None)
        steps = spread(len(episode), 2 * FRAMES + 1)[1::2] or [0]
        showing = (
            key.step
            for key in map(view.key, steps, read_apart(view.video, steps))
            for name in view.asked
            for box, score in zip(*key.detections.best([name], 1, DETECTED), strict=True)
            if view.opinion(Sighting(key, box, score), name).certain
        )
        return next(showing, None)

    def misnamed(
        self, episode: Episode, camera: str, painted: Callable[[int], Mask], name: str
    ) -> tuple[int, str] | None:
        """A step and a reason, if a swap's pixels look like the robot, another colour or thing."""
        view, old = Camera(episode, camera, self.models, (), FRAMES, None), label(name)
        if view.marks.of(old):
            return None
        areas = np.array([np.count_nonzero(painted(step)) for step in range(len(episode))])
        shown = np.flatnonzero(areas > np.median(areas[areas > 0]) / 3)
        steps = shown[spread(len(shown), FRAMES + 1)].tolist()
        stated = [word for word in old.split() if word in COLOURS]
        recoloured = (old.replace(word, one) for word in stated for one in COLOURS)
        names = (old, *ROBOT_PARTS, *_others(view, name), *recoloured)
        namer, wrong = self.models.namer, {}
        for step, frame in zip(steps, read_apart(view.video, steps), strict=True):
            alone = np.where((mask := painted(step))[..., None], frame, np.uint8(128))
            scores = namer.scores(namer.encode_crop(alone, bounds(mask)), names)
            if (better := scores > scores[0] + CLEARLY).any():
                wrong[step] = names[better.argmax()]
        if len(wrong) > len(steps) / 2:
            other = mode(wrong.values())
            step = next(step for step, one in wrong.items() if one == other)
            return step, f"what is painted looks like a {other}, and not a {old}. {PROTECT}"
        return None


def _others(view: Camera, name: str | None) -> tuple[str, ...]:
    """The task's things but the named one. "can" and "red can" are one thing."""
    own, words = {*label(name or "table").split()}, {one: {*one.split()} for one in view.subjects}
    return tuple(one for one, its in words.items() if not (own <= its or its <= own))
