"""For the innermost parts of compiled code. Importing this module loads numba."""

from __future__ import annotations

from typing import cast

from numba.extending import register_jitable

from asynctool_env.core.compiled import Function

# These let `min` and `max` be one instruction each, and change no result where all numbers are finite.
_FINITE = {"nnan", "ninf", "nsz"}


def inlined(function: Function) -> Function:
    """Like `subroutine`, but its body goes into its callers, which spares passing arrays. It must meet no NaN."""
    return cast(
        Function, register_jitable(error_model="numpy", _nrt=False, forceinline=True, fastmath=_FINITE)(function)
    )
