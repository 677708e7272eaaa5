"""Writes records to an RLDS schema, with another library than the one that reads them."""

import io
import json
import zlib
from itertools import repeat

import numpy as np
from PIL import Image
from tfrecord.writer import TFRecordWriter

from tests.support.lerobot import picture

TASK = "ouvrir le tiroir à moitié"


def tensor(*shape, dtype="float32", encoding="none"):
    sizes = {"dimensions": [str(size) for size in shape]} if shape else {}
    return {"tensor": {"shape": sizes, "dtype": dtype, "encoding": encoding}}


def image(*shape, dtype="uint8"):
    return {"image": {"shape": {"dimensions": [str(size) for size in shape]}, "dtype": dtype}}


def group(**features):
    return {"featuresDict": {"features": features}}


def schema(action=None, **observation):
    steps = group(
        action=action or tensor(2),
        observation=group(image=image(32, 64, 3), **observation),
        language_instruction={"text": {}},
        language_embedding=tensor(4),
        is_last=tensor(dtype="bool"),
    )
    return group(steps={"sequence": {"feature": steps}})


def write(root, features=None, shards=((5, 3), (4,)), split="train", change=None):
    """Every number is its frame's number, counted across episodes, plus one.

    `change` holds values for every record, or is a list of such, one for each.
    """
    changes = iter(change) if isinstance(change, list) else repeat(change or {})
    root.mkdir(parents=True, exist_ok=True)
    (root / "features.json").write_text(json.dumps(features := features or schema()))
    stated = {"name": split, "shardLengths": [str(len(lengths)) for lengths in shards]}
    (root / "dataset_info.json").write_text(json.dumps({"splits": [stated]}))
    start = 0
    for number, lengths in enumerate(shards):
        path = root / f"my-robot-{split}.tfrecord-{number:05d}-of-{len(shards):05d}"
        writer = TFRecordWriter(str(path))
        for length in lengths:
            record = dict(_values(features, "", range(start, start + length)))
            writer.write(record | next(changes))
            start += length
        writer.close()
    return root


def _values(node, key, steps):
    if "featuresDict" in node:
        for name, child in node["featuresDict"]["features"].items():
            yield from _values(child, f"{key}/{name}".lstrip("/"), steps)
        return
    if "sequence" in node:
        yield from _values(node["sequence"]["feature"], key, steps)
        return
    steps = steps if key.startswith("steps/") else steps[:1]
    details = node.get("tensor", {"dtype": "string"})
    if "image" in node:
        yield key, ([_jpeg(picture(step)) for step in steps], "byte")
    elif details["dtype"] == "string":
        yield key, ([TASK.encode()] * len(steps), "byte")
    else:
        shape = [int(size) for size in details.get("shape", {}).get("dimensions", [])]
        arrays = [np.full(shape, step + 1).astype(details["dtype"]) for step in steps]
        if key.endswith("is_last"):
            arrays = [np.array(step == steps[-1]) for step in steps]
        elif key.endswith("terminate_episode") and shape == [3]:
            arrays = [np.eye(3, dtype="int32")[int(step != steps[-1])] for step in steps]
        if details.get("encoding") == "zlib":
            yield key, ([zlib.compress(array.tobytes()) for array in arrays], "byte")
        elif "float" in details["dtype"]:
            yield key, (np.ravel(arrays).tolist(), "float")
        else:
            yield key, (np.ravel(arrays).astype(int).tolist(), "int")


def _jpeg(frame):
    Image.fromarray(frame).save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()
