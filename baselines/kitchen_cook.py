"""Train the learned cook, or measure it on our test levels and on Robotouille's.

python baselines/kitchen_cook.py train FOLDER
python baselines/kitchen_cook.py validate ../shared/data/robotouille [--weights FILE]
python baselines/kitchen_cook.py measure ../shared/data/robotouille

`validate` plays the original's tasks with seeds that are not its evaluation seeds; choose settings by it alone.
`measure` plays the test levels with the shipped weights and writes the result file.
"""

import argparse
import json
import time
from collections.abc import Iterator
from pathlib import Path

from asynctool_env.baselines.cook import LearnedCook
from asynctool_env.baselines.cook.training import train
from asynctool_env.kitchen.episodes import TEST_EPISODES, suite_episode
from asynctool_env.kitchen.game import Kitchen
from asynctool_env.kitchen.level import Level
from asynctool_env.kitchen.original_levels import EVALUATION_SEEDS, HORIZONS, randomise, step_limit
from asynctool_env.kitchen.planner import best_plan
from asynctool_env.kitchen.recipes import SUITES
from asynctool_env.views.kitchen_arrays import KitchenSizes

RESULT = Path(__file__).parent / "results" / "kitchen_cook.json"
VALIDATION_SEEDS = tuple(range(1000, 2000, 50))

Case = tuple[str, Level, int, int]  # a task, its level, the step limit and the best plan's length


def original_cases(data: Path, folder: str, seeds: tuple[int, ...]) -> Iterator[Case]:
    for number, horizon in enumerate(HORIZONS[folder]):
        [path] = (data / "levels" / folder).glob(f"{number}_*.json")
        for seed in seeds:
            level = Level.load(randomise(json.loads(path.read_bytes()), seed)[0], original=True)
            yield str(number), level, step_limit(horizon), best_plan(Kitchen(level), 30_000).length or 0


def our_cases(suite: str) -> Iterator[Case]:
    for index in range(TEST_EPISODES):
        episode = suite_episode(suite, index)
        yield episode.recipe.name, episode.level, episode.limit, episode.best


def summary(cook: LearnedCook, cases: Iterator[Case]) -> dict[str, object]:
    ratios, failures, played = [], [], 0
    for task, level, limit, best in cases:
        kitchen, view = Kitchen(level), KitchenSizes.fitting([level])
        cook.reset(view.observe(kitchen, limit))
        while not kitchen.solved and kitchen.time < limit:
            if not kitchen.play_slot(*view.decode(cook.act(view.observe(kitchen, limit)))):
                raise SystemExit("the cook chose an action that is not legal")
        played += 1
        if kitchen.solved:
            ratios.append(kitchen.time / best)
        else:
            failures.append(task if 0 < best <= limit else f"{task} (no plan within the limit)")
    return {
        "levels": played,
        "solved": len(ratios),
        "solved_in_the_fewest_steps": sum(ratio <= 1 for ratio in ratios),
        "mean_steps_over_best": round(sum(ratios) / max(1, len(ratios)), 3),
        "failed_tasks": failures,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("command", choices=["train", "validate", "measure"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--weights", type=Path, help="for validate")
    arguments = parser.parse_args()
    if arguments.command == "train":
        train(arguments.folder, progress=lambda figures: print(f"{time.process_time():.0f} CPU s", figures, flush=True))
        return
    measuring = arguments.command == "measure"
    cook, seeds = (LearnedCook(), EVALUATION_SEEDS) if measuring else (LearnedCook(arguments.weights), VALIDATION_SEEDS)
    result = {folder: summary(cook, original_cases(arguments.folder, folder, seeds)) for folder in HORIZONS}
    if measuring:
        result |= {suite: summary(cook, our_cases(suite)) for suite in SUITES}
        RESULT.write_text(json.dumps(result, indent=2) + "\n")
    for name, figures in result.items():
        print(name, figures)


if __name__ == "__main__":
    main()
