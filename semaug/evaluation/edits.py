"""What a run imagined: a count, the rejections, and a picture of before and after."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw, ImageFont, ImageOps

from semaug.data.module import EpisodeDataModule
from semaug.data.variants import Outcome
from semaug.data.verdicts import Verdict, read_verdict
from semaug.episode import Episode
from semaug.errors import counted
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
    verdicts = (read_verdict(data.cache, outcome.variant.key) for outcome in kept)
    report.tables += _losses(
        [(one.variant.edit.instruction, one.rejected) for one in outcomes],
        [verdict.unedited for verdict in verdicts if verdict],
    )


def judged(verdicts: Sequence[Verdict]) -> Report:
    """What made some cached variants, and what the gate said of them."""
    kept = [verdict for verdict in verdicts if verdict.rejected is None]
    makers: dict[str, set[str]] = {}
    for verdict in verdicts:
        for what, how in made_with(verdict.made_with).items():
            makers.setdefault(what, set()).add(how)
    used = {what: "; ".join(sorted(hows)) for what, hows in makers.items()}
    used["Gate"] = f"kept {len(kept)} of {counted(len(verdicts), 'variant')}"
    results = [(verdict.edit["instruction"], verdict.rejected) for verdict in verdicts]
    return Report(used, tables=_losses(results, [verdict.unedited for verdict in kept]))


def made_with(description: Mapping[str, Any], simulated: bool = False) -> dict[str, str]:
    """An Imagination's description, in words."""
    used = {"Recipe": description["recipe"]["name"]}
    if editor := description["editor"]:
        used["Editor"] = editor["name"] + ", on every frame separately" * ("per_frame" in editor)
        masks = description["masks"]["name"]
        own = "the simulator's" if simulated else "the dataset's own"
        used["Masks"] = {"text": "from text", "dataset": own}.get(masks, masks)
    return used


def _losses(
    results: Sequence[tuple[str, str | None]], unedited: Sequence[Mapping[str, str]]
) -> list[Table]:
    """From each variant's task and why it was rejected, and each kept one's unedited cameras."""
    problems = Counter(("rejected", why) for _, why in results if why is not None)
    problems.update((f"{name} unedited", why) for one in unedited for name, why in one.items())
    rows = [[what, why, str(count)] for (what, why), count in problems.most_common()]
    tables = [Table("Edits left out", ["What", "Why", "Variants"], rows)] if rows else []
    tried = Counter(task for task, _ in results)
    kept = Counter(task for task, why in results if why is None)
    if kept != tried:
        # Worst first, since a task that loses more edits than the others skews the mix.
        tasks = sorted(tried, key=lambda task: kept[task] / tried[task])
        rows = [[t, f"{kept[t]}/{tried[t]}", f"{kept[t] / tried[t]:.0%}"] for t in tasks]
        tables.append(Table("Edits kept, by task", ["Task", "Kept", "Share"], rows))
    return tables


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
