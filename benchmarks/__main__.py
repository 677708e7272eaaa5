"""`python -m benchmarks [KEY ...] [--json FILE]`: speeds, each as a ratio to its baseline."""

import argparse
import json
import os
from pathlib import Path

import torch

from benchmarks.speed import augment, editing, flops, masks, policy
from benchmarks.speed.timing import GPU
from semaug.cli import quiet

JOBS = [editing.object_exact, editing.object_fast, editing.scene, flops.flops, masks.masks]
JOBS += [augment.augment, policy.train, policy.loader, policy.learning, policy.act]


def main() -> None:
    jobs = {job.__name__: job for job in JOBS}
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("keys", nargs="*", metavar="KEY", help=f"any of {', '.join(jobs)}")
    parser.add_argument("--json", type=Path, metavar="FILE", help="where to write the figures")
    arguments = parser.parse_args()
    if unknown := [key for key in arguments.keys if key not in jobs]:
        parser.error(f"there is no {', '.join(unknown)}: choose from {', '.join(jobs)}")

    if arguments.json:
        arguments.json.parent.mkdir(parents=True, exist_ok=True)

    quiet.after_imports()
    device = torch.cuda.get_device_name() if GPU else "CPU, with Stable Diffusion narrowed"
    machine = {"device": device, "cores": os.cpu_count(), "threads": torch.get_num_threads()}
    report = {"format": 1, **machine, "torch": str(torch.__version__), "details": {}}
    for key in arguments.keys or jobs:
        figures = {name: float(value) for name, value in jobs[key]().items()}
        print(f"{key}:", ", ".join(f"{name} {x:.4g}" for name, x in figures.items()), flush=True)
        report[key], report["details"][key] = figures.pop("ratio"), figures
        if arguments.json:
            arguments.json.write_text(json.dumps(report, indent=2) + "\n")


if __name__ == "__main__":
    main()
