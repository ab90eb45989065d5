"""How this package compiles its functions. Importing this module loads numba."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).resolve().parents[1]
_OWN_IMPORT = re.compile(rb"^from asynctool_env\.([\w.]+) import", re.MULTILINE)


@functools.cache
def _source_digest(path: Path) -> str:
    """A digest of a module and of the modules of this package that it imports from, at any depth."""
    digest, found = hashlib.sha256(), [path]
    for module in found:
        source = module.read_bytes()
        digest.update(source)
        for name in _OWN_IMPORT.findall(source):
            imported = _PACKAGE.joinpath(*name.decode().split(".")).with_suffix(".py")
            if imported not in found and imported.is_file():
                found.append(imported)
    return digest.hexdigest()


class _Cache(FunctionCache):
    """numba's cache notices edits to a function's own file only, though its callees and constants are compiled in."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._sources = _source_digest(Path(function.__code__.co_filename))

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return super()._index_key(signature, codegen), self._sources

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs the next process a compilation, and no more
            super().save_overload(signature, result)


def jit(function: Function) -> Function:
    """Compile `function` on its first call, and keep the result on disk if any cache folder can be written.

    numba tries `NUMBA_CACHE_DIR`, the package's `__pycache__` and the user's cache folder. Where none can be written
    the function is compiled in each process. Import what a kernel uses as `from asynctool_env.x.y import z`: the cache
    follows those lines to see that a kernel is out of date.
    """
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    if compiled is not function:  # it is under NUMBA_DISABLE_JIT
        with contextlib.suppress(RuntimeError, OSError):
            compiled._cache = _Cache(function)
    return cast(Function, compiled)


def subroutine(function: Function) -> Function:
    """Let `jit` functions call `function`, which must not allocate. From Python it runs uncompiled.

    It compiles faster than with `jit`, and runs faster, because it counts no references to the arrays that it is given.
    """
    return cast(Function, register_jitable(error_model="numpy", _nrt=False)(function))
