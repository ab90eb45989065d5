"""How long calls take."""

from __future__ import annotations

import math
import operator
import re
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist
from typing import Any

from asynctool_env.core.errors import InputError

MAX_LATENCY = 100_000
#: A log-normal draw reads one of this many quantiles, each a multiple of 1/QUANTILES. Integers keep the draw the same
#: in Python and in compiled code.
QUANTILES = 1024

_FORMS = "3, a range such as 0-4, 'per-tool', or 'lognormal' with an optional spread such as 'lognormal:0.8'"


@dataclass(frozen=True, slots=True)
class Latency:
    """A latency model.

    - "per-tool": every call takes its tool's latency.
    - "uniform": from `low` to `high` ticks, whatever the tool. With equal bounds it is a constant.
    - "lognormal": the mean is the tool's latency; `sigma` is the standard deviation of the logarithm.
    """

    kind: str = "per-tool"
    low: int = 0
    high: int = 0
    sigma: float = 0.0

    @classmethod
    def parse(cls, setting: Any) -> Latency:
        """Read a latency as users write it.

        >>> str(Latency.parse((0, 4))), str(Latency.parse("3")), str(Latency.parse("lognormal:0.8"))
        ('0-4', '3', 'lognormal:0.8')
        """
        if isinstance(setting, Latency):
            return setting
        try:
            if isinstance(setting, str):
                return cls._from_text(setting.strip().lower())
            bounds = setting if isinstance(setting, tuple | list) else (setting, setting)
            if not any(isinstance(bound, bool) for bound in bounds):
                return cls._uniform(*map(operator.index, bounds))
        except (TypeError, ValueError):
            pass
        raise InputError(f"cannot use latency {setting!r}: give whole ticks from 0 to {MAX_LATENCY}, as {_FORMS}")

    @classmethod
    def _from_text(cls, text: str) -> Latency:
        if text == "per-tool":
            return cls()
        if match := re.fullmatch(r"log-?normal(?::([\d.]+))?", text):
            sigma = float(match[1] or 1)
            if not 0 < sigma <= 3:
                raise ValueError
            return cls("lognormal", sigma=sigma)
        low, dash, high = text.partition("-")
        return cls._uniform(int(low), int(high if dash else low))

    @classmethod
    def _uniform(cls, low: int, high: int) -> Latency:
        if not 0 <= low <= high <= MAX_LATENCY:
            raise ValueError
        return cls("uniform", low, high)

    def __str__(self) -> str:
        if self.kind == "uniform":
            return str(self.low) if self.low == self.high else f"{self.low}-{self.high}"
        return f"lognormal:{self.sigma!r}" if self.kind == "lognormal" else self.kind

    @property
    def is_random(self) -> bool:
        return self.kind == "lognormal" or self.low != self.high

    @property
    def has_heavy_tail(self) -> bool:
        """Whether a slow call is far likelier to stay slow than a fresh one is to be. Every view tells the agent."""
        return self.kind == "lognormal" and self.sigma > 1

    def expected(self, tool_latency: int) -> float:
        """The latency that observations announce for a tool."""
        if self.kind != "uniform":
            return tool_latency
        whole, half = divmod(self.low + self.high, 2)
        return whole + 0.5 if half else whole

    def ticks(self, tool_latency: int, bits: int) -> int:
        """The latency of one call, given its 64 random bits."""
        if self.kind == "uniform":
            return self.low + bits % (self.high - self.low + 1)
        if self.kind == "lognormal":
            return (tool_latency * lognormal_quantiles(self.sigma)[bits % QUANTILES] + QUANTILES // 2) // QUANTILES
        return tool_latency

    def outcomes(self, tool_latency: int) -> list[int]:
        """Every latency that a call can have, in rising order and each equally likely."""
        count = QUANTILES if self.kind == "lognormal" else self.high - self.low + 1
        return [self.ticks(tool_latency, bits) for bits in range(count)]


@lru_cache(maxsize=32)
def lognormal_quantiles(sigma: float) -> tuple[int, ...]:
    """The quantiles of a log-normal factor with mean one, in units of 1/QUANTILES."""
    factors = [math.exp(sigma * NormalDist().inv_cdf((rank + 0.5) / QUANTILES)) for rank in range(QUANTILES)]
    scale = QUANTILES * QUANTILES / math.fsum(factors)
    return tuple(round(factor * scale) for factor in factors)
