"""What the gate's checks raise."""


class Fault(Exception):
    """Why an edit is unfit, and a step that shows it. `check` adds the camera, and rejects it."""

    def __init__(self, step: int, reason: str) -> None:
        super().__init__(step, reason)
        self.step, self.reason = int(step), reason
