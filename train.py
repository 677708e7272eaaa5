"""The same as `semaug train`."""

from semaug.cli import train

if __name__ == "__main__":
    train()
