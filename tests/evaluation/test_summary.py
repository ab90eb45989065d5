import math
from itertools import combinations

import numpy as np
import pytest
from support.logs import record, write_run

from asynctool_env import evaluate
from asynctool_env.evaluation import read_run
from asynctool_env.evaluation.statistics import mean_estimate, share_difference, share_estimate, student_t
from asynctool_env.evaluation.summary import summarise_run


@pytest.fixture
def summary_of(tmp_path):
    return lambda *records: summarise_run(read_run(write_run(tmp_path, records)))["a"]


def test_task_shares_pool_over_tasks_and_turns_count_successes_only(summary_of):
    summary = summary_of(
        record("a", 0, 0.9, tasks=2, metrics={"state_match": 1.0, "turns": 6.0, "makespan": 10.0, "novel": 3.0}),
        record("a", 1, 0.2, tasks=4, metrics={"task_success": 0.25, "state_match": 0.5, "turns": 2.0, "makespan": 4.0}),
    )
    expected = {"success": 0.5, "score": 0.55, "task_success": 3 / 6, "state_match": 4 / 6, "episode_state_match": 0.5}
    expected |= {"turns": 6, "makespan": 7, "novel": 3}
    assert {key: summary[key] for key in expected} == pytest.approx(expected)
    assert (summary["function_f1"], summary["diagnoses"]) == (None, {"neglected": 3})
    assert [(group["task_count"], group["task_success"]) for group in summary["breakdown"]] == [(2, 1), (4, 0.25)]


def test_an_episode_counts_once_however_many_of_its_samples_were_played(summary_of):
    twice = record("a", 1, 0)
    summary = summary_of(*(record("a", 0, 1, sample) for sample in range(3)), twice, twice)
    assert (summary["episodes"], summary["success"], summary["unplayed"]) == (2, 0.5, 2)


def test_time_ratio_is_the_mean_over_solved_episodes_against_the_stored_optimum_or_the_oracle(summary_of):
    def timed(agent, episode, time, score=1, **fields):
        return record(agent, episode, score, metrics={"weighted_time": time}, **fields)

    records = [
        timed("a", 0, 30, optimum={"label": "proven", "score": 1, "weighted_time": 10}),
        timed("oracle", 0, 15),
        timed("a", 1, 8),
        timed("oracle", 1, 4, report={"label": "hindsight"}),
        timed("a", 2, 1, score=0),
        timed("oracle", 2, 9),
        timed("a", 3, 50),
        timed("oracle", 3, 1, score=0),
        timed("a", 4, 50),
    ]
    summary = summary_of(*records)
    assert (summary["time_ratio"], summary["time_ratio_episodes"]) == (2.5, 2)
    assert summary["optima"] == {"hindsight": 1, "proven": 1}
    assert summary_of(*records, timed("a", 5, 1, has_deadlines=True))["time_ratio"] is None


def test_stored_optima_give_the_ratio_that_the_oracles_own_play_does(tmp_path):
    summaries = evaluate(["sequential", "oracle"], "tiny", episodes=5, out=tmp_path)
    times = [each["info"]["metrics"]["weighted_time"] for each in read_run(tmp_path).records()]
    assert summaries["sequential"]["time_ratio"] == pytest.approx(np.mean(np.divide(times[::2], times[1::2])))
    assert (summaries["oracle"]["time_ratio"], summaries["oracle"]["knowledge"]) == (1, "scenario")


def test_pass_hat_k_equals_counting_every_choice_of_k_samples(summary_of):
    outcomes = np.random.default_rng(0).random((7, 5)) < 0.7
    summary = summary_of(*(record("a", e, float(won), s) for (e, s), won in np.ndenumerate(outcomes)))
    counted = {str(k): np.mean([all(some) for row in outcomes for some in combinations(row, k)]) for k in range(1, 6)}
    assert summary["pass_hat_k"] == pytest.approx(counted)


@pytest.mark.parametrize("degrees", [1, 2, 3, 4, 5, 6, 10, 30, 299])
def test_students_point_leaves_95_percent_of_the_density_within(degrees):
    edges = np.linspace(0, student_t(degrees), 20_001)
    scale = math.exp(math.lgamma((degrees + 1) / 2) - math.lgamma(degrees / 2)) / math.sqrt(degrees * math.pi)
    density = scale * (1 + ((edges[1:] + edges[:-1]) / 2) ** 2 / degrees) ** (-(degrees + 1) / 2)
    assert 2 * density.sum() * edges[1] == pytest.approx(0.95, abs=1e-4)


def test_wilsons_ends_are_where_the_score_test_just_rejects():
    share, *ends = share_estimate(np.array([1.0] * 81 + [0.0] * 182), 263)
    assert [(share - end) / math.sqrt(end * (1 - end) / 263) for end in ends] == pytest.approx([1.96, -1.96], abs=1e-4)
    assert share_estimate(np.zeros(50), 50)[1:] == pytest.approx((0, 1.96**2 / (50 + 1.96**2)), abs=1e-5)


def test_repeating_a_deterministic_agent_does_not_narrow_its_interval():
    shares = np.array([1.0] * 12 + [0.0] * 18)
    assert share_estimate(shares, 300) == share_estimate(shares, 30)


@pytest.mark.parametrize("kind", ["success", "samples", "score", "difference"])
def test_intervals_cover_the_truth_about_95_times_in_100(kind):
    random = np.random.default_rng(1)

    def trial():
        chances = random.beta(0.6, 1.4, 50)  # episodes differ in difficulty; the mean is 0.3
        first, second = random.binomial(1, chances), random.binomial(1, chances / 3)
        return {
            "success": lambda: (share_estimate(first, 50), 0.3),
            "samples": lambda: (share_estimate(random.binomial(8, chances) / 8, 400), 0.3),
            "score": lambda: (mean_estimate(first * random.uniform(0.5, 1, 50)), 0.225),
            "difference": lambda: (share_difference(first - second), 0.2),
        }[kind]()

    covered = np.mean([estimate.low <= truth <= estimate.high for estimate, truth in (trial() for _ in range(2000))])
    assert 0.93 < covered < 0.975
