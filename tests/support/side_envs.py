"""The virtual environments of packages that conflict with the main one's."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def side_python(name):
    python = ROOT / f".venv-{name}" / "bin" / "python"
    if not python.exists():
        pytest.skip(f"there is no .venv-{name}: run .ci/side-envs")
    return str(python)
