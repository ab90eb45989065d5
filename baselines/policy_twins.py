"""Holds the compiled kernel equal to the wrapper for a million random steps. It stops at the first difference."""

import sys
from pathlib import Path

from figures import save

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))

from support.policy_twins import awkward_scenarios, play_twins  # noqa: E402

CASES = {
    "tiny": (25_000, {"suite": "tiny"}),
    "tiny-varied": (10_000, {"suite": "tiny-varied"}),
    "tiny-unseen": (10_000, {"suite": "tiny-unseen"}),
    "paper": (25_000, {"suite": "paper"}),
    "paper4, latency 0-4": (30_000, {"suite": "paper4", "latency": "0-4"}),
    "bfcl": (25_000, {"suite": "bfcl"}),
    "contended": (200_000, {"suite": "contended"}),
    "live": (350_000, {"suite": "live"}),
    "unreliable, execution hazards": (25_000, {"suite": "unreliable", "hazards": "execution"}),
    "storm, execution hazards": (50_000, {"suite": "storm", "hazards": "execution"}),
    "timing-only file": (100_000, {"suite": ROOT / "envs/examples/timing.json", "latency": "lognormal"}),
    "awkward": (150_000, {"suite": awkward_scenarios(120)}),
}

counts = {}
for name, (steps, settings) in CASES.items():
    counts[name] = play_twins(steps, **settings)
    print(name, counts[name], file=sys.stderr, flush=True)
save("policy_twins", {"steps": sum(case["steps"] for case in counts.values()), "cases": counts})
