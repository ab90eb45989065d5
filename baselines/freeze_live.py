"""Store the digest and the hindsight optima of `live`. Only for a version that has not been released."""

from asynctool_env.baselines.oracle import solve
from asynctool_env.suites.live import LIVE

EFFORT = 0.1  # with restarts to choose from, proofs are out of reach; this finds schedules far above any agent's

LIVE.freeze([solve(LIVE.generate("test", index), EFFORT) for index in range(LIVE.test_size)])
