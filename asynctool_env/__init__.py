"""Environments for agents that must keep working while their tools are slow or unreliable."""

from asynctool_env.core.actions import Answer, Call, Cancel, Finish, Wait

__all__ = ["Answer", "Call", "Cancel", "Finish", "Wait"]
