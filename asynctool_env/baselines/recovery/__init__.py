"""Agents for unreliable tools. They know the clean plan, and otherwise only what they observe."""

from asynctool_env.baselines.recovery.careful import Careful
from asynctool_env.baselines.recovery.naive import Retrying, Trusting

__all__ = ["Careful", "Retrying", "Trusting"]
