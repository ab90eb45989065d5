"""Adapters that import an outside framework. Those for TRL are in the package `trl`."""

from asynctool_env.core.lazy import lazy_names

__all__ = ["BatchVecEnv", "TeamVecEnv"]
__getattr__ = lazy_names(__name__, {"BatchVecEnv": "sb3", "TeamVecEnv": "sb3_team"})
