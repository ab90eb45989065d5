"""Agents: rules, solvers, learned policies and language models."""

from asynctool_env.core.lazy import lazy_names

__all__ = ["Agent"]
__getattr__ = lazy_names(__name__, {"Agent": "agent"})
