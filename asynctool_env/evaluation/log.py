"""Reads a run: a folder with `run.json`, its settings, and `episodes.jsonl`, a record on each line."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from asynctool_env.core.errors import InputError

FORMAT_VERSION = 1
SETTINGS_FILE, LOG_FILE = "run.json", "episodes.jsonl"
MAX_LINE = 256 * 2**20  # bytes
MAX_PLAYS = 10**8  # of one agent

Record = dict[str, Any]

_SETTINGS = {"episodes": dict, "count": int, "samples": int, "agents": dict, "second_try": bool, "model": dict}
_EPISODES = {"suite": str, "world": str, "version": int, "split": str, "digest": str, "overrides": dict}
_AGENT = {"view": str, "knowledge": str, "is_oracle": bool, "tries": int}
_KEY = {"agent": str, "episode": int, "sample": int, "tokens": int}
_FACTS = {"task_count": int, "requests": dict, "tags": dict, "has_deadlines": bool}
_TRY = {"info": dict, "actions": list, "action_times": list, "timeline": dict, "report": dict}
_INFO = {"is_success": bool, "score": int | float, "metrics": dict, "tasks": list}


@dataclass(frozen=True)
class Run:
    """A run on disk. Records are read one at a time, so it may be of any size."""

    folder: Path
    settings: Mapping[str, Any]

    @property
    def log_path(self) -> Path:
        return self.folder / LOG_FILE

    def records(self) -> Iterator[Record]:
        """The episodes that were played to their end, in the order in which they ended."""
        return (record for _, record in self.entries() if "outage" not in record)

    def entries(self) -> Iterator[tuple[int, Record]]:
        """Every record, outages too, with its offset in the file. A last line that a kill cut short is left out."""
        if not self.log_path.exists():
            return
        with self.log_path.open("rb") as file:
            offset = number = 0
            while line := file.readline(MAX_LINE):
                number += 1
                if is_torn(line):
                    return
                if line.strip():
                    yield offset, self._checked(line, number)
                offset += len(line)

    def _checked(self, line: bytes, number: int) -> Record:
        try:
            if len(line) == MAX_LINE:
                raise ValueError(f"a record may have {MAX_LINE >> 20} MiB")
            record = _parse(line)
            _check_fields(record, _KEY)
            if record["agent"] not in self.settings["agents"]:
                raise ValueError(f"{SETTINGS_FILE} has no agent {record['agent']!r:.80}")
            if not (0 <= record["episode"] < MAX_PLAYS and 0 <= record["sample"] < MAX_PLAYS):
                raise ValueError(f"an episode and a sample are numbered from 0, and below {MAX_PLAYS:,}")
            if "outage" not in record:
                _check_fields(record, _FACTS)
                for attempt in tries_of(record):
                    _check_fields(attempt, _TRY)
                    _check_fields(attempt["info"], _INFO)
        except ValueError as error:
            raise InputError(
                f"{self.log_path}, line {number}: {error}; delete that line, and resuming plays its episode again"
            ) from error
        return record


def read_run(path: str | os.PathLike[str]) -> Run:
    """The run in a folder that `evaluate` wrote. Either of its two files may be named instead."""
    folder = Path(path)
    if folder.name in (SETTINGS_FILE, LOG_FILE) and folder.is_file():
        folder = folder.parent
    file = folder / SETTINGS_FILE
    if not file.is_file():
        raise InputError(f"{path} is not a run: give a folder that `asynctool eval` wrote, which holds {SETTINGS_FILE}")
    try:
        settings = _parse(file.read_bytes())
        _check_fields(settings, _SETTINGS)
        _check_fields(settings["episodes"], _EPISODES)
        if min(settings["count"], settings["samples"], len(settings["agents"])) < 1:
            raise ValueError("a run has at least one episode, one sample and one agent")
        software = settings.get("software", [])
        if not (isinstance(software, list) and all(isinstance(versions, dict) for versions in software)):
            raise ValueError("'software' is of the wrong type")
        for description in settings["agents"].values():
            _check_fields(description, _AGENT)
    except ValueError as error:
        raise InputError(f"{file}: {error}") from error
    return Run(folder, settings)


def record_at(file: BinaryIO, offset: int) -> Record:
    """The record at an offset that `Run.entries` gave."""
    file.seek(offset)
    return json.loads(file.readline())


def is_torn(line: bytes) -> bool:
    """Whether writing stopped in mid-line. A whole record that lacks only its newline is not torn."""
    if line.endswith(b"\n") or len(line) >= MAX_LINE:
        return False
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return True
    return False


def tries_of(record: Record) -> list[Record]:
    return [record, record["second_try"]] if "second_try" in record else [record]


def _parse(text: bytes) -> Any:
    try:
        data = json.loads(text)  # given bytes, it skips a byte order mark
    except (ValueError, RecursionError) as error:
        raise ValueError(f"this is not JSON ({getattr(error, 'msg', type(error).__name__)})") from error
    _check_fields(data, {"version": int})
    if data["version"] > FORMAT_VERSION:
        raise ValueError(f"format {data['version']} is newer than this release reads: upgrade asynctool-env")
    return data


def _check_fields(data: Any, kinds: Mapping[str, Any]) -> None:
    for name, kind in kinds.items():
        if not (isinstance(data, dict) and isinstance(data.get(name), kind)):
            raise ValueError(f"{name!r} is missing or of the wrong type")
