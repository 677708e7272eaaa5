import pytest

from semaug.language.rewrite import mentions, trade


@pytest.mark.parametrize(
    ("instruction", "one", "other", "expected"),
    [
        ("pick coke can", "coke can", "green can", "pick green can"),
        (
            "put the red cube on the blue cube",
            "red cube",
            "blue cube",
            "put the blue cube on the red cube",
        ),
        ("Pick a Banana.", "the banana", "orange", "Pick an orange."),
        ("Can to the pot", "can", "green can", "Green can to the pot"),
        ("move the can near the green can", "can", "green can", "move the green can near the can"),
        ("scan the can", "can", r"\1 (cup)", r"scan the \1 (cup)"),
    ],
)
def test_names_trade_places(instruction, one, other, expected):
    assert trade(instruction, one, other) == expected


def test_only_whole_words_are_mentions():
    assert mentions("Pick the  Coke can", "coke can")
    assert not mentions("open the candy", "can")
