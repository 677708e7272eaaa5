"""The detector and the tracker, each chosen by the kind of model that the user names."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from transformers import AutoConfig

from semaug.errors import SemaugError, listing
from semaug.masks.clipseg import ClipSeg
from semaug.masks.detector import Detector
from semaug.masks.flow import Flow
from semaug.masks.owl import Owl
from semaug.masks.sam2 import Sam2
from semaug.masks.tracker import Tracker
from semaug.store.pretrained import Pretrained, best_device

OWL_VIT, SAM_2 = "google/owlvit-base-patch32", "facebook/sam2.1-hiera-tiny"
DETECTORS = {"owlvit": Owl, "clipseg": ClipSeg}
TRACKERS = {"sam2_video": Sam2, "sam": Flow}


class Models:
    """Loaded at first use."""

    def __init__(self, detector: str, sam: str, size: int, device: str | None) -> None:
        if size < 32 or size % 32:
            raise SemaugError(f"masks.size must be a multiple of 32, which {size} isn't.")
        advice = "Set masks.{} to another id or a folder, or use masks={}."
        self.sources = {
            "detector": Pretrained(detector, advice.format("detector", "text or masks=clipseg")),
            "sam": Pretrained(sam, advice.format("sam", "text or masks=flow")),
        }
        self.size, self.device = size, device

    def describe(self) -> dict[str, Any]:
        weights = {role: source.fingerprint() for role, source in self.sources.items()}
        return {"weights": weights, "size": self.size}

    def load(self) -> None:
        _ = self.detect, self.tracker

    @cached_property
    def detect(self) -> Detector:
        return self._build("detector", DETECTORS)

    @cached_property
    def tracker(self) -> Tracker:
        return self._build("sam", TRACKERS, self.size)

    def _build(self, role: str, kinds: Mapping[str, Any], *settings: int) -> Any:
        source = self.sources[role]
        if (kind := source.load(AutoConfig, trust_remote_code=False).model_type) not in kinds:
            raise SemaugError(
                f"{source.source!r} is a {kind} model, and not one of {listing(kinds)}. "
                f"{source.advice}"
            )
        return kinds[kind](source, best_device(self.device), *settings)
