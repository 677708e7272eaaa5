from contextlib import closing
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box

from semaug import SemaugError
from semaug.evaluation.evaluate import completed, evaluate
from semaug.evaluation.gym import Gym, GymAdapter
from semaug.evaluation.outcomes import Outcomes
from semaug.evaluation.rollouts import Rollouts, roll_out
from semaug.record import TrainingRecord
from semaug.reports.report import Report
from tests.support import toy

PICTURE, STATE = toy.episode().frames["front"][0], np.zeros(2)


class Lottery(gymnasium.Env):
    """Even scenes succeed at their second step and at no other, whatever is done."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    observation_space = Box(0, 1)

    def __init__(self, seen=STATE, key="is_success", actions=2, render_mode=None):
        self.seen, self.key, self.render_mode = seen, key, render_mode
        self.action_space = Box(5, 6, (actions,))

    def reset(self, seed=None, options=None):
        self.lucky, self.steps = seed % 2 == 0, 0
        return self.seen, {}

    def step(self, action):
        assert action in self.action_space
        self.steps += 1
        return self.seen, 0.0, False, False, {self.key: self.lucky and self.steps == 2}

    def render(self):
        return PICTURE


class Blank(Lottery):
    def reset(self, seed=None, options=None):
        return super().reset(seed=1)


gymnasium.register("Lottery-v0", Lottery, disable_env_checker=True)
gymnasium.register("Blank-v0", Blank, disable_env_checker=True)


@pytest.fixture(scope="module")
def model():
    return toy.model(toy.episodes(2))


def score(model, folder, name="Lottery-v0", **settings):
    plan = Rollouts({"task": "push"}, episodes=4, videos=1)
    return evaluate(model, [], plan, folder, Gym(name, max_steps=3, **settings), attention=1)


@pytest.mark.parametrize(
    "settings",
    [
        {"options": {"seen": {"pixels": PICTURE, "state": STATE}}},
        {"options": {"seen": {"a": {"front": PICTURE, "top": PICTURE[:9]}, "state": STATE}}},
        {
            "options": {"seen": {"a": PICTURE[:9], "b": PICTURE, "pos": STATE}, "key": "won"},
            **{"cameras": {"front": "b"}, "state": "pos", "success": "won"},
        },
        {"options": {"render_mode": "rgb_array"}, "state": "observation"},
    ],
)
@pytest.mark.slow
def test_any_environment_is_scored_by_its_first_success(model, tmp_path, settings):
    assert score(model, tmp_path, **settings).metrics["success/task"] == 0.5
    assert (tmp_path / "videos/task_0_success.mp4").exists()
    assert (tmp_path / "attention.png").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"colour": 1}, "can't make Lottery-v0"),
        ({"actions": 3}, r"shape \(3,\)"),
        ({}, "render_mode=rgb_array"),
        ({"seen": {"a": PICTURE, "b": PICTURE}}, r"\+gym.cameras.front to one of 'a', 'b'"),
        ({"seen": {"a": PICTURE, "pos": STATE}}, "gym.state to one of 'a', 'pos'"),
        ({"seen": {"a": PICTURE[:9], "state": STATE}}, "as in training"),
        ({"seen": {"a": PICTURE, "state": STATE}, "key": "won"}, "only 'won'. Set gym.success"),
    ],
)
def test_what_doesnt_fit_is_named(model, tmp_path, options, message):
    with pytest.raises(SemaugError, match=message):
        score(model, tmp_path, options=options)


@pytest.mark.parametrize("name", ["Nothing-v0", "no_such_module:Lottery-v0"])
def test_an_unknown_id_is_refused(model, tmp_path, name):
    with pytest.raises(SemaugError, match="MODULE:NAME"):
        score(model, tmp_path, name)


def test_it_doesnt_stand_for_a_task_that_has_a_simulator_of_its_own(model, tmp_path, monkeypatch):
    tasks = {"seen": "pick", "dark": "pick", "both": ["seen", "dark"]}
    record = replace(model.record, tasks=tasks, env_by_task={"dark": {"look": 1}})
    monkeypatch.setattr(model, "record", record)
    gym = Gym("Lottery-v0", max_steps=3, options={"seen": {"a": PICTURE, "state": STATE}})
    metrics = evaluate(model, [], Rollouts(episodes=1, videos=0), tmp_path, gym).metrics
    assert [f"success/{label}" in metrics for label in tasks] == [True, False, False]


def test_a_label_keeps_the_simulator_that_training_gave_it():
    looks = {"a": {"look": 1}, "b": {"look": 2}}
    record = TrainingRecord(tasks={"a": None, "b": None}, env_by_task=looks)
    assert completed(Rollouts({"b": "push", "c": None}), record, None).env == {"b": {"look": 2}}
    assert completed(Rollouts({"b": None}, env={"b": {}}), record, None).env == {"b": {}}
    assert completed(Rollouts(), record, Gym("Lottery-v0")) == Rollouts({"gym": None})


@pytest.mark.parametrize("settings", [{"tasks": None}, {"tasks": "push"}, {"env": ["a"]}])
def test_tasks_and_their_simulators_need_labels(settings):
    with pytest.raises(SemaugError, match="by a label"):
        Rollouts(**settings)


def test_a_list_of_labels_is_their_mean_and_counts_each_scene_once(model, tmp_path):
    def opener(label):
        name = {"lucky": "Lottery-v0", "unlucky": "Blank-v0"}[label]
        gym = Gym(name, max_steps=3, options={"seen": {"a": PICTURE, "state": STATE}})
        return closing(GymAdapter(gym, model.spec))

    plan = Rollouts({"both": ["lucky", "unlucky"], "lucky": "a", "unlucky": "b"}, 4, videos=0)
    roll_out(model, opener, plan, tmp_path, report := Report())
    assert [report.metrics[f"success/{label}"] for label in plan.tasks] == [0.25, 0.5, 0]
    # Wilson's interval of eight independent tries would end at 0.59.
    assert report.metrics["success/both_high"] == pytest.approx(0.617, abs=1e-3)
    saved = Outcomes.load(tmp_path)
    assert (sorted(saved.tried["lucky"]), saved.tried["unlucky"]) == (list("FFSS"), "FFFF")
    assert (saved.scenes, saved.means) == ("test", {"both": ["lucky", "unlucky"]})


@pytest.mark.parametrize("mean", [[], ["a", "c"], ["both"], [["a"]], 3])
def test_a_mean_is_of_tasks_that_are_tried(mean):
    with pytest.raises(SemaugError, match=r"rollouts\.tasks\.both must be"):
        Rollouts({"a": "push", "both": mean})
