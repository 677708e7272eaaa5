"""The commands. Nothing outside this package knows Hydra."""

import sys
from collections.abc import Sequence
from itertools import pairwise

USAGE = """\
usage: semaug COMMAND [KEY=VALUE ...]

  inspect   List a dataset's episodes, cameras, actions and problems, and draw a contact sheet.
  doctor    Edit one bundled frame, to see whether the masks and the editor work here.
  preview   Imagine a few episodes, with train's settings, and write a page that plays them.
  review    Write that page for all that the cache holds, to veto variants on.
  augment   Fill the cache, or with export=DIR write a LeRobot dataset that is already mixed.
  collect   Write the simulator's demonstrations as a LeRobot dataset.
  train     Imagine episodes and train on them. Without data.path=DIR, it runs the demo.
  eval      Score checkpoint=RUN/last.ckpt.
  label     Mark which episodes reach which goal, and when, with a success detector.
  lifelong  Run DAAG's agent in a simulator: it learns tasks in turn, from its own experience.
  cache     List the cache. `semaug cache verify` and `semaug cache prune` look after it.

`semaug COMMAND --help` lists a command's settings."""

# Each command's module, and its config. Those with none start from `starting_point`.
COMMANDS = {
    "inspect": ("inspecting", "inspect"),
    "doctor": ("doctoring", "doctor"),
    "preview": ("previewing", None),
    "review": ("reviewing", "review"),
    "augment": ("augmenting", None),
    "collect": ("collecting", "collect"),
    "train": ("training", None),
    "eval": ("scoring", "eval"),
    "label": ("labelling", "label"),
    "lifelong": ("living", "lifelong"),
    "cache": ("caching", "cache"),
}


def main() -> None:
    command, *arguments = sys.argv[1:] or ["--help"]
    if command in ("-h", "--help"):
        print(USAGE)
    elif command in COMMANDS:
        _run(command, arguments)
    else:
        sys.exit(f"Error: There is no command {command!r}. Choose from {', '.join(COMMANDS)}.")


def train() -> None:
    _run("train", sys.argv[1:])


def evaluate() -> None:
    _run("eval", sys.argv[1:])


def starting_point(arguments: Sequence[str]) -> tuple[str, list[str]]:
    """The config, for a dataset or for the demo, and the overrides that go without saying."""
    typed = {argument.lstrip("+").partition("=")[0] for argument in arguments if "=" in argument}
    config = "train" if "data.path" in typed else "demo"
    implied = []
    # A target task stands on its own, in place of the default recipe and of the demo's objects.
    if "augment.target_task" in typed:
        if "augment" not in typed:
            implied += ["augment=swap"]
        if config == "demo":
            implied += ["demo.source=null", "demo.target=null"]
    return config, implied


def _run(command: str, arguments: Sequence[str]) -> None:
    from semaug.cli.launch import launch

    if command == "cache":
        # A word after one of Hydra's flags is its value.
        pairs = pairwise(["", *arguments])
        arguments = [f"action={b}" if b.isalpha() and a[:1] != "-" else b for a, b in pairs]
    module, config = COMMANDS[command]
    config, implied = (config, []) if config else starting_point(arguments)
    launch(command, f"semaug.cli.{module}", config, arguments, implied)
