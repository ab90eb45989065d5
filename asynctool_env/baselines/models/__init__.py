"""Language models behind one small interface: on an OpenAI-compatible server, or in this process."""

from asynctool_env.baselines.models.local import LocalModel
from asynctool_env.baselines.models.protocol import Completion, ContextOverflow, Model
from asynctool_env.baselines.models.server import ServerModel

__all__ = ["Completion", "ContextOverflow", "LocalModel", "Model", "ServerModel"]
