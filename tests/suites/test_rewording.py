"""A model's rewording is kept only if the task stays solvable and gives nothing away."""

import pytest
from support.mock_server import MockServer, error
from support.scenario_files import load, shelf_entry
from support.task_checks import request_holds_every_literal

from asynctool_env.cli import main
from asynctool_env.suites.episodes import Episodes
from asynctool_env.suites.files import read_suite
from asynctool_env.suites.rewording import KEPT, Rewording, judge

PLAN = [
    {"tool": "look", "arguments": {"key": "K-15"}},
    {"tool": "put_all", "arguments": {"keys": [{"$ref": "look"}, "Ada"]}},
]


@pytest.mark.parametrize(
    ("proposal", "verdict"),
    [
        ("With Ada, list what K-15 holds, in 20 words.", KEPT),
        ("List what K-15 holds with Ada, in 20 words.", "unchanged"),
        ("With ada, list what K-15 holds, in 20 words.", "lost a literal"),
        ("With Ada, list what K-150 holds, in 20 words.", "lost a literal"),
        ("With Ada, list what K-15 holds, in twenty words.", "lost a literal"),
        ("With Ada, list what K-15 holds, in 20.5 words.", "lost a literal"),
        ("With Ada, use Put_All on what K-15 holds, in 20 words.", "names a tool"),
        ("With Ada, list what K-15 holds (Z9QX), in 20 words.", "shows a hidden value"),
        ("Rewritten: With Ada, list what K-15 holds, in 20 words.", "speaks of the rewording"),
        ("", "empty or too long"),
        ("With Ada, list what K-15 holds, in 20 words." * 9, "empty or too long"),
    ],
)
def test_each_flaw_is_caught(tmp_path, proposal, verdict):
    entry = shelf_entry(request="List what K-15 holds with Ada, in 20 words.", state={"K-15": "Z9QX"}, plan=PLAN)
    assert judge(load(tmp_path, entry).tasks[0], proposal) == verdict


def test_questions_that_share_an_answer_keep_their_order(tmp_path):
    plan = [{"id": key, "tool": "look", "arguments": {"key": key}} for key in ("K1", "K2")]
    answer = {"$join": [{"$ref": "K1"}, "; ", {"$ref": "K2"}]}
    entry = shelf_entry(request="Read K1, then K2.", state={"K1": "one", "K2": "two"}, plan=plan, answer=answer)
    (task,) = load(tmp_path, entry).tasks
    assert (judge(task, "Get K1 and K2."), judge(task, "Get K2 and K1.")) == (KEPT, "changed the order of questions")


def politely(prompt):
    return "<think>Easy.</think>Kindly: " + prompt.partition("\n\n")[2]


@pytest.mark.parametrize(("suite", "overrides"), [("contended", {}), ("storm", {"hints": "start"})])
def test_only_the_wording_changes_and_not_the_form_of_the_answer_or_a_hint(suite, overrides):
    originals, prompts = [Episodes(suite, **overrides)[index] for index in range(20)], []
    rewording = Rewording(lambda prompt: prompts.append(prompt) or politely(prompt))
    for old, new in zip(originals, rewording.apply(originals), strict=True):
        for before, after in zip(old.tasks, new.tasks, strict=True):
            assert sorted(after.request.split()) == sorted(["Kindly:", *before.request.split()])
            assert (after.plan, after.state, after.tags) == (
                before.plan,
                before.state,
                {**before.tags, "reworded": True},
            )
    assert rewording.outcomes == {KEPT: len(prompts)}
    assert not any("Answer with" in prompt or "Hint about" in prompt for prompt in prompts)


def test_a_model_that_drops_words_never_makes_a_task_unsolvable():
    def careless(prompt):
        words = prompt.partition("\n\n")[2].split()
        return " ".join(word for place, word in enumerate(words) if place != len(prompt) % len(words))

    rewording, episodes = Rewording(careless), Episodes("paper")
    for scenario in rewording.apply(episodes[index] for index in range(100)):
        for task in scenario.tasks:
            request_holds_every_literal(task)
    assert rewording.outcomes[KEPT] > 20 and rewording.outcomes["lost a literal"] > 20


def test_export_rewords_through_a_server_and_keeps_the_old_file_if_it_fails(tmp_path, capsys):
    pytest.importorskip("openai")
    out = tmp_path / "suite.jsonl"
    command = ["export", "scenarios", "--suite", "tiny", "--episodes", "2", "--out", str(out), "--reword"]
    with MockServer(lambda request: politely(request["messages"][0]["content"])) as server:
        assert main([*command, "llm:mock", "--base-url", server.url]) == 0
    assert "Rewordings: kept 4." in capsys.readouterr().err
    with MockServer(error(401, "Incorrect API key")) as server:
        assert main([*command, "llm:mock", "--base-url", server.url]) == 2
    assert all(task.request.startswith("Kindly: ") for s in read_suite(out).scenarios for task in s.tasks)
    assert main([*command, "mock"]) == 2
    assert "llm:MODEL or hf:MODEL" in capsys.readouterr().err
