"""Writes runs whose records hold figures that a test chose, so that its results can be worked out on paper."""

import json


def record(agent, episode, score, sample=0, tasks=1, metrics=None, **fields):
    """A score above zero is a success, unless `metrics` gives a lower `task_success`."""
    metrics = {"task_success": float(score > 0), **(metrics or {})}
    solved = round(metrics["task_success"] * tasks)
    rows = [
        {"id": f"t{n}", "weight": 1, "solved": n < solved, "completed": 1, "diagnosis": "neglected" * (n >= solved)}
        for n in range(tasks)
    ]
    return {
        "version": 1,
        "agent": agent,
        "episode": episode,
        "sample": sample,
        "tokens": 0,
        "task_count": tasks,
        "requests": {},
        "latency": "1",
        "has_deadlines": False,
        "tags": {},
        "optimum": None,
        "report": {},
        "info": {"is_success": solved == tasks, "score": score, "metrics": metrics, "tasks": rows},
        "timeline": {"time": 1, "time_limit": 9, "tasks": [], "bars": [], "idle": []},
        "actions": [],
        "action_times": [],
        "messages": None,
        **fields,
    }


def write_run(folder, records, model=None, digest="0", suite="made-up", **overrides):
    episodes = {"suite": suite, "world": "tools", "version": 1, "split": "test", "digest": digest}
    settings = {
        "version": 1,
        "episodes": {**episodes, "overrides": overrides},
        "count": max(each["episode"] for each in records) + 1,
        "samples": max(each["sample"] for each in records) + 1,
        "second_try": False,
        "model": model or {},
        "agents": {
            each["agent"]: {"view": "native", "knowledge": "plan", "is_oracle": each["agent"] == "oracle", "tries": 1}
            for each in records
        },
    }
    folder.mkdir(exist_ok=True)
    (folder / "run.json").write_text(json.dumps(settings))
    (folder / "episodes.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    return folder
