"""Agents in which a language model makes the decisions."""

from asynctool_env.core.lazy import lazy_names

__all__ = ["llm_factory"]
__getattr__ = lazy_names(__name__, {"llm_factory": "factory"})
