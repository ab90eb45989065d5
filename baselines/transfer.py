"""Tunes a small model by imitation, and plays it on tools that it has never seen. Running it again resumes."""

from pathlib import Path

from figures import save

from asynctool_env import evaluate
from asynctool_env.baselines.finetune.sft import SftSettings, train_sft
from asynctool_env.suites.episodes import Episodes

MODEL, FOLDER = "ibm-granite/granite-4.0-350m", Path("runs/transfer")
SETTINGS = "max_tokens=128&max_turns=24"
INVENTED = "tiny?toolkits=invented&distractors=2&tasks=2-3"
#: Suites and latencies, which take turns. `tiny-varied` draws its own, from 1 to 3.
LESSONS = (
    ("tiny?tasks=2-4", 1),
    ("tiny-varied", None),
    (INVENTED, 2),
    ("tiny-varied?tasks=2-3", None),
    ("tiny?tasks=2-4", 5),
    ("tiny-varied?toolkits=invented", None),
    ("tiny-varied", None),
    ("tiny?tasks=3-4", 2),
    (INVENTED, 4),
    ("tiny-varied?tasks=2-4", None),
)
#: By name: the suite, its latency and the number of episodes.
TESTS = {
    "unseen": ("tiny-unseen", None, 100),
    "latency-1": ("tiny", 1, 50),
    "latency-2": ("tiny", 2, 50),
    "latency-5": ("tiny", 5, 50),
    "four-tasks": ("tiny?tasks=4", None, 50),
}
FIGURES = ("episodes", "success", "success_interval", "task_success", "score", "score_interval", "efficiency")


def tuned():
    """The tuned model's name as an agent. It is trained unless it is there."""
    suites = [Episodes(suite, latency=latency) for suite, latency in LESSONS]
    return f"hf:{train_sft(MODEL, FOLDER, suites, SftSettings(440, lora=True, learning_rate=1e-4))}?{SETTINGS}"


def figures(summary):
    return {name: summary[name] for name in (*FIGURES, "diagnoses")}


if __name__ == "__main__":
    agents, result = {"fine-tuned": f"{tuned()}&dtype=bfloat16"}, {}
    for name, (suite, latency, count) in TESTS.items():
        played = evaluate(agents, suite, episodes=count, latency=latency, concurrency=50, out=FOLDER / name)
        result[name] = figures(played["fine-tuned"])
        save("transfer", result)
