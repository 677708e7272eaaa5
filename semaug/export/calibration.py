"""semaug can't know a calibration's conventions, so it stays as recorded when a camera is moved."""

import logging
import re
from collections.abc import Iterable

from semaug.episode import Edit, Episode
from semaug.errors import listing
from semaug.imagine.viewpoint import PROMPT

# The names of values that tell where a camera stands, or where things lie in its picture.
POSED = re.compile(
    r"extrinsic|calib|cam(era)?[\w.]*?(pose|pos\b|position|matrix|to_|2(base|world))|(to_|2)cam"
    r"|b?box(es)?\b|keypoint|pixel",
    re.IGNORECASE,
)

log = logging.getLogger(__name__)


def warn_of_calibration(variants: Iterable[tuple[Episode, Edit]]) -> None:
    """Names the values of the first moved episode that still describe its recorded cameras."""
    origin = next((episode.origin for episode, edit in variants if PROMPT in edit.prompts), None)
    if origin and (names := [*filter(POSED.search, [*origin.columns(), *origin.facts()])]):
        log.warning(
            "%s still describe the recorded cameras, which viewpoint has moved. If your policy "
            "reads them, train without that recipe.",
            listing(names),
        )
