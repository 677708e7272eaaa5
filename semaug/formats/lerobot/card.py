"""An export's README, which Hugging Face shows as its dataset card."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from semaug.formats.lerobot.provenance import FILE, Provenance
from semaug.words import made_with, markdown_table, plain

HEADER = """\
---
task_categories: [robotics]
tags: [LeRobot, semaug]
configs:
- config_name: default
  data_files: data/*/*.parquet
---
"""
LISTED_EDITS = 30


def card(
    info: Mapping[str, Any], provenance: Provenance, lengths: Sequence[int], lost: Sequence[str]
) -> str:
    records = provenance.episodes
    imagined = [record["imagined"] for record in records if record["imagined"]]
    steps = sum(n for n, record in zip(lengths, records, strict=True) if record["imagined"])
    cameras = [key for key, feature in info["features"].items() if feature["dtype"] == "video"]
    facts = {
        "Source": _each(record["source"] and record["source"]["dataset"] for record in records),
        "Robot": info["robot_type"],
        "Rate": f"{info['fps']} Hz",
        "Cameras": _each(cameras),
        "On reading": _each(note for record in records for note in record["notes"]),
        "Columns left out": _each(lost),
    }
    for what in ("Recipe", "Editor", "Masks"):
        facts[what] = _each(made_with(one).get(what) for one in imagined)
    counts = [
        ["Recorded", len(records) - len(imagined), sum(lengths) - steps],
        ["Imagined", len(imagined), steps],
    ]
    parts = [
        HEADER + "# Robot episodes" + ", recorded and imagined" * bool(imagined),
        "A LeRobot v3.0 dataset, written by semaug. The licence and the credit of its source apply "
        f"to it too. `{FILE}` says where each episode came from.",
        markdown_table(["", "Episodes", "Frames"], counts),
        "\n".join(f"- {what}: {plain(str(how))}" for what, how in facts.items() if how),
    ]
    if imagined:
        edits = Counter((one["edit"]["prompt"], one["edit"]["instruction"]) for one in imagined)
        rows = [[prompt or "", task, n] for (prompt, task), n in edits.most_common(LISTED_EDITS)]
        parts += [
            "## The commonest edits",
            "An imagined episode has the actions and the state of a recorded one. Its frames or "
            "its task are synthetic: no robot did what it shows.",
            markdown_table(["Painted", "Task", "Episodes"], rows),
        ]
    return "\n\n".join(parts) + "\n"


def _each(texts: Iterable[str | None]) -> str:
    return "; ".join(dict.fromkeys(filter(None, texts)))
