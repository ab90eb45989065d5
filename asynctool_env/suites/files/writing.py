"""Writes JSON Lines as they come, without ever leaving half a file."""

from __future__ import annotations

import json
import os
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from asynctool_env.core.errors import InputError

# Keys keep their order, since that of a task's tools and records is what an agent sees.
_dump = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


def write_suite(path: str | os.PathLike[str], scenarios: Iterable[Any]) -> int:
    """Write scenarios, one a line, and return how many there were."""
    return write_json_lines(path, (scenario.to_dict() for scenario in scenarios))


def write_json_lines(path: str | os.PathLike[str], rows: Iterable[Any]) -> int:
    """Write `rows` in constant memory, and return their count. A file at `path` is replaced only once all are there."""
    if os.path.isdir(path):
        raise InputError(f"{os.fspath(path)} is a folder: give the name of a file, such as suite.jsonl")
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device cannot be replaced
        return _write(Path(path), rows)
    target = Path(path).resolve()
    partial = target.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        partial.touch(exist_ok=False)
    except OSError as error:
        raise InputError(f"cannot write {os.fspath(path)}: {error.strerror}") from error
    try:
        if not (count := _write(partial, rows)):
            raise InputError(f"there is nothing to write to {os.fspath(path)}")
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
    return count


def _write(path: Path, rows: Iterable[Any]) -> int:
    count = 0
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for row in rows:
            file.write(_dump(row) + "\n")
            count += 1
    return count
