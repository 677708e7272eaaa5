"""Makes one variant: segment, edit, composite, check and store."""

from collections.abc import Callable
from dataclasses import asdict, replace
from time import perf_counter

from semaug.errors import Rejected
from semaug.imagine.base import Painted, edited_of, reasons_of
from semaug.imagine.stages import composited, left_out_of
from semaug.masks.cached import CachedMasks
from semaug.store.codec import Codec
from semaug.store.files import clear_partials
from semaug.store.frame_cache import decoded
from semaug.store.recordings import names_of, recording_of
from semaug.store.shards import write_shard
from semaug.variants.regions import write_regions
from semaug.variants.store import Outcome, Variant, VariantStore, store_real
from semaug.variants.verdicts import Verdict
from semaug.video import Frames

# Rejected edits are kept only to be looked at, so they are stored small.
FOR_REVIEW = Codec(max_side=416, quality=92)


def make_variant(
    variant: Variant, store: VariantStore, on_painted: Callable[[], None] = lambda: None
) -> Outcome:
    """Leaves the variant's shard, regions and verdict in the cache. Hold its lock meanwhile.

    Args:
        on_painted: Called once the masks and the editor are free for another variant.
    """
    imagination, cache, edit, key = store.imagination, store.cache, variant.edit, variant.key
    start = perf_counter()
    source, masks = decoded(variant.source), CachedMasks(imagination.masks, cache)
    painted: Painted = {}
    rejected = None
    try:
        # Segment, then edit. The recipe takes both steps, since it knows which regions it needs.
        # The built-in ones segment with `cameras.search`, and edit with `adapter.edit_clips`.
        painted = imagination.paint(source, edit, masks)
        on_painted()

        # Composite: only the pixels within the masks are taken from the editor (rule 2).
        painted = composited(painted)

        # Check: the gate raises Rejected unless the result is fit to train on (rule 6).
        imagined = imagination.accept(source, edit, painted)

        # Store: through the same codec as the real episode (rule 3).
        write_shard(store.path(variant), imagined, store.codec)
    except Rejected as reason:
        rejected = str(reason)
        if edited := edited_of(painted):
            write_shard(cache.rejected(key), replace(source, frames=Frames(edited)), FOR_REVIEW)

    # Kept or rejected, the variant leaves a record that the reports and the next run read.
    clear_partials(cache.regions(key), cache.verdict(key))
    write_regions(cache.regions(key), painted)
    seconds = perf_counter() - start
    original = store_real(source, cache, store.codec)

    # The verdict comes last, since its presence says that the variant is finished.
    Verdict(
        key=key,
        rejected=rejected,
        source=source.name,
        instruction=source.instruction,
        steps=len(source),
        recording=names_of(recording_of(variant.source))[0],
        original=original.stem,
        edit=asdict(edit),
        made_with=imagination.description,
        unedited=reasons_of(painted),
        mask_seconds=None if masks.reused else masks.seconds,
        edit_seconds=seconds - masks.seconds,
        left_out=left_out_of(painted),
    ).save(cache)
    return Outcome(variant, rejected, fresh=True)
