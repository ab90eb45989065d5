"""The CPU time of a step under hazards, over that of a step in the clean twins. Resets are not timed."""

import time
from statistics import median

import gymnasium as gym
from figures import save

from asynctool_env.baselines.agent import make_env, play
from asynctool_env.baselines.recovery import Careful
from asynctool_env.suites.episodes import Episodes

EPISODES, ROUNDS = 180, 7


def recorded(suite, **overrides):
    """An environment, and what the careful agent does in each episode, so that its thinking is not timed."""
    agent, actions = Careful(), []
    env = make_env(agent, Episodes(suite, **overrides))
    for index in range(EPISODES):
        assert play(agent, env, index)["is_success"]
        actions.append([action for _, action in env.unwrapped.engine.actions])
    return gym.make("AsyncTool/Tools-v0", suite=suite, **overrides), actions


def seconds(env, index, actions):
    env.reset(options={"episode": index})
    start = time.process_time()
    for action in actions:
        env.step(action)
    return time.process_time() - start


def seconds_per_step(*runs):
    """Each episode is followed by its twin, so that a busy spell of the machine slows both."""
    times = [[seconds(env, index, episodes[index]) for env, episodes in runs] for index in range(EPISODES)]
    return [sum(row[place] for row in times) / sum(map(len, episodes)) for place, (_, episodes) in enumerate(runs)]


def main():
    result = {}
    for suite in ("unreliable", "storm"):
        hazardous, clean = recorded(suite), recorded(suite, hazards="none")
        rounds = [seconds_per_step(hazardous, clean) for _ in range(ROUNDS)]
        result[suite] = {
            "microseconds_per_step": 1e6 * median(one for one, _ in rounds),
            "over_clean_twin": median(one / twin for one, twin in rounds),
        }
    save("hazard_speed", result)


if __name__ == "__main__":
    main()
