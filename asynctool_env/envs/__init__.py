"""The Gymnasium, batch and PettingZoo environments."""

from asynctool_env.core.lazy import lazy_names

__all__ = ["KitchenEnv", "ToolsEnv", "kitchen_team", "tools_team"]
__getattr__ = lazy_names(
    __name__, {"KitchenEnv": "kitchen", "ToolsEnv": "tools", "kitchen_team": "teams", "tools_team": "teams"}
)
