"""Success of the trusting, retrying and careful agents under hazards, and on the clean twins of the same episodes."""

from collections import defaultdict
from statistics import mean

from figures import save

from asynctool_env.baselines.agent import make_env, play
from asynctool_env.baselines.recovery import Careful, Retrying, Trusting
from asynctool_env.suites.episodes import Episodes

AGENTS = {"trusting": Trusting(), "retrying": Retrying(), "careful": Careful()}
TRAIN_EPISODES = 5_000


def outcomes(agent, episodes, count=None):
    env = make_env(agent, episodes)
    return [play(agent, env, index) for index in range(count or episodes.size)]


def task_success_by(tag, episodes, infos):
    groups = defaultdict(list)
    for index, info in enumerate(infos):
        for task, row in zip(episodes[index].tasks, info["tasks"], strict=True):
            groups[task.tags[tag]].append(row["solved"])
    return {name: mean(map(float, solved)) for name, solved in sorted(groups.items())}


def summary(agent, suite):
    episodes = Episodes(suite, "test")
    hazardous, clean = outcomes(agent, episodes), outcomes(agent, Episodes(suite, "test", hazards="none"))
    solved = [
        (one["metrics"], twin["metrics"]) for one, twin in zip(hazardous, clean, strict=True) if one["is_success"]
    ]
    extra = {
        name: mean(one[name] - twin[name] for one, twin in solved) if solved else None for name in ("calls", "makespan")
    }
    return {
        "clean_success": mean(float(info["is_success"]) for info in clean),
        "success": mean(float(info["is_success"]) for info in hazardous),
        "clean_score": mean(info["score"] for info in clean),
        "score": mean(info["score"] for info in hazardous),
        "share_with_a_fault": mean(float(bool(info["faults"])) for info in hazardous),
        "extra_calls_when_solved": extra["calls"],
        "extra_ticks_when_solved": extra["makespan"],
        "task_success_by_hazard": task_success_by("hazard", episodes, hazardous),
        "task_success_by_workflow": task_success_by("workflow", episodes, hazardous),
    }


def main():
    result = {}
    for suite in ("unreliable", "storm"):
        result[suite] = {name: summary(agent, suite) for name, agent in AGENTS.items()}
        train = outcomes(AGENTS["careful"], Episodes(suite), TRAIN_EPISODES)
        result[suite]["careful_on_train"] = {"episodes": len(train), "solved": sum(i["is_success"] for i in train)}
    save("hazard_agents", result)


if __name__ == "__main__":
    main()
