"""Stores a model's figures, and its makespan over `sequential`'s where it succeeds: against_sequential.py RUN NAME"""

import sys
from collections import Counter

import numpy as np
from figures import save

from asynctool_env.evaluation import read_run
from asynctool_env.evaluation.statistics import mean_estimate, share_estimate

run = read_run(sys.argv[1])
infos = {agent: {} for agent in run.settings["agents"]}
for record in run.records():
    infos[record["agent"]][record["episode"]] = record["info"]
[model] = infos.keys() - {"sequential", "oracle"}
played = infos[model]
if len(played) != run.settings["count"]:
    sys.exit(f"{run.folder} is incomplete: resume it")
solved = [episode for episode, info in played.items() if info["is_success"]]


def makespan_ratio(agent):
    ticks = [(infos[agent][n]["metrics"]["makespan"], infos["sequential"][n]["metrics"]["makespan"]) for n in solved]
    return mean_estimate(np.array([own / sequential for own, sequential in ticks]))


tasks = [task for info in played.values() for task in info["tasks"]]
figures = {
    "agent": model,
    "suite": run.settings["episodes"],
    "episodes": len(played),
    "success": share_estimate(np.array([info["is_success"] for info in played.values()], float), len(played)),
    "score": mean_estimate(np.array([info["score"] for info in played.values()]), 0, 1),
    "makespan_over_sequential": makespan_ratio(model),
    "oracle_makespan_over_sequential": makespan_ratio("oracle"),
    "diagnoses": Counter(task["diagnosis"] for task in tasks if task.get("diagnosis")),
}
save(sys.argv[2], figures)
