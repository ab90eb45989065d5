"""How much faster 64 episodes at once are than one, against a server that takes 200 ms a reply. The target is 40.

This measures wall time, so run it on an idle machine: python baselines/runner_concurrency.py
"""

import os
import subprocess
import sys
import time
from pathlib import Path

from figures import save

from asynctool_env import evaluate

SERVER = Path(__file__).parents[1] / "tests" / "support" / "mock_server.py"
DELAY, REPLIES, TARGET = 0.2, 10, 40  # the model only waits, so an episode has a reply for each tick of its limit


def measure(url, episodes, concurrency):
    wall, cpu = time.perf_counter(), time.process_time()
    settings = {"split": "train", "time_limit": REPLIES, "model_settings": {"base_url": url}}
    summary = evaluate("llm:mock", "tiny", episodes=episodes, concurrency=concurrency, **settings)["llm:mock"]
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    assert (summary["episodes"], summary["makespan"]) == (episodes, REPLIES)
    return {
        "episodes": episodes,
        "episodes_per_second": episodes / wall,
        "cpu_milliseconds_per_reply": 1000 * cpu / (episodes * REPLIES),
    }


def main():
    command = [sys.executable, SERVER, "wait()", str(DELAY)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        url = server.stdout.readline().strip()
        measure(url, 1, 1)  # imports the client
        load = os.getloadavg()[0]
        one, many = measure(url, 3, 1), measure(url, 320, 64)
    speedup = many["episodes_per_second"] / one["episodes_per_second"]
    save("runner_concurrency", {"speedup": speedup, "one": one, "sixty_four": many, "load_average_before": load})
    return 0 if speedup >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
