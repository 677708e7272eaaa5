"""SAM 2.1, which outlines things as SAM does, and follows them from frame to frame by memory."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from transformers import (
    Sam2Config,
    Sam2Model,
    Sam2VideoConfig,
    Sam2VideoInferenceSession,
    Sam2VideoModel,
)

from semaug.graphs import Replayed
from semaug.masks.between import fill_between
from semaug.masks.keyframes import KeyFrame
from semaug.masks.precision import fast_dtype, hurried
from semaug.masks.sam import View, square
from semaug.masks.track import Track
from semaug.masks.tracker import Thing
from semaug.progress import progress
from semaug.store.pretrained import Pretrained
from semaug.threads import threaded
from semaug.video import ArrayVideo, Mask, Pixels, Video, read_each

# SAM 2 recalls six frames. Three are enough here, and attending to them is most of its work.
RECALLED = 3
# The tracker's networks. Each is hundreds of small kernels, and runs for every frame.
PARTS = ("vision_encoder", "memory_attention", "mask_decoder", "memory_encoder")


class Sam2:
    """SAM 2.1 on a square of `size` pixels."""

    def __init__(self, source: Pretrained, device: torch.device, size: int) -> None:
        self.size = size
        stills = _resized(source.load(Sam2Config), size)
        video = _resized(source.load(Sam2VideoConfig), size)
        video.image_size, video.memory_attention_rope_feat_sizes = size, [size // 16] * 2
        self.model = source.load(Sam2Model, config=stills).to(device).eval()
        self.tracker = source.load(Sam2VideoModel, config=video, dtype=fast_dtype(device))
        self.tracker.to(device).eval().num_maskmem = 1 + RECALLED
        for part in map(self.tracker.get_submodule, PARTS):
            part.forward = Replayed(part.forward)

    @torch.inference_mode()
    def look(self, frame: Pixels) -> View:
        with hurried(self.model.device):
            levels = self.model.get_image_embeddings(square(frame, self.size).to(self.model.device))
        return View(self.model, self.size, [level.float() for level in levels], *frame.shape[:2])

    def spot(self, keys: Sequence[KeyFrame], thing: Thing) -> dict[int, Mask]:
        steps, video = [key.step for key in keys], ArrayVideo(np.stack([k.pixels for k in keys]))
        anchors = {steps.index(step): mask for step, mask in thing.anchors.items()}
        (track,) = self.follow(video, keys, [replace(thing, anchors=anchors)], 1)
        return {step: mask for step, mask in zip(steps, track, strict=True) if mask.any()}

    def follow(
        self, video: Video, keys: Sequence[KeyFrame], things: Sequence[Thing], stride: int
    ) -> list[Track]:
        anchored = {step for thing in things for step in thing.anchors}
        steps = sorted({*range(0, video.shape[0], stride), video.shape[0] - 1, *anchored})
        places = {step: place for place, step in enumerate(steps)}
        tracks, memories = [Track(*video.shape[:3]) for _ in things], []
        for thing in things:
            memories.append(memory := self._memory())
            # With one cache for all, a frame is encoded once however many things are in it.
            memory.cache = memories[0].cache
            for step, frame in read_each(video, list(thing.anchors)):
                anchor = torch.tensor(thing.anchors[step])[None, None]
                memory.add_mask_inputs(0, places[step], anchor)
                memory.obj_with_new_inputs = [0]
                self.tracker(memory, places[step], square(frame, self.size))

        start = places[next(iter(things[0].anchors))]
        order = [*steps[start:], *steps[:start][::-1]]

        def tracked() -> Iterator[int]:
            frames = (frame for _, frame in read_each(video, order))
            ready = threaded(lambda frame: (frame, square(frame, self.size)), frames, most=2)
            shown = progress(order, "Tracking", "frame")
            for step, (frame, pixels) in zip(shown, ready, strict=True):
                place = places[step]
                for thing, memory, track in zip(things, memories, tracks, strict=True):
                    logits = self.tracker(memory, place, pixels, reverse=place < start).pred_masks
                    fine = F.interpolate(logits.float(), frame.shape[:2], mode="bilinear")
                    mask = (fine[0, 0] > 0).cpu().numpy()
                    track[step] = own = thing.look.own(frame, mask) if thing.look else mask
                    self._forget(memory, place, slipped=own is not mask)
                yield step

        fill_between(video, tracks, tracked())
        return tracks

    def _memory(self) -> Sam2VideoInferenceSession:
        device = self.tracker.device
        memory = Sam2VideoInferenceSession(
            inference_device=device, inference_state_device=device, dtype=self.tracker.dtype
        )
        memory.obj_id_to_idx(0)
        return memory

    def _forget(self, memory: Sam2VideoInferenceSession, place: int, slipped: bool) -> None:
        """Left alone it keeps every frame, and goes on following whatever it has slipped onto."""
        recalled = memory.output_dict_per_obj[0]["non_cond_frame_outputs"]
        if slipped:
            recalled.pop(place, None)
        reach = self.tracker.config.max_object_pointers_in_encoder
        for kept in (recalled, memory.processed_frames):
            for old in [old for old in kept if abs(old - place) > reach]:
                del kept[old]


def _resized(config: Any, size: int) -> Any:
    config.prompt_encoder_config.image_size = size
    config.vision_config.backbone_feature_sizes = [[size // cell] * 2 for cell in (4, 8, 16)]
    return config
