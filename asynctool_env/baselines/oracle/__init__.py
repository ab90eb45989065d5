"""The best schedule of a tool-world episode, and an agent that plays it."""

from asynctool_env.baselines.oracle.agent import Oracle, solve

__all__ = ["Oracle", "solve"]
