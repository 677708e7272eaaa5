"""Masks drawn over a frame."""

import cv2
import numpy as np

from semaug.data.regions import Role
from semaug.video import Pixels

# From Okabe and Ito's palette, which colour-blind people can tell apart.
TINTS = {Role.TARGET: (230, 159, 0), Role.TWIN: (204, 121, 167), Role.PROTECTED: (0, 114, 178)}


def overlay(frame: Pixels, roles: Pixels) -> Pixels:
    """The frame in grey, so that no colour of its own passes for a mask, under `roles` (H, W)."""
    height, width = frame.shape[:2]
    roles = cv2.resize(roles, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    grey = cv2.cvtColor(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    palette = np.array([TINTS.get(role, (70, 70, 70)) for role in Role], np.uint8)
    return cv2.addWeighted(grey, 0.45, palette.take(roles, axis=0), 0.7, 0)
