"""The commands. Nothing outside this package knows Hydra."""

import sys

USAGE = """\
usage: semaug COMMAND [KEY=VALUE ...]

  train   Imagine episodes and train on them. Without data.path=DIR, it runs the demo.
  eval    Score checkpoint=RUN/last.ckpt.

`semaug COMMAND --help` lists a command's settings."""


def main() -> None:
    command = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if command in ("-h", "--help"):
        print(USAGE)
    elif command in COMMANDS:
        del sys.argv[1]
        COMMANDS[command]()
    else:
        sys.exit(f"Error: There is no command {command!r}. Choose from {', '.join(COMMANDS)}.")


def train() -> None:
    from semaug.cli.launch import launch

    typed = {argument.lstrip("+").partition("=")[0] for argument in sys.argv if "=" in argument}
    own_data = "data.path" in typed
    # A target task stands on its own, in place of the default recipe and of the demo's objects.
    if "augment.target_task" in typed:
        implied = ["demo.source=null", "demo.target=null"] * (not own_data)
        implied += ["augment=swap"] * ("augment" not in typed)
        place = next(n for n, one in enumerate(sys.argv) if "augment.target_task=" in one)
        sys.argv[place:place] = implied
    launch("semaug.cli.training", "train" if own_data else "demo")


def evaluate() -> None:
    from semaug.cli.launch import launch

    launch("semaug.cli.scoring", "eval")


COMMANDS = {"train": train, "eval": evaluate}
