"""Each scene's outcome, and the bootstrap over seeds and scenes."""

import csv
import json

import numpy as np
import pytest
from scipy.special import expit

from benchmarks.rosie import cell
from benchmarks.runs import rounded
from semaug import SemaugError
from semaug.evaluation import bootstrap
from semaug.evaluation.bootstrap import difference, ratio, success_rate
from semaug.evaluation.compare import Result, compare
from semaug.evaluation.outcomes import Outcomes, successes
from semaug.evaluation.rollouts import interval

HALF = np.tile(np.arange(50) % 2, (3, 1))


def test_seeds_that_agree_on_every_scene_add_no_certainty():
    assert success_rate([HALF]) == pytest.approx((0.5, *interval(25, 50)), abs=0.02)


def test_seeds_that_disagree_widen_the_interval_however_many_scenes_there_are():
    assert success_rate([np.repeat([[0], [1], [1]], 100, 1)])[1:] == pytest.approx((0, 1))


@pytest.mark.parametrize("won", [0, 1])
def test_without_a_loss_or_a_win_it_is_wilsons_interval_of_the_scenes(won):
    assert success_rate([np.full((3, 50), won)]) == pytest.approx((won, *interval(50 * won, 50)))


def test_tasks_are_fixed_and_count_equally():
    rate, low, high = success_rate([np.ones((3, 150)), np.zeros((2, 50))])
    assert rate == 0.5
    assert 0.48 < low < high < 0.52


def test_pairing_cancels_what_two_arms_share():
    better = HALF | (np.arange(50) < 20)
    lead, low, high = difference([better], [HALF])
    assert (lead, low, high) == pytest.approx((0.2, 0.1, 0.32), abs=0.02)
    assert difference([HALF], [HALF]) == pytest.approx((0, -0.071, 0.071), abs=1e-3)
    share, low, high = ratio([HALF], [better])
    assert (share, low, high) == pytest.approx((25 / 35, 0.56, 0.86), abs=0.02)
    assert ratio([HALF], [0 * HALF]) is None


@pytest.mark.parametrize(("tasks", "least"), [(1, 0.88), (5, 0.92)])
def test_the_interval_covers_the_true_rate(monkeypatch, tasks, least):
    monkeypatch.setattr(bootstrap, "RESAMPLES", 200)
    rng, covered = np.random.default_rng(0), []
    for _ in range(150):
        odds = rng.normal(0, 0.7, (tasks, 3, 1)) + rng.normal(0, 1.5, (tasks, 1, 30))
        _, low, high = success_rate(rng.random(odds.shape) < expit(odds))
        covered.append(low <= 0.5 <= high)
    assert least <= np.mean(covered) < 1


def test_a_mean_of_labels_counts_each_scene_once():
    outcomes = Outcomes("test", {"a": "SSF", "b": "SFF"}, {"both": ["a", "b"]})
    assert successes([outcomes.by_label["both"]]).tolist() == [[1, 0.5, 0]]


def test_format_1_is_read_and_a_later_or_damaged_file_is_named(tmp_path):
    assert Outcomes.load(tmp_path) is None
    stored = {"format": 1, "scenes": "test", "tried": {"a": "SF"}, "means": {"all": ["a"]}}
    (file := tmp_path / "outcomes.json").write_text(json.dumps(stored))
    assert Outcomes.load(tmp_path) == Outcomes("test", {"a": "SF"}, {"all": ["a"]})
    for text, why in (('{"format": 2}', "later version"), ("{", "damaged"), ("[]", "damaged")):
        file.write_text(text)
        with pytest.raises(SemaugError, match=why):
            Outcomes.load(tmp_path)


def test_a_sweeps_table_and_the_kitchens_resample_seeds_and_scenes(tmp_path):
    results = []
    for seed in "012":
        Outcomes("test", {"seen": "SF" * 25}, {}).save(tmp_path / seed)
        results.append(Result(tmp_path / seed, {"seed": seed}, {"success/seen": 0.5}))
    assert compare(results, tmp_path).tables[0].rows == [["3", "0.5 ± 0 (0.37 to 0.65)"]]
    runs = csv.DictReader((tmp_path / "results.csv").read_text().splitlines())
    kept = [{name: rounded(text) for name, text in run.items()} for run in runs]
    assert cell(kept, "seen") == "50 (37 to 65)"

    (tmp_path / "0/outcomes.json").unlink()
    results[0] = Result(tmp_path / "0", {"seed": "0"}, {"success/seen": 0.5})
    assert compare(results, tmp_path).tables[0].rows == [["3", "0.5 ± 0"]]


def test_kitchen_runs_without_outcomes_show_their_seeds_range_and_one_its_own_interval():
    ends = {"success/sink_low": "0.6", "success/sink_high": "0.99"}
    runs = [{"success/sink": share, **ends} for share in ("0.9", "0.7", "0.86")]
    assert (cell(runs, "sink"), cell(runs[:1], "sink")) == ("82 (70 to 90)", "90 (60 to 99)")
