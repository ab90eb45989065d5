"""The learned cook: a small network that imitates the planner and plays without search.

`LearnedCook` needs NumPy alone. `asynctool_env.baselines.cook.training.train` needs torch.
"""

from asynctool_env.baselines.cook.player import LearnedCook

__all__ = ["LearnedCook"]
