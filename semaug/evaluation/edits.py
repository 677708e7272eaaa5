"""What a run imagined: a count, the rejections, and a picture of before and after."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from semaug.data.module import EpisodeDataModule
from semaug.data.variants import Outcome
from semaug.episode import Episode
from semaug.evaluation.report import Report, Table
from semaug.progress import progress
from semaug.store.files import atomic
from semaug.store.shards import Shard

EPISODES, COLUMNS, WIDEST = 3, 6, 320
CAPTION = 26


def illustrate(data: EpisodeDataModule, path: Path) -> list[Outcome]:
    """Draws the first few variants. Returns those made for the picture alone.

    Held-out episodes fill the picture of a very small dataset, and are never trained on.
    """
    assert data.pool is not None
    store = data.pool.store
    first = data.pool.first(min(EPISODES, data.growth.start))
    spare = data.held_out[: max(0, EPISODES - len(data.train))]
    wanted = [variant for episode in spare for variant in store.variants(episode)[:1]]
    slow = not all(map(store.look_up, wanted))
    extra = [store.make(variant) for variant in progress(wanted, "Illustrating", slow=slow)]
    shown = [*first, *(outcome.variant for outcome in extra if outcome.rejected is None)]
    before_and_after([(one.source, Shard(store.path(one)).episode()) for one in shown], path)
    return extra


def before_and_after(pairs: Sequence[tuple[Episode, Episode]], path: Path) -> None:
    """Each real episode above its imagined one, at a few steps of every camera."""
    rows = [_row(episode) for pair in pairs for episode in pair]
    sheet = Image.new("RGB", (max(row.width for row in rows), sum(row.height for row in rows)))
    for number, row in enumerate(rows):
        sheet.paste(row, (0, sum(above.height for above in rows[:number])))
    with atomic(path) as partial:
        sheet.save(partial, "PNG")


def count_edits(outcomes: Sequence[Outcome], data: EpisodeDataModule, report: Report) -> None:
    assert data.pool is not None
    kept = [outcome for outcome in outcomes if outcome.rejected is None]
    fresh = sum(outcome.fresh for outcome in kept)
    counts = {"made": fresh, "cached": len(kept) - fresh, "rejected": len(outcomes) - len(kept)}
    report.metrics |= {f"edits/{name}": count for name, count in counts.items()}
    report.used["Imagined episodes"] = "{made} made, {cached} cached, {rejected} rejected".format(
        **counts
    )
    problems = Counter(("rejected", one.rejected) for one in outcomes if one.rejected)
    for outcome in kept:
        provenance = Shard(data.pool.store.path(outcome.variant)).episode().provenance or {}
        problems.update((f"{name} unedited", why) for name, why in provenance["unedited"].items())
    if problems:
        rows = [[what, why, str(count)] for (what, why), count in problems.most_common()]
        report.tables.append(Table("Edits left out", ["What", "Why", "Episodes"], rows))
    if counts["rejected"]:
        report.tables.append(_acceptance(outcomes))


def _acceptance(outcomes: Sequence[Outcome]) -> Table:
    """Worst first, since a task that loses more edits than the others skews the mix."""
    tried = Counter(one.variant.edit.instruction for one in outcomes)
    kept = Counter(one.variant.edit.instruction for one in outcomes if one.rejected is None)
    tasks = sorted(tried, key=lambda task: kept[task] / tried[task])
    rows = [[one, f"{kept[one]}/{tried[one]}", f"{kept[one] / tried[one]:.0%}"] for one in tasks]
    return Table("Edits kept, by task", ["Task", "Kept", "Share"], rows)


def _row(episode: Episode) -> Image.Image:
    count = max(2, COLUMNS // len(episode.frames))
    # The middle of each part: at the very ends, the arm is often out of view.
    steps = [len(episode) * (2 * part + 1) // (2 * count) for part in range(count)]
    frames = [frame for camera in episode.frames for frame in episode.video(camera).read(steps)]
    tiles = [Image.fromarray(frame) for frame in frames]
    height = min(192, *(WIDEST * tile.height // tile.width for tile in tiles))
    tiles = [tile.resize((height * tile.width // tile.height, height)) for tile in tiles]
    tiles = [ImageOps.expand(tile, (2, 0)) for tile in tiles]
    row = Image.new("RGB", (sum(tile.width for tile in tiles), height + CAPTION))
    for number, tile in enumerate(tiles):
        row.paste(tile, (sum(left.width for left in tiles[:number]), CAPTION))
    caption = " ".join(f"{episode.name}: {episode.instruction}".split())
    ImageDraw.Draw(row).text((6, 4), caption, font=ImageFont.load_default(15))
    return row
