"""Put language models and learned policies on the five actions."""

from asynctool_env.core.lazy import lazy_names
from asynctool_env.views.replies import ReplyError, parse_reply

__all__ = ["PolicyWrapper", "ReplyError", "TextWrapper", "parse_reply"]
__getattr__ = lazy_names(__name__, {"PolicyWrapper": "policy", "TextWrapper": "text"})
