"""What a live dataset holds: counts and rejections, a picture, and the cards of a review page."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from rich.filesize import decimal

from semaug.errors import counted
from semaug.imagine.stages import LAST
from semaug.live import Look, Looks
from semaug.live.look import Record
from semaug.masks.track import Track
from semaug.reports.contact_sheet import save_sheet
from semaug.reports.edit_summary import EPISODES, gaps, rejection_tables
from semaug.reports.report import Report, Table
from semaug.reports.variant_video import Limits, VariantVideo, film
from semaug.utils.wording import made_with
from semaug.variants.verdicts import Verdict
from semaug.variants.vetoes import VETOED
from semaug.video import spread

# How many looks of each episode the picture shows, at most.
LOOKS = 3


def count_looks(looks: Looks, report: Report) -> None:
    """Adds what the dataset was made with, what it holds, and what was rejected and why."""
    variants = [one for record in looks.records.values() for one in record["variants"]]
    usable = {look.key for number in looks.train for look in looks.of(number)}
    reasons = [None if one["key"] in usable else _reason(looks, one) for one in variants]
    counts = [count for number in looks.train if (count := looks.count(number))]
    kept, size = len(looks.usable_entries), _size(looks.folder)
    source = sum(one[0] for files in looks.manifest["files"] for one in files.values())
    report.metrics |= {
        "edits/rejected": len(variants) - len(usable),
        "live/variants": len(usable),
        "live/episodes": len(counts),
        "live/held_out": len(looks.held_out),
        "live/looks": sum(counts),
        "live/bank": kept,
        "live/bank_rejected": len(looks.bank) - kept,
        "live/bytes": size,
    }
    report.used = made_with(looks.manifest["made_with"]) | report.used
    report.used["Looks"] = (
        f"{sum(counts):,} in {len(counts)} of {counted(len(looks.train), 'training episode')}, "
        f"from {counted(len(usable), 'variant')}; {len(variants) - len(usable)} rejected"
    )
    stages = (stage for one in variants if one["key"] in usable for stage in one.get("stages", ()))
    if anew := [*dict.fromkeys(stage["name"] for stage in stages if stage["name"] in LAST)]:
        report.used["New in every look"] = ", ".join(anew)
    if looks.bank:
        report.used["Bank"] = f"{kept} kept, {len(looks.bank) - kept} rejected"
    report.used["Disk"] = f"{decimal(size)}, beside the source's {decimal(source)}"
    made = [one["provenance"] for one in variants if one["key"] in usable]
    report.tables += rejection_tables(
        [(one["edit"]["instruction"], why) for one, why in zip(variants, reasons, strict=True)],
        [gaps(one["unedited"], one.get("left_out", {})) for one in made],
    )
    keys = {entry["key"] for entry in looks.usable_entries}
    left_out = (one for key, one in looks.bank.items() if key not in keys)
    if lost := Counter((one["prompt"], one["rejected"] or VETOED) for one in left_out):
        rows = [[*problem, str(count)] for problem, count in lost.most_common()]
        report.tables.append(Table("Bank entries left out", ["Prompt", "Why", "Entries"], rows))
    report.files["Live dataset"] = looks.folder


def _reason(looks: Looks, variant: Record) -> str:
    """Why a variant gives no look."""
    if looks.vetoes.keys() & variant["vetoed_by"]:
        return VETOED
    return str(variant["rejected"] or "all the bank entries that fit it are rejected or vetoed")


def draw_looks(looks: Looks, path: Path) -> None:
    """Draws a few episodes, each above some of its looks."""
    rows = []
    for number in [number for number in looks.train if looks.of(number)][:EPISODES]:
        drawn = filter(None, (looks.pick(number, draw) for draw in range(4 * LOOKS)))
        different = list({(look.prompt, look.seed): look for look in drawn}.values())[:LOOKS]
        rows += [episode := looks.episodes[number], *(look.shown(episode) for look in different)]
    save_sheet(rows, path)


@dataclass(frozen=True)
class Card:
    """A bank entry or a variant on a review page, shown on the episode that it was judged on.

    Attributes:
        look: None if the gate rejected it, since its pixels aren't stored then.
    """

    verdict: Verdict
    number: int
    look: Look | None

    def film(self, looks: Looks, limits: Limits) -> VariantVideo:
        episode, regions = looks.episodes[self.number], {}
        if self.look is None:
            return film(episode, None, {}, limits)
        # A stage that changes the whole frame would hide the masks of the others.
        stages = enumerate(self.look.variant.get("stages", ()))
        masked = replace(self.look, absent=frozenset(n for n, one in stages if one["name"] in LAST))
        for camera in self.look.variant["cameras"]:
            painted, nothing = (Track(*episode.video(camera).shape[:3]) for _ in range(2))
            for step in spread(len(episode), limits.frames):
                painted[step] = masked.painted(camera, step)
            regions[camera] = [{"target": painted, "twin": nothing, "protected": nothing}]
        return film(episode, self.look.shown(episode), regions, limits)


def cards(looks: Looks) -> list[Card]:
    """The bank's entries, then the variants. Vetoed ones are shown too, so a veto can be lifted."""
    return [*chain.from_iterable(_entries(looks, n) for n in looks.train), *_variants(looks)]


def _entries(looks: Looks, number: int) -> Iterator[Card]:
    record = looks.records[number]
    for entry in record["bank"]:
        look = None
        if entry["rejected"] is None:
            tasks = [(0, entry["edit"]["instruction"])]
            alone = {**entry, "prompts": [], "tasks": tasks, "provenance": {}}
            look = looks.look(number, alone, [entry])
        title = f"{entry['prompt']} (bank entry {entry['key'][:6]}, which all episodes share)"
        yield Card(_verdict(looks, record, entry, title), number, look)


def _variants(looks: Looks) -> Iterator[Card]:
    for number, record in looks.records.items():
        for variant in record["variants"]:
            look, title = None, variant["edit"]["prompt"]
            if variant["rejected"] is None:
                entries = [looks.bank[slot["entry"]] for slot in variant["slots"]]
                # An entry may pass within this variant, and then be rejected on its own.
                if all("picture" in one or "pictures" in one for one in entries):
                    title = (look := looks.look(number, variant, entries)).prompt
                if not all(slot["pinned"] for slot in variant["slots"]):
                    title = f"{title} (variant {variant['key'][:6]}, with any bank entry)"
            yield Card(_verdict(looks, record, variant, title), number, look)


def _verdict(looks: Looks, record: Record, judged: Record, title: str | None) -> Verdict:
    return Verdict(
        key=judged["key"],
        rejected=judged["rejected"],
        source=record["name"],
        instruction=record["instruction"],
        steps=record["steps"],
        recording=record["recording"],
        original="",
        edit={**judged["edit"], "prompt": title},
        made_with=looks.manifest["made_with"],
        unedited=judged.get("provenance", {}).get("unedited", {}),
        mask_seconds=None,
        edit_seconds=0.0,
        left_out=judged.get("provenance", {}).get("left_out", {}),
    )


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
