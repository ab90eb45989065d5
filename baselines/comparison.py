"""Plays every kind of agent on the same episodes, and writes runs/comparison/report.html. Running it again resumes.

It takes the tuned model from transfer.py and the PPO policy from stock_trainers.py, trained if missing.
"""

from pathlib import Path

import stock_trainers
import transfer
from figures import save

from asynctool_env import evaluate
from asynctool_env.cli import main

EPISODES, FOLDER = 32, Path("runs/comparison")
#: By name: the suite and its latency. The hard part is when to call in the first, and what to call in the second.
CONDITIONS = {"contention": ("tiny?tasks=3&services=2&slots=1", "1-6"), "unseen": ("tiny-unseen", None)}
UNTUNED = f"hf:{transfer.MODEL}?constrained"
HYBRID = f"{UNTUNED}&mode=hybrid&demonstration=tiny?tasks=4&max_tokens=400&replans=0&max_turns=2"
PROMPTED = {
    "prompted, free": f"{UNTUNED}&demonstration=tiny&max_tokens=64&max_turns=24",
    "prompted, menu": f"{UNTUNED}&mode=menu&demonstration=tiny&max_tokens=8",
    "prompted, hybrid with a rule": HYBRID,
    "prompted, hybrid with learned": f"{HYBRID}&scheduler=learned",
}
SCHEDULERS = ("learned", "random", "sequential", "critical-path", "weighted-shortest", "oracle")


def folder(condition, name):
    return FOLDER / condition / name.replace(",", "").replace(" ", "-")


def play(condition, name, agent):
    """Each agent has a run of its own, so that one model is in memory at a time."""
    suite, latency = CONDITIONS[condition]
    out = folder(condition, name)
    played = evaluate({name: agent}, suite, episodes=EPISODES, latency=latency, concurrency=16, out=out)
    return transfer.figures(played[name])


if __name__ == "__main__":
    stock_trainers.train("PPO seed 0")
    agents = {
        **PROMPTED,
        "fine-tuned": transfer.tuned(),
        "stock PPO": f"learned:{stock_trainers.model_file('PPO seed 0', 100_000)}",
        **{name: name for name in SCHEDULERS},
    }
    save("comparison", {each: {name: play(each, name, agent) for name, agent in agents.items()} for each in CONDITIONS})
    runs = [str(folder(condition, name)) for condition in CONDITIONS for name in agents]
    raise SystemExit(main(["report", *runs, "--several-suites", "--out", str(FOLDER / "report.html")]))
