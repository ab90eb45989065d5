"""The `bfcl` suite: the AsyncTool paper's composition, from the multi-turn tasks of an installed `bfcl-eval`."""

from asynctool_env.suites.bfcl.composition import suite

__all__ = ["suite"]
