import pytest

from semaug.language.planner import as_taught, possible_goals, subgoals
from tests.support.llm import Scripted

TASK = "put the pen in the drawer"


@pytest.mark.parametrize(
    ("task", "steps"),
    [
        ("stack the red cube on the blue cube", ["pick up the red cube"]),
        ("Put a lemon on a red chair.", ["pick up the lemon"]),
        ("push the red block near the blue block", ["touch the red block"]),
        ("pick up the red cube", []),
        ("go to the yellow chair", []),
    ],
)
def test_the_rule_divides_a_task(task, steps):
    assert subgoals(task) == [*steps, task]


@pytest.mark.parametrize(
    ("reply", "steps"),
    [
        ("- open the drawer\n- pick up the pen", ["open the drawer", "pick up the pen"]),
        (f"1. open the drawer\n2. open the drawer\n3. {TASK}", ["open the drawer"]),
        ("- pick up the spoon", ["pick up the pen"]),
        ("", ["pick up the pen"]),
    ],
)
def test_an_llms_subgoals_must_be_about_the_tasks_objects(reply, steps):
    assert subgoals(TASK, Scripted(reply)) == [*steps, TASK]


def test_other_goals_keep_furniture_and_fruit_in_their_places():
    objects = ["apple", "lemon", "red chair", "blue chair"]
    assert possible_goals(["pick up the apple", "put the apple on the red chair"], objects) == [
        *("pick up the apple", "put the apple on the red chair", "pick up the lemon"),
        *("put the apple on the blue chair", "put the lemon on the red chair"),
        "put the lemon on the blue chair",
    ]


def test_an_llm_adds_goals_only_about_what_is_in_the_scene():
    llm = Scripted("- tip over the mug\n- pick up the hammer\n- Pick up the pen.")
    found = possible_goals(["pick up the pen"], ["pen", "mug"], llm)
    assert found == ["pick up the pen", "tip over the mug", "pick up the mug"]


@pytest.mark.parametrize(
    ("goal", "swaps", "taught"),
    [
        ("Put a cup on a plate.", 1, "put the cup on the plate"),
        ("put a can on a bowl", 2, "put the can on the bowl"),
        ("put a can on a bowl", 1, None),
        ("pick up the cup", 2, None),
    ],
)
def test_a_goal_is_taught_in_the_words_of_the_examples(goal, swaps, taught):
    assert as_taught(goal, ["put the cup on the plate"], None, swaps) == taught
