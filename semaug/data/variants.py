"""Real and imagined episodes as shards in the cache. Each is made once, by whoever is first."""

import threading
from dataclasses import asdict, dataclass
from pathlib import Path

from semaug.episode import Edit, Episode
from semaug.errors import Rejected
from semaug.imagine.imagination import Imagination
from semaug.masks.cached import CachedMasks
from semaug.store.cache import Cache
from semaug.store.codec import Codec
from semaug.store.files import locked, read_json, write_json
from semaug.store.keys import episode_key, key_of
from semaug.store.shards import is_whole, write_shard


@dataclass(frozen=True)
class Variant:
    source: Episode
    edit: Edit
    key: str


@dataclass(frozen=True)
class Outcome:
    """
    Attributes:
        rejected: The reason, or None if the variant is in the cache.
        fresh: This run did the work.
    """

    variant: Variant
    rejected: str | None
    fresh: bool


def store_real(episode: Episode, cache: Cache, codec: Codec) -> Path:
    """Real episodes train from shards too, so that both halves pass through the same encoder."""
    path = cache.shard(key_of(episode_key(episode), asdict(codec)))
    if not is_whole(path):
        with locked(path):
            if not is_whole(path):
                write_shard(path, episode, codec)
    return path


class VariantStore:
    def __init__(self, imagination: Imagination, cache: Cache, codec: Codec) -> None:
        masks = CachedMasks(imagination.masks, cache)
        self.imagination = Imagination(
            imagination.recipe, masks, imagination.editor, imagination.seed
        )
        self.cache, self.codec = cache, codec
        # An editor's scheduler and attention hold state while they run.
        self._editing = threading.Lock()

    def variants(self, episode: Episode) -> list[Variant]:
        shared = key_of(episode_key(episode), self.imagination.description, asdict(self.codec))
        edits = self.imagination.edits(episode)
        return [Variant(episode, edit, key_of(shared, asdict(edit))) for edit in edits]

    def path(self, variant: Variant) -> Path:
        return self.cache.shard(variant.key)

    def look_up(self, variant: Variant) -> Outcome | None:
        if is_whole(self.path(variant)):
            return Outcome(variant, None, fresh=False)
        try:
            reason = read_json(self.cache.verdict(variant.key))["rejected"]
        except (FileNotFoundError, ValueError):
            return None
        return Outcome(variant, reason, fresh=False)

    def make(self, variant: Variant) -> Outcome:
        with self._editing, locked(self.path(variant)):
            if known := self.look_up(variant):
                return known
            try:
                imagined = self.imagination.apply(variant.source, variant.edit)
            except Rejected as reason:
                verdict = {"source": variant.source.name, "edit": asdict(variant.edit)}
                write_json(self.cache.verdict(variant.key), {**verdict, "rejected": str(reason)})
                return Outcome(variant, str(reason), fresh=True)
            write_shard(self.path(variant), imagined, self.codec)
            return Outcome(variant, None, fresh=True)
