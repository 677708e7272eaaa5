"""Draws one look of one episode of a live dataset. No model is involved."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from semaug.compositing.light import Light
from semaug.compositing.matte import outlined
from semaug.compositing.moved_camera import MovedCamera
from semaug.episode import Edit, Episode
from semaug.errors import SemaugError
from semaug.imagine.rewording import reworded
from semaug.live import files
from semaug.live.edges import edge_of, lay, outline_of
from semaug.live.layers import Ground, read_patch
from semaug.live.memo import NO_MEMO, Memo
from semaug.live.things import Things
from semaug.video import Frames, Mask, Pixels, Video

# A part of one of the JSON files that docs/live.md describes.
Record = Mapping[str, Any]
# The types of layer that store no pixels, since a look's seed chooses them anew.
ANEW: dict[str, type[Light | MovedCamera]] = {"light": Light, "viewpoint": MovedCamera}


@dataclass(frozen=True, eq=False)
class Look:
    """One way to show one episode, which holds for all of its cameras and steps.

    Attributes:
        number, episode: The episode's number, and its record.
        variant: The stored variant, which names the masks, the patches and the tasks.
        entries: The bank entry that fills each of the variant's slots.
        seed: Chooses its light and its viewpoint. 0 gives those that the gate judged.
        absent: The numbers of the variant's stages that it leaves out.
    """

    folder: Path
    number: int
    episode: Record = field(repr=False)
    variant: Record = field(repr=False)
    entries: Sequence[Record] = field(repr=False)
    made_with: Record = field(repr=False)
    seed: int = 0
    absent: frozenset[int] = frozenset()

    @property
    def key(self) -> str:
        """Names its variant. Looks with the same key have the same masks, patches and tasks."""
        return str(self.variant["key"])

    @property
    def prompt(self) -> str:
        """All that is painted, in words."""
        prompts = [stage["prompt"] for stage in self._stages] or self.variant["prompts"]
        prompts = [*(entry["prompt"] for entry in self._shown_entries), *filter(None, prompts)]
        return ", ".join(prompts) or self.task(0)

    @property
    def edit(self) -> Edit:
        """Its variant's edit, for `reworded`. `prompt` says what the bank adds to this look."""
        return _edit(self.variant["edit"])

    @property
    def provenance(self) -> dict[str, Any]:
        """Its source, edit, models and seeds (rule 8)."""
        names = ("key", "prompt", "seed")
        told = {**self.variant["provenance"], "edit": self.variant["edit"], **self.made_with}
        told["bank"] = [{name: one[name] for name in names} for one in self._shown_entries]
        if stages := self._stages:
            told["look"] = {"seed": self.seed, "stages": [stage["name"] for stage in stages]}
        layers = (layer for camera in self.variant["cameras"] for layer in self._layers(camera))
        if not any(layer["type"] in ANEW or layer.get("kind") == "frame" for layer in layers):
            told.pop("whole_frame", None)
        return told

    @property
    def prompts(self) -> set[str]:
        """What its patches show, in lower case."""
        return {
            prompt for part in self.variant["prompts"] for prompt in part.casefold().split(", ")
        }

    @property
    def tasks(self) -> Sequence[tuple[int, str]]:
        """Each step at which a task starts, from step 0 on, with that task."""
        return [(start, task) for start, task in self.variant["tasks"]]

    def task(self, step: int) -> str:
        """The instruction of this step."""
        return next(task for start, task in reversed(self.tasks) if start <= step)

    def apply(self, camera: str, step: int, frame: Pixels, memo: Memo = NO_MEMO) -> Pixels:
        """The recorded frame (H, W, 3) of this step, under this look. `frame` isn't changed.

        Args:
            memo: Keeps what all looks of this dataset's frame have in common.
        """
        shape = self._shape(camera, step)
        if frame.dtype != np.uint8 or frame.shape != (*shape[1:], 3):
            raise SemaugError(
                f"A look takes camera {camera!r} as it was recorded, RGB uint8 "
                f"{(*shape[1:], 3)}, and not {frame.dtype} {frame.shape}. Resize it afterwards."
            )
        recorded, drawn = np.ascontiguousarray(frame), frame.copy()
        for place, layer in enumerate(self._layers(camera)):
            if layer["type"] in ANEW:
                drawn = self._anew(layer).draw(step, drawn)
            elif layer["type"] == "patches":
                self._draw_patch(layer, step, drawn)
            elif layer["type"] == "things":
                self._things(layer, shape).draw(step, drawn, memo)
            else:
                ground = Ground.read(self.folder, layer["ground"], shape)
                key = self.number, camera, step, layer["kind"], layer["ground"]["masks"]
                shown = memo.get(key, ground.light, step, recorded, layer["kind"] == "surface")
                if shown is None:
                    continue
                edge = None
                if layer["soft"]:
                    outline = memo.get((key, "outline"), outline_of, shown[0])
                    # Only the first layer meets the same pixels in every look.
                    edge = (NO_MEMO if place else memo).get((key, "edge"), edge_of, drawn, outline)
                picture = self._path(self.entries[layer["slots"][0]]["pictures"][camera])
                new = ground.surface(step, *shown, files.picture_reader(frame.size)(picture))
                lay(drawn, new, shown[0], edge)
        return drawn

    def _draw_patch(self, layer: Record, step: int, frame: Pixels) -> None:
        if not (patch := read_patch(self._path(layer["file"]), step)):
            return
        window, pixels, mask = patch
        if layer["soft"] and layer.get("kind") == "object":
            part = outlined(frame[window], pixels, mask)
        else:
            part = frame[window].copy()
            lay(part, pixels, mask, edge_of(part, outline_of(mask)) if layer["soft"] else None)
        frame[window] = part

    def painted(self, camera: str, step: int) -> Mask:
        """The pixels (H, W) that `apply` may change, but for a soft edge."""
        return self._covered(camera, step, self._layers(camera))

    def reshaped(self, camera: str, step: int) -> Mask | None:
        """Where (H, W) the scene has another shape, so that recorded depth is false, or None."""
        layers = [one for one in self._layers(camera) if one["reshapes"]]
        return self._covered(camera, step, layers) if layers else None

    def shown(self, episode: Episode) -> Episode:
        """The episode's frames and tasks under this look. Frames are drawn as they are read."""
        videos = {name: _Drawn(self, name, episode.video(name)) for name in episode.frames}
        (_, first), *later = self.tasks
        return replace(
            episode,
            frames=Frames(videos),
            instruction=first,
            later_tasks=tuple(later),
            masks=None,
            marks=None,
            origin=None,
            name=f"{episode.name} as {self.prompt!r}",
            provenance=self.provenance,
        )

    def on(self, episode: Episode) -> Episode:
        """As `shown`, but slower, and with the other columns too, whose texts are reworded."""
        return replace(self.shown(episode), origin=reworded(episode, self.edit).origin)

    @property
    def _stages(self) -> list[Record]:
        return [one for n, one in enumerate(self.variant.get("stages", ())) if n not in self.absent]

    @property
    def _shown_entries(self) -> Sequence[Record]:
        if not self.absent:
            return self.entries
        filled = zip(self.variant["slots"], self.entries, strict=True)
        return [entry for slot, entry in filled if slot["stage"] not in self.absent]

    def _layers(self, camera: str) -> list[Record]:
        layers = self.variant["cameras"].get(camera, ())
        return [layer for layer in layers if layer.get("stage") not in self.absent]

    def _anew(self, layer: Record) -> Light | MovedCamera:
        settings = layer["settings"]
        return ANEW[layer["type"]](**{**settings, "seed": settings["seed"] ^ self.seed})

    def _covered(self, camera: str, step: int, layers: Sequence[Record]) -> Mask:
        shape = self._shape(camera, step)
        covered = np.zeros(shape[1:], bool)
        for layer in layers:
            if layer["type"] in ANEW:
                covered[:] = True
            elif layer["type"] == "things":
                covered |= self._things(layer, shape).covered(step)
            elif layer["type"] == "surface":
                covered |= Ground.read(self.folder, layer["ground"], shape).masks[step]
            elif patch := read_patch(self._path(layer["file"]), step):
                covered[patch[0]] |= patch[2]
        return covered

    def _things(self, layer: Record, shape: Sequence[int]) -> Things:
        return Things(self.folder, layer, [self.entries[n] for n in layer["slots"]], shape)

    def _shape(self, camera: str, step: int) -> tuple[int, ...]:
        """The camera's (T, H, W)."""
        name, steps, sizes = (self.episode[key] for key in ("name", "steps", "sizes"))
        if camera not in sizes or not 0 <= step < steps:
            raise SemaugError(
                f"{name} has no step {step} of camera {camera!r}. It has {steps} steps of "
                f"{list(sizes)}."
            )
        return (steps, *sizes[camera])

    def _path(self, name: str) -> Path:
        return files.inside(self.folder, name)


@dataclass(frozen=True)
class _Drawn:
    """One camera's video under a look."""

    look: Look
    camera: str
    source: Video

    @property
    def shape(self) -> tuple[int, ...]:
        return self.source.shape

    def read(self, steps: Sequence[int]) -> Pixels:
        frames = zip(steps, self.source.read(steps), strict=True)
        return np.stack([self.look.apply(self.camera, step, frame) for step, frame in frames])

    def fingerprint(self) -> str:
        look = self.look
        drawn = [f"{look.seed} {sorted(look.absent)}"] * ("stages" in look.variant)
        return " ".join([look.key, self.camera, *(one["key"] for one in look.entries), *drawn])


def _edit(record: Record) -> Edit:
    parts = tuple(map(_edit, record["parts"]))
    return Edit(**{**record, "protect": tuple(record["protect"]), "parts": parts})
