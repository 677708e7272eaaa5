import numpy as np
import pytest

from semaug import SemaugError
from tests.support import toy


@pytest.mark.parametrize(
    "wrong",
    [
        {"actions": np.zeros(8)},
        {"state": np.zeros((7, 2))},
        {"frames": {"front": np.zeros((7, 4, 4, 3), np.uint8)}},
        {"frames": {"front": np.zeros((8, 4, 4, 3), np.float32)}},
        {"frames": {"front": np.zeros((8, 3, 4, 4), np.uint8)}},
    ],
)
def test_parts_that_disagree_are_refused(wrong):
    with pytest.raises(SemaugError, match="toy 0"):
        toy.episode(**wrong)
