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

    own_data = any(argument.lstrip("+").startswith("data.path=") for argument in sys.argv)
    launch("semaug.cli.training", "train" if own_data else "demo")


def evaluate() -> None:
    from semaug.cli.launch import launch

    launch("semaug.cli.scoring", "eval")


COMMANDS = {"train": train, "eval": evaluate}
