"""Runs agents on a suite, keeps a log that replays, and turns logs into figures and reports."""

from asynctool_env.core.lazy import lazy_names

__all__ = ["evaluate", "read_run", "replay"]
__getattr__ = lazy_names(__name__, {"evaluate": "runner", "read_run": "log", "replay": "replaying"})
