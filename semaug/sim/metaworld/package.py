"""The optional package that holds Meta-World's tasks, experts and assets."""

from pathlib import Path

# This goes first, since it chooses how MuJoCo renders.
import semaug.sim.rendering  # noqa: F401
from semaug.errors import SemaugError

try:
    import metaworld
    from fast_simplification import simplify
    from metaworld.policies import ENV_POLICY_MAP
except ModuleNotFoundError as error:
    raise SemaugError(
        f"env=metaworld needs {error.name}. In a clone, run pip install '.[metaworld]'."
    ) from error

__all__ = ["ASSETS", "ENV_POLICY_MAP", "metaworld", "simplify"]

ASSETS = Path(metaworld.__file__).parent / "assets"
