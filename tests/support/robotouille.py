"""The user's copy of Robotouille's data, which lies beside the repository if it is there at all."""

import functools
import gzip
import json
from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[3] / "shared" / "data" / "robotouille"
needs_robotouille = pytest.mark.skipif(not DATA.is_dir(), reason="Robotouille's data is not in ../shared")


@functools.cache
def records(name):
    with (gzip.open if name.endswith(".gz") else open)(DATA / name, "rt") as file:
        return [json.loads(line) for line in file]


def traces():
    return [trace for path in sorted(DATA.glob("traces/*.gz")) for trace in records(f"traces/{path.name}")]
