"""Live variants: pictures that are painted once, and composited anew for every sample."""

from semaug.live.look import Look
from semaug.live.looks import Looks

__all__ = ["Look", "Looks"]
