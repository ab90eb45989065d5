"""The tool world's data and rules. Nothing here knows about Gymnasium."""

from asynctool_env.core.errors import InputError

__all__ = ["InputError"]
