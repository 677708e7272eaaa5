"""LeRobot's image transforms, as a baseline. OpenCV runs them, since a loader has little time."""

from dataclasses import dataclass
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from semaug.data.jitter import GREY, Jitter
from semaug.utils.validation import check_value
from semaug.video import Pixels

SMOOTH = np.array([[1, 1, 1], [1, 5, 1], [1, 1, 1]], np.float32) / 13


def brightness(frame: Pixels, change: float) -> Pixels:
    return cv2.convertScaleAbs(frame, alpha=1 + change)


def contrast(frame: Pixels, change: float) -> Pixels:
    grey = float(GREY @ cv2.mean(frame)[:3])
    return cv2.addWeighted(frame, 1 + change, frame, 0, -change * grey)


def saturation(frame: Pixels, change: float) -> Pixels:
    return cv2.transform(frame, (1 + change) * np.eye(3) - change * GREY)


def hue(frame: Pixels, turns: float) -> Pixels:
    hsv = cv2.cvtColor(frame.astype(np.float32), cv2.COLOR_RGB2HSV)
    # OpenCV wraps angles above 360 degrees, but not those below 0.
    hsv[..., 0] += 360 * (turns % 1)
    return cv2.convertScaleAbs(cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB))


def sharpness(frame: Pixels, change: float) -> Pixels:
    kernel = -change * SMOOTH
    kernel[1, 1] += 1 + change
    sharpened = frame.copy()
    sharpened[1:-1, 1:-1] = cv2.filter2D(frame, -1, kernel)[1:-1, 1:-1]
    return sharpened


def affine(frame: Pixels, degrees: float, right: float, down: float) -> Pixels:
    """Turns clockwise, and shifts by shares of the sides. What comes into view is black."""
    height, width, _ = frame.shape
    matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), -degrees, 1)
    matrix[:, 2] += round(right * width), round(down * height)
    return cv2.warpAffine(frame, matrix, (width, height), flags=cv2.INTER_NEAREST)


# LeRobot 0.7.1's transforms in its order, each with the most that its arguments differ from 0.
TRANSFORMS = (
    (brightness, (0.2,)),
    (contrast, (0.2,)),
    (saturation, (0.5,)),
    (hue, (0.05,)),
    (sharpness, (0.5,)),
    (affine, (5.0, 0.05, 0.05)),
)


@dataclass(frozen=True)
class ImageTransforms(Jitter):
    """A random crop, and then what `--dataset.image_transforms.enable=true` does in LeRobot.

    Attributes:
        strength: A factor on the range of every transform.
        drawn: How many of the six transforms each sample gets.
    """

    colour: float = 0.0
    strength: float = 1.0
    drawn: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        check_value("data.jitter.strength", self.strength, Annotated[float, Field(ge=0, le=4)])
        check_value("data.jitter.drawn", self.drawn, Annotated[int, Field(ge=1, le=6)])

    def __call__(self, frames: Pixels, rng: np.random.Generator) -> Pixels:
        changed = list(super().__call__(frames, rng))
        for place in sorted(rng.permutation(len(TRANSFORMS))[: self.drawn]):
            transform, limits = TRANSFORMS[place]
            # Past a change of -1, saturation would turn colours into their opposites.
            least = -np.inf if transform is affine else -1
            amounts = [max(least, self.strength * rng.uniform(-one, one)) for one in limits]
            changed = [transform(frame, *amounts) for frame in changed]
        return np.stack(changed)

    def changes(self) -> list[str]:
        own = f"{self.drawn} of LeRobot's image transforms at strength {self.strength:g}"
        return [*super().changes(), own]
