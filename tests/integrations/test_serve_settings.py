"""When `asynctool serve` needs a token. Where the address matters, the call that would listen on it is replaced."""

import sys

import pytest

from asynctool_env.cli import main

TOKEN = "a-token-for-the-tests"


@pytest.fixture
def attempts(monkeypatch):
    """The addresses that the command would have listened on."""
    addresses = []

    def refuse(address, **_):
        addresses.append(address)
        raise OSError("held back by the test")

    monkeypatch.setattr("socket.create_server", refuse)
    monkeypatch.delenv("ASYNCTOOL_SERVE_TOKEN", raising=False)
    return addresses


def refusal(capsys, *flags):
    assert main(["serve", *map(str, flags)]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    return line


@pytest.mark.parametrize(
    ("flags", "host"), [([], "127.0.0.1"), (["--host", "localhost"], "127.0.0.1"), (["--host", "::1"], "::1")]
)
def test_loopback_is_the_default_and_needs_no_token(attempts, capsys, flags, host):
    assert "cannot listen" in refusal(capsys, *flags)
    assert attempts == [(host, 8000)]


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "localhost.invalid"])
def test_any_other_address_needs_a_token_before_anything_listens(attempts, capsys, monkeypatch, host):
    monkeypatch.setenv("ASYNCTOOL_SERVE_TOKEN", " ")
    assert "put a token in ASYNCTOOL_SERVE_TOKEN" in refusal(capsys, "--host", host)
    assert not attempts

    monkeypatch.setenv("ASYNCTOOL_SERVE_TOKEN", TOKEN)
    assert "held back" in refusal(capsys, "--host", host)
    assert attempts == [(host, 8000)]


@pytest.mark.parametrize(
    ("content", "outcome"),
    [
        (f"\ufeff{TOKEN}\r\n\r\n", "held back"),
        ("", "16 or more"),
        ("short", "16 or more"),
        (f"{TOKEN}\n{TOKEN}", "without spaces"),
        (TOKEN * 1000, "longer than"),
    ],
    ids=["as an editor saves it", "empty", "short", "two lines", "huge"],
)
def test_a_token_file_holds_one_long_token_which_is_never_printed(attempts, capsys, tmp_path, content, outcome):
    (tmp_path / "token").write_bytes(content.encode())
    line = refusal(capsys, "--token-file", tmp_path / "token")
    assert outcome in line and TOKEN not in line


def test_without_openenv_the_extra_is_named(capsys, monkeypatch):
    for module in ("uvicorn", "gradio"):
        monkeypatch.setitem(sys.modules, module, None)
    assert "'serve' extra" in refusal(capsys, "--port", 0, "--suite", "tiny")
