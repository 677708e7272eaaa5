"""MuJoCo, set up to render with or without a screen."""

import contextlib
import os
import sys

from semaug.errors import SemaugError, first_line

if sys.platform == "linux":
    os.environ.setdefault("MUJOCO_GL", "egl")
    # Triton crashes if Mesa's LLVM is loaded before its own, and merely building Adam loads it.
    with contextlib.suppress(ImportError):
        import triton  # noqa: F401

ADVICE = (
    "Install EGL (on Debian and Ubuntu: apt-get install libegl1 libgl1 libgl1-mesa-dri), "
    "or set MUJOCO_GL to another back end."
)

try:
    import mujoco
except (ImportError, AttributeError, RuntimeError) as error:
    raise SemaugError(f"MuJoCo can't render ({first_line(error)}). {ADVICE}") from error
except OSError as error:
    # Installing Meta-World takes MuJoCo back to version 3, and pip leaves parts of version 4.
    raise SemaugError(
        f"MuJoCo doesn't load ({first_line(error)}). Run `pip uninstall mujoco mujoco-core "
        "mujoco-studio mujoco-studio-wasm`, and then install semaug again."
    ) from error

__all__ = ["mujoco", "open_renderer"]


def open_renderer(model: mujoco.MjModel, size: int) -> mujoco.Renderer:
    screen = model.vis.global_
    screen.offwidth = screen.offheight = max(size, screen.offwidth)
    try:
        return mujoco.Renderer(model, size, size)
    # Each OpenGL back end fails in its own way.
    except Exception as error:
        raise SemaugError(f"MuJoCo can't render ({first_line(error)}). {ADVICE}") from error
