"""Store the digest and the optima of test splits: python baselines/freeze_suites.py tiny paper paper4 contended

Only for a suite version that has not been released. A released one never changes.
"""

import sys
from collections import Counter

from asynctool_env.baselines.oracle import solve
from asynctool_env.suites.catalogue import find_suite

EFFORT = 20.0  # more than `asynctool eval` spends, since this is paid once

for name in sys.argv[1:]:
    suite = find_suite(name)
    optima = [solve(suite.generate("test", index), EFFORT) for index in range(suite.test_size)]
    suite.freeze(optima)
    print(name, dict(Counter(optimum.label for optimum in optima)), flush=True)
