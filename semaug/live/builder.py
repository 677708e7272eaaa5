"""Works through a dataset's episodes, and stores what their looks need once the gate has judged."""

from collections import Counter
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import asdict, replace
from functools import partial
from itertools import chain, count, islice
from pathlib import Path
from typing import Any, cast

from semaug.compositing.edited_video import EditedVideo
from semaug.editors.base import Inpainter
from semaug.episode import Edit, Episode
from semaug.errors import Rejected
from semaug.imagine.background import Background, Room
from semaug.imagine.base import Recipe
from semaug.imagine.composed import edit_of
from semaug.imagine.distractors import Distractors
from semaug.imagine.lighting import Lighting
from semaug.imagine.mixed import makers
from semaug.imagine.stages import Stage, Staged, in_full, in_stages
from semaug.imagine.viewpoint import Viewpoint
from semaug.live import files
from semaug.live.bank import Bank, BankLayer, Borrower
from semaug.live.layers import pack_patch
from semaug.live.look import ANEW, Record
from semaug.live.sharing import TRIES, Judged, RememberedMasks, Scenery
from semaug.masks.base import Segmenter
from semaug.store.frame_cache import decoded
from semaug.store.keys import key_of
from semaug.store.recordings import names_of, recording_of
from semaug.variants.store import Variant, VariantStore, verdict_names
from semaug.variants.vetoes import wider_vetoes
from semaug.video import Frames, stream

# Each episode adds at most this many entries to a shelf, so a rare set-up gets a small bank.
GROWTH = 8


