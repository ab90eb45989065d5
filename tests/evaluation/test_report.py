import csv
import io
from xml.etree import ElementTree

import pytest
from support.logs import record, write_run
from support.players import Parrot

from asynctool_env import evaluate
from asynctool_env.core.errors import InputError
from asynctool_env.evaluation import read_run
from asynctool_env.evaluation.report import write_report

SVG = "{http://www.w3.org/2000/svg}"


def number(text):
    try:
        return float(text)
    except ValueError:
        return text


@pytest.fixture
def table(tmp_path):
    def read(name, *runs):
        write_report(runs, tmp_path / "table.csv", table=name)
        rows = csv.DictReader(io.StringIO((tmp_path / "table.csv").read_text(encoding="utf-8")))
        return [{title: number(cell) for title, cell in row.items()} for row in rows]

    return read


def scores(agent, values, **fields):
    return [record(agent, episode, score, **fields) for episode, score in enumerate(values)]


def holds(row, expected):
    return {title: row[title] for title in expected} == pytest.approx(expected)


def test_agents_are_paired_on_the_episodes_that_both_played(tmp_path, table):
    first = [record("a", e, s, metrics={"weighted_time": t}) for e, (s, t) in enumerate([(0.9, 6), (0.8, 9), (1, 1)])]
    second = [record("b", e, s, metrics={"weighted_time": t}) for e, (s, t) in enumerate([(0.7, 12), (0, 1)])]
    runs = write_run(tmp_path / "b", second), write_run(tmp_path / "a", first)
    (row,) = table("differences", *runs)
    assert holds(row, {"Agent": "a", "Against": "b", "Episodes": 2, "Score": 0.5, "Success": 0.5, "Time: Ratio": 0.5})
    write_report(runs, tmp_path / "all.md")
    assert "different numbers of episodes" in (tmp_path / "all.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(("change", "cause"), [({"digest": "1"}, "digest 0 and 1"), ({"time_limit": 5}, "time_limit")])
def test_runs_on_different_episodes_are_refused(tmp_path, change, cause):
    runs = write_run(tmp_path / "a", scores("a", [1])), write_run(tmp_path / "b", scores("b", [1]), **change)
    with pytest.raises(InputError, match=f"played different episodes .{cause}"):
        write_report(runs, tmp_path / "report.html")
    assert not (tmp_path / "report.html").exists()


def test_latencies_are_conditions_that_are_never_paired(tmp_path, table):
    slow = write_run(tmp_path / "slow", scores("a", [0.6, 0]) + scores("c", [0, 0]), latency="10")
    fast = write_run(tmp_path / "fast", scores("a", [0.8, 1, 0]) + scores("b", [0.5] * 3), latency="2")
    pairs = [(row["Condition"], row["Agent"], row["Against"]) for row in table("differences", slow, fast)]
    assert pairs == [("latency 2", "a", "b"), ("latency 10", "a", "c")]
    assert list(table("latency", slow, fast)[0].values()) == pytest.approx(["a", 1, 0.9, 0.5, 0.3])


def test_results_are_broken_down_by_task_count_and_mix(tmp_path, table):
    plays = [(2, "similar", 0.8), (2, "similar", 0), (2, "cross", 0.6), (3, "cross", 0)]
    records = [record("a", e, score, tasks=count, tags={"mix": mix}) for e, (count, mix, score) in enumerate(plays)]
    (row,) = table("tasks", write_run(tmp_path, records))
    assert holds(row, {"2 tasks, similar: Score": 0.4, "2 tasks, cross: Success": 1, "3 tasks, cross: Success": 0})


def test_hazards_are_set_against_clean_twins_and_hints_against_both(tmp_path, table):
    def run(name, values, calls, faults=(0,) * 5, **overrides):
        records = [
            record("a", e, score, tags={"hazard": kind, "workflow": "mixed"}, metrics={"calls": n, "faults": fired})
            for e, (score, n, fired, kind) in enumerate(zip(values, calls, faults, "xxxyy", strict=False))
        ]
        return write_run(tmp_path / name, records, **overrides)

    runs = [
        run("hazards", [1, 0, 0, 0, 1], [5, 1, 1, 1, 9], [2, 1, 0, 1, 1]),
        run("clean", [1, 1, 1, 1], [3] * 4, hazards="none"),  # it lacks the last episode
        run("hints", [1, 1, 0, 1, 1], [4] * 5, [1] * 5, hints="label"),
    ]
    overall, x, y = table("hazards", *runs)[:3]
    assert holds(overall, {"Episodes": 4, "Success: Clean": 1, "Success: Hazards": 0.25, "Success: Difference": -0.75})
    assert holds(x, {"Hazard": "x", "A fault fired: Episodes": 2 / 3, "A fault fired: Success": 0.5, "Extra: Calls": 2})
    assert holds(y, {"Episodes": 1, "Success: Hazards": 0, "Extra: Calls": ""})
    assert holds(table("workflows", *runs)[0], {"Workflow": "mixed", "Episodes": 4})
    (hints,) = table("hints", *runs)
    assert hints["Gap recovered"] == pytest.approx((0.75 - 0.25) / (1 - 0.25))


def test_real_hazard_runs_fill_the_hazard_table(tmp_path, table):
    for name, overrides in {"hazards": {}, "clean": {"hazards": "none"}}.items():
        evaluate(["trusting", "careful"], "unreliable", split="train", episodes=15, out=tmp_path / name, **overrides)
    rows = {(row["Agent"], row["Hazard"]): row for row in table("hazards", tmp_path / "hazards", tmp_path / "clean")}
    assert rows["trusting", "all"]["Success: Difference high"] < 0 == rows["careful", "all"]["Success: Difference"]
    assert rows["careful", "execution"]["Extra: Calls"] > 0
    for played in read_run(tmp_path / "hazards").records():
        if played["episode"] < 5:
            write_report([tmp_path / "hazards"], tmp_path / "one.svg", [played["agent"]], episode=played["episode"])
            marks = (tmp_path / "one.svg").read_text(encoding="utf-8").count("; hazard: ")
            assert marks == len({fault["call"] for fault in played["info"]["faults"]}) > 0


def test_a_models_loss_is_split_into_what_and_when(tmp_path, table):
    def run(mode, score, agent="llm:m"):
        records = scores(agent, [score] * 2, report={"mode": mode})
        return write_run(tmp_path / f"{mode}{score}", records, {"mode": mode})

    runs = [run("free", 0.2), run("menu", 0.1, "llm:other"), run("menu", 0.8), run("hybrid", 0.5)]
    (row,) = table("modes", *runs, write_run(tmp_path / "oracle", scores("oracle", [0.9] * 2)))
    assert holds(row, {"Agent": "llm:m (mode=free)", "Loss, by the menu: What": 0.6, "Loss, by the menu: When": 0.1})
    assert holds(row, {"Loss, by the hybrid: What": 0.4, "Loss, by the hybrid: When": 0.3})


def test_two_runs_of_one_agent_stay_two_rows(tmp_path, table):
    runs = [write_run(tmp_path / name, scores("a", [score])) for name, score in [("old", 0.5), ("new", 0.7)]]
    assert [row["Score"] for row in table("leaderboard", *runs, runs[0])] == [0.7, 0.5]


def test_the_csv_has_the_figures_that_evaluate_returns(tmp_path, table):
    summary = evaluate("random", "tiny", episodes=4, samples=2, out=tmp_path)["random"]
    (row,) = table(None, tmp_path)
    expected = {key: value for key, value in summary.items() if isinstance(value, int | float | str)}
    assert len(expected) > 20
    assert holds(row, expected | {"score_low": summary["score_interval"][0], "pass_hat_k.2": 1})


@pytest.mark.parametrize("text", ["=1+1", "+1+1", "-1+1", "@SUM(1)", "\t=1+1", "x;=1+1", "x\r=1+1"])
def test_a_formula_stays_text_in_csv(tmp_path, text):
    run = write_run(tmp_path, scores(text, [0], report={"stopped": text}))
    for name in (None, "diagnoses"):
        write_report([run], tmp_path / "out.csv", table=name)
        content = (tmp_path / "out.csv").read_bytes().decode()
        for delimiter in ",;":
            cells = [cell for row in csv.reader(io.StringIO(content, newline=""), delimiter=delimiter) for cell in row]
            assert not [cell for cell in cells if cell.strip().startswith(tuple("=+-@"))]
        assert "1" in content and text.strip()[-4:] in content


def test_markup_stays_text_in_markdown(tmp_path):
    write_report([write_run(tmp_path, scores("<img src=x> | [a](b)\n\x1b[2J", [1]))], tmp_path / "out.md")
    text = (tmp_path / "out.md").read_text(encoding="utf-8")
    assert r"| &lt;img src=x&gt; \| \[a\](b) \\x1b\[2J | plan |" in text


def test_the_svg_has_a_bar_for_each_call_on_one_axis_with_the_stored_optimum(tmp_path):
    evaluate(
        ["sequential", Parrot('{"name": "</svg>\\uffff\\u0000", "arguments": {}}')], "tiny", episodes=2, out=tmp_path
    )
    write_report([tmp_path], tmp_path / "figure.svg", episode=1)
    figure = ElementTree.parse(tmp_path / "figure.svg")
    agents = [text.text for text in figure.iter(f"{SVG}text") if text.get("class") == "agent"]
    assert agents == ["optimum (proven)", "sequential", "Parrot"]
    logged = next(each for each in read_run(tmp_path).records() if each["episode"] == 1)["timeline"]["bars"]
    drawn = [rect for rect in figure.iter(f"{SVG}rect") if len(rect)]
    assert len(drawn) == 2 * len(logged) + 1
    lefts = sorted(float(rect.get("x")) for rect in drawn[len(logged) : -1])
    scale = (lefts[-1] - lefts[0]) / logged[-1]["start"]
    assert lefts == pytest.approx([lefts[0] + scale * bar["start"] for bar in logged], abs=0.2)
    assert drawn[-1].get("class") == "failed"
    with pytest.raises(InputError, match="episode 7 was not played"):
        write_report([tmp_path], tmp_path / "figure.svg", episode=7)


def test_a_run_with_nothing_but_outages_still_has_a_report(tmp_path, table):
    run = write_run(tmp_path, [{"version": 1, "agent": "a", "episode": 0, "sample": 0, "tokens": 0, "outage": "down"}])
    write_report([run], tmp_path / "report.html")
    assert table("leaderboard", run) == [{"Agent": "a", "Sees": "plan", "Episodes": 0, "Lost to outages": 1}]


def test_a_damaged_timeline_is_refused_and_the_earlier_page_stays(tmp_path):
    write_report([write_run(tmp_path / "run", scores("a", [1]))], tmp_path / "report.html")
    before = (tmp_path / "report.html").read_bytes()
    with pytest.raises(InputError, match=r"episode 0 in .*episodes.jsonl cannot be drawn"):
        write_report([write_run(tmp_path / "run", scores("a", [1], timeline={}))], tmp_path / "report.html")
    assert [file.read_bytes() for file in tmp_path.glob("report*")] == [before]
