"""What can go wrong with a call, and the injector that makes it go wrong."""

from asynctool_env.core.hazards.hazard import ANY_TOOL, Hazard
from asynctool_env.core.hazards.injector import Injector

__all__ = ["ANY_TOOL", "Hazard", "Injector"]