class Builder:
    """Makes each episode's record, in order, since later episodes use the bank of earlier ones.

    Args:
        store: Gives variants their keys. Nothing is written to its cache.
        size: How many entries each recipe gets on a shelf, and at least one for each prompt.
    """

    def __init__(self, folder: Path, store: VariantStore, size: int) -> None:
        self.folder, self.store, self.size = folder, store, size
        self.imagination = imagination = copy(store.imagination)
        editor = imagination.editor
        # Only an inpainter paints a scene once. Other editors give patches.
        self.has_bank = hasattr(editor, "inpaint") and cast(Inpainter, editor).crops.shared_noise
        # A variant stores the stages that each look may leave out. Patches hold parts of what lies
        # under them, so of those, it is the variant that leaves some out.
        imagination.recipe = in_full(imagination.recipe, self.has_bank)
        self.bank = Bank(folder, cast(Inpainter, imagination.editor), imagination.description)

    def make(self, source: Episode, variants: Sequence[Variant]) -> dict[str, Any]:
        """Writes the episode's masks, patches and new bank entries, and returns their record."""
        # Each camera has one Video object from here on, by which the bank knows it.
        episode = replace(source, frames=Frames({n: source.video(n) for n in source.frames}))
        episode = decoded(episode) if variants else episode
        masks, recipe = RememberedMasks(self.imagination.masks), self.imagination.recipe
        shelves, entries, growth = set(self.bank.shelves), list[Record](), Counter[str]()
        made: dict[str, Record] = {}
        scenery = Scenery(partial(self.imagination.check, episode))
        tries, settled, retried = Counter[str](), set[str](), set[str]()
        full = self.store.keyed(source, self.imagination.edits(source))
        planned = zip(full, recipe.edits(source), makers(recipe, source), strict=False)
        for variant, plain, maker in planned:
            # Edits that differ only in what the bank supplies make one variant between them.
            if (kind := key_of(maker, self._unbanked(episode, plain))) in settled:
                continue
            record, kept, failed = self._variant(episode, variant, masks, scenery)
            tries[kind] += 1
            for borrower in kept:
                entries += self._stock(borrower, masks, growth)
            retry = tries[kind] < TRIES and any(one.unjudged for one in failed)
            # Patches on top of a bank entry hold it in place, so other entries need others.
            if not retry and not any(slot["pinned"] for slot in record.get("slots", ())):
                settled.add(kind)
            # A failure is forgotten if another try follows it.
            stays = kind not in retried or record["rejected"] is not None
            if kind in made and made[kind]["rejected"] is None and stays:
                made[record["key"]] = made[kind]
            made[kind] = {**record, "recipe": maker}
            (retried.add if retry else retried.discard)(kind)
        has_slots = any(one.get("slots") for one in made.values())
        return {
            "name": source.name,
            "instruction": source.instruction,
            "recording": names_of(recording_of(source))[0],
            "steps": len(source),
            "sizes": {name: source.video(name).shape[1:3] for name in source.frames},
            "variants": list(made.values()),
            "shelves": {key: one for key, one in self.bank.shelves.items() if key not in shelves},
            "bank": entries,
            "stands_for": {one.key: sorted(one.edit.prompts) for one in variants if has_slots},
        }

    def _is_banked(self, recipe: Recipe) -> bool:
        return self.has_bank and type(recipe) in (Background, Room, Distractors)

    def _unbanked(self, episode: Episode, edit: Edit) -> object:
        """An edit as its recipe gives it, without what the bank or a look's seed supplies."""
        supplied = {
            (stage.edit.region, stage.edit.prompt)
            for stage in self.imagination.stages(episode, edit)
            if _is_anew(stage)
            or (self._is_banked(stage.recipe) and isinstance(stage.recipe, Background))
        }

        def rest(part: Edit) -> object:
            if part.parts:
                return [*map(rest, part.parts)]
            return part.region if (part.region, part.prompt) in supplied else asdict(part)

        return rest(edit)

    def _variant(
        self, episode: Episode, variant: Variant, masks: Segmenter, scenery: Scenery
    ) -> tuple[Record, list[Borrower], list[Borrower]]:
        """Segments, edits, checks and stores one variant, as `make_variant` does for the cache.

        Returns:
            Its record, the borrowers whose entries are part of it, and those whose aren't.
        """
        imagination = self.imagination
        stages = [*map(self._borrowing, imagination.stages(episode, variant.edit))]
        borrowers = _borrowers(stages)
        # A patch would pin the entries under it, and then each variant needs others.
        if all(isinstance(one.recipe, Borrower) or _is_anew(one) for one in stages):
            stages = [_judged(stage, scenery) for stage in stages]
        # Otherwise the pixels are those of the cache's variant, and so are its vetoes.
        differs = borrowers or any(map(_varies, stages))
        key, edit = key_of(variant.key, "live") if differs else variant.key, asdict(variant.edit)
        names, made_with = sorted(verdict_names(variant.source)), imagination.description
        wider = [line for name in names for line in wider_vetoes(name, made_with, edit)]
        record: dict[str, Any] = {
            "key": key,
            "edit": edit,
            "vetoed_by": [key, *wider],
            "rejected": None,
        }
        try:
            painted = in_stages(episode, masks, imagination.editor, stages, scenery.check)
            imagined = imagination.accept(episode, variant.edit, painted)
        except Rejected as reason:
            return record | {"rejected": str(reason)}, [], borrowers
        assert imagined.provenance is not None
        record["tasks"] = [(0, imagined.instruction), *imagined.later_tasks]
        record["provenance"] = {
            name: value
            for name, value in imagined.provenance.items()
            if name != "edit" and name not in made_with
        }
        kept = _borrowers([stage for stage, _ in painted.kept])
        return record | self._stored(painted), kept, [one for one in borrowers if one not in kept]

    def _borrowing(self, stage: Stage) -> Stage:
        if not self._is_banked(stage.recipe):
            return stage
        recipe = cast(Background | Distractors, stage.recipe)
        borrower = Borrower(self.bank, recipe, stage.worded, stage.edit)
        return stage._replace(recipe=cast(Recipe, borrower))

    def _stored(self, painted: Staged) -> dict[str, Any]:
        """A variant's prompts, slots, stages and layers. It writes the files of its patches."""
        kept = [(stage, edited) for stage, edited in painted.kept if edited]
        staged = any(_varies(stage) for stage, _ in kept)
        slots: list[dict[str, Any]] = []
        stages: list[dict[str, Any]] = []
        cameras: dict[str, list[dict[str, Any]]] = {}
        for number, (stage, edited) in enumerate(kept):
            own = {"stage": number} if staged else {}
            for camera, video in edited.items():
                layers = cameras.setdefault(camera, [])
                for part in video.stages()[len(layers) :]:
                    layer = self._layer(part, len(slots)) | own
                    # The place that an object leaves is filled with the surface that lies under it.
                    if layer["type"] == "patches" and (layer["reshapes"] or part.kind != "object"):
                        for place in (place for one in layers for place in one.get("slots", ())):
                            slots[place]["pinned"] = True
                        for earlier in stages:
                            earlier["chance"] = 1.0
                    layers.append(layer)
            slots += [slot | own for one in _borrowers([stage]) for slot in one.slots]
            prompt = None if _borrowers([stage]) else stage.edit.prompt
            chance = stage.chance if self.has_bank or not stage.recipe.paints else None
            stages.append({"name": stage.name, "chance": chance or 1.0, "prompt": prompt})
        prompts = [stage["prompt"] for stage in stages if stage["prompt"]]
        stored = {"prompts": prompts, "cameras": cameras, "slots": slots}
        return stored | {"stages": stages} if staged else stored

    def _layer(self, stage: EditedVideo, first_slot: int) -> dict[str, Any]:
        reshapes, layer = stage.spill is not None, stage.layers[0] if stage.layers else None
        how = {"soft": stage.found.estimated and not reshapes, "reshapes": reshapes}
        if isinstance(layer, BankLayer):
            return {**layer.record, **how, "slots": [first_slot + n for n in layer.record["slots"]]}
        for name, kind in ANEW.items():
            if isinstance(layer, kind):
                return {"type": name, "settings": asdict(layer), **how}
        name = files.save(self.folder, "patches", ".bin", files.joined(_patches(stage)))
        return {"type": "patches", "file": name, "kind": stage.kind, **how}

    def _stock(self, borrower: Borrower, masks: Segmenter, growth: Counter[str]) -> list[Record]:
        """Adds entries to the borrower's shelf, judged on its episode, whose masks have passed."""
        recipe, edit, added = borrower.recipe, borrower.edit, []
        prompts = [*chain(*recipe.offered)] if isinstance(recipe, Distractors) else recipe.prompts
        for slot, first in zip(borrower.slots, borrower.entries, strict=True):
            shelf = slot["shelf"]
            turns = ((prompt, turn) for turn in count() for prompt in prompts)
            wanted = islice(turns, max(self.size, len(prompts)))
            for prompt, turn in [(first["prompt"], first["turn"]), *wanted]:
                key = self.bank.key(shelf, prompt, turn)
                is_full = growth[shelf] >= GROWTH and key != first["key"]
                if key in self.bank.entries or is_full or prompt not in slot["prompts"]:
                    continue
                alone = Edit(edit.region, prompt, edit.instruction, edit.protect, edit.seed)
                alone = edit_of([alone], ", ") if edit.parts else alone
                judge = Borrower(self.bank, recipe, borrower.episode, alone, turn)
                entry = {"key": key, "shelf": shelf, "prompt": prompt, "rejected": None}
                try:
                    stage = Stage(cast(Recipe, judge), alone, judge.episode, needed=True)
                    painted = in_stages(judge.episode, masks, self.imagination.editor, [stage])
                    self.imagination.accept(judge.episode, alone, painted)
                    entry["cameras"] = self._stored(painted)["cameras"]
                except Rejected as reason:
                    entry["rejected"] = str(reason)
                entry = {**(judge.entries[0] if judge.entries else {}), **entry}
                self.bank.entries[key] = entry | {"edit": asdict(alone)}
                added.append(self.bank.entries[key])
                growth[shelf] += 1
        return added


def _borrowers(stages: Sequence[Stage]) -> list[Borrower]:
    recipes = (
        one.recipe.borrower if isinstance(one.recipe, Judged) else one.recipe for one in stages
    )
    return [recipe for recipe in recipes if isinstance(recipe, Borrower)]


def _judged(stage: Stage, scenery: Scenery) -> Stage:
    if not isinstance(stage.recipe, Borrower):
        return stage
    return stage._replace(recipe=cast(Recipe, Judged(stage.recipe, scenery)))


def _is_anew(stage: Stage) -> bool:
    return type(stage.recipe) in (Lighting, Viewpoint)


def _varies(stage: Stage) -> bool:
    """Whether a look's seed decides anything about it, beside its bank entries."""
    return stage.chance is not None or _is_anew(stage)


def _patches(stage: EditedVideo) -> Iterator[bytes]:
    for step, frame in enumerate(stream(stage.source)):
        for layer in stage.layers:
            frame = layer.draw(step, frame)
        yield pack_patch(frame, stage.editable(step))
