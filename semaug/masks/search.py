"""One camera's answer to one query: anchors from the key frames, then tracks from those."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from semaug.language.rewrite import label
from semaug.marks import Mark, Marks
from semaug.masks.appearance import Appearance
from semaug.masks.base import Found, Query
from semaug.masks.keyframes import KeyFrame
from semaug.masks.motion import is_fixed
from semaug.masks.objects import like_example, named, pointed_at
from semaug.masks.places import Backdrop, Top, find_tops, spanned, typical, voted
from semaug.masks.robot import is_robot, robot_sightings
from semaug.masks.shapes import grow, hull, overlap, without_specks
from semaug.masks.track import Track
from semaug.masks.tracker import Thing, Tracker
from semaug.threads import threaded
from semaug.video import Mask, Pixels, Video, stream

# Taking the wrong thing for the twin, or for one to protect, is worse than missing it.
CLEARLY = 0.1
LEAST_ROOM = 0.03


@dataclass(frozen=True)
class Search:
    video: Video
    keys: Sequence[KeyFrame]
    query: Query
    marks: Marks
    tracker: Tracker
    threshold: float
    stride: int

    def run(self) -> Found | None:
        kind = self.query.kind
        if kind in ("object", "fixture"):
            return self._object()
        name, protect = self.query.target, self.query.protect
        marked = self._marked(name) if self._mark(name) else None
        if not (tops := find_tops(self.keys, name, protect, self.threshold, self.fixed, marked)):
            return None
        return self._surface(tops) if kind == "surface" else self._room(tops)

    @cached_property
    def fixed(self) -> bool:
        return is_fixed(self.video)

    def _object(self) -> Found | None:
        query = self.query
        if (thing := self._thing(query.target, query.protect, self.threshold)) is None:
            return None
        seen = self.tracker.spot(self.keys, thing)
        twin = self._other(query.twin, seen) if query.twin else None
        target, twins, *guarded = self._follow(thing, twin, *self._guarded(seen))
        protected = self._union(guarded)
        fixture = query.kind == "fixture"
        backdrop = Backdrop(self.keys, protected) if fixture and self.fixed else None

        def settle(step: int, frame: Pixels) -> None:
            mask, others = target[step], protected[step]
            # The robot's track tends to take in what it holds, so only its colours can win a pixel.
            if thing.look is not None and (mask & others).any():
                target[step] = mask = mask & ~thing.look.foreign(frame, mask & others)
            if fixture:
                others |= without_specks(hull(mask) & ~grow(mask, 2), mask.sum() / 100)
            if backdrop is not None:
                others = backdrop.covered(frame, others)
            twins[step] = twin_mask = twins[step] & ~mask
            protected[step] = others & ~mask & ~twin_mask

        list(threaded(settle, range(len(target)), stream(self.video)))
        return Found(target, protected, twins)

    def _surface(self, tops: Sequence[Top]) -> Found:
        target, protected, twin = (self._track() for _ in range(3))
        if self.fixed:
            surface = voted(tops)
            target.filled([surface.extent] * len(target))
            covered = threaded(surface.covered, stream(self.video))
            return Found(target, protected.filled(covered), twin)
        (bare,) = self._follow(typical(tops))
        target.filled(map(spanned, bare))
        return Found(target, protected.filled(map(np.logical_xor, target, bare)), twin)

    def _room(self, tops: Sequence[Top]) -> Found | None:
        if self.fixed:
            extent = voted(tops).extent
            rooms = [replace(top, bare=extent).room(self.query.protect) for top in tops]
            room = np.mean(rooms, axis=0) > 0.5
            robot = self._union(self._follow(*self._guarded({})))
            backdrop = Backdrop(self.keys, robot)
            covered = threaded(backdrop.covered, stream(self.video), robot)
            target = self._track().filled([room] * len(robot))
            found = Found(target, self._track().filled(covered), self._track())
            return found if room.mean() > LEAST_ROOM else None
        seen = self.tracker.spot(self.keys, surface := typical(tops))
        # A detector is surest of a table where it sees all of it, and so the most around it.
        top = max((top for top in tops if top.key.step in seen), key=lambda top: top.score)
        room = replace(top, bare=seen[top.key.step]).room(self.query.protect)
        guarded = self._guarded({})
        for thing in filter(None, guarded):
            room &= ~self.tracker.spot(self.keys, thing).get(top.key.step, np.zeros_like(room))
        if room.mean() < LEAST_ROOM:
            return None
        target, table, *others = self._follow(Thing({top.key.step: room}), surface, *guarded)
        tables = self._track().filled(map(spanned, table))
        return Found(target, self._union([tables, *others]), self._track())

    def _thing(self, name: str, rivals: Sequence[str], floor: float) -> Thing | None:
        if self._mark(name):
            return self._marked(name)
        return named(self.keys, name, [one for one in rivals if one != name], floor, self.fixed)

    def _mark(self, name: str) -> Mark | None:
        return self.marks.things.get(label(name))

    def _marked(self, name: str) -> Thing | None:
        mark = self._mark(name)
        assert mark is not None
        mask = pointed_at(view := self.tracker.look(mark.frame), mark.place)
        if not mask.any():
            return None
        look = Appearance(mark.frame, mask)
        if mark.step is not None:
            return Thing({mark.step: mask}, look)
        return like_example(self.keys, look, view.features(mask))

    def _other(self, name: str, target: dict[int, Mask]) -> Thing | None:
        """Something that is clearly there, and isn't the target under another name."""
        rivals = [self.query.target, *self.query.protect]
        if (thing := self._thing(name, rivals, CLEARLY)) is None:
            return None
        same = (overlap(mask, target[t]) > 0.3 for t, mask in thing.anchors.items() if t in target)
        return None if any(same) else thing

    def _guarded(self, target: dict[int, Mask]) -> list[Thing | None]:
        names = self.query.protect
        things = [self._other(name, target) for name in names if not is_robot(name)]
        if any(map(is_robot, names)) and self.marks.gripper is None:
            anchors = robot_sightings(self.keys, self.fixed, target)
            things.append(Thing(anchors) if anchors else None)
        return things

    def _follow(self, *things: Thing | None) -> list[Track]:
        """A track for each, which is empty for None."""
        there = [thing for thing in things if thing is not None]
        tracks = self.tracker.follow(self.video, self.keys, there, self.stride) if there else []
        return [self._track() if thing is None else tracks.pop(0) for thing in things]

    def _union(self, tracks: Sequence[Track]) -> Track:
        return self._track().filled(np.any(masks, axis=0) for masks in zip(*tracks, strict=True))

    def _track(self) -> Track:
        return Track(*self.video.shape[:3])
