"""Learned scheduling: the network, its training, and the agent that plays it without torch."""

from asynctool_env.core.lazy import lazy_names

__all__ = ["learned_factory"]
__getattr__ = lazy_names(__name__, {"learned_factory": "player"})
