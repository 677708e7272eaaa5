"""The same as `semaug eval`."""

from semaug.cli import evaluate

if __name__ == "__main__":
    evaluate()
