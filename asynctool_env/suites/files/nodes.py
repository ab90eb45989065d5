"""A value in a file together with its place, so that a refusal can say where it is."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NoReturn

from asynctool_env.core.errors import InputError, MissingExtraError, unknown

JsonPath = tuple[str | int, ...]


class Fault(InputError):
    """What is wrong with the value at `path`."""

    def __init__(self, cause: str, path: JsonPath = ()) -> None:
        place = "".join(f"[{key}]" if isinstance(key, int) else f".{key:.64}" for key in path).removeprefix(".")
        super().__init__(" ".join((f"{place}: {cause}" if place else cause).split()))
        self.path = path


class Node:
    """Each method returns the value if it is of the kind that the method names, and raises `Fault` otherwise."""

    __slots__ = ("path", "value")

    def __init__(self, value: Any, path: JsonPath = ()) -> None:
        self.value, self.path = value, path

    def refuse(self, cause: str) -> NoReturn:
        raise Fault(cause, self.path)

    def expect(self, wanted: str) -> NoReturn:
        self.refuse(f"expected {wanted}, not {json.dumps(self.value):.60}")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Put any `InputError` inside the block down to this value."""
        try:
            yield
        except (Fault, MissingExtraError):
            raise
        except InputError as error:
            raise Fault(str(error), self.path) from error

    def __contains__(self, key: str) -> bool:
        """Whether an object gives `key`. Programs write null for what they leave out, so that counts as absent."""
        return self.mapping().get(key) is not None

    def __getitem__(self, key: str) -> Node:
        if key not in self.mapping():
            self.refuse(f"the key {key!r} is missing")
        return Node(self.value[key], (*self.path, key))

    def allow(self, *keys: str) -> None:
        for key in self.mapping():
            if key not in keys:
                self[key].refuse(unknown("key", key, keys))

    def given(self, readers: Mapping[str, Callable[[Node], Any]]) -> dict[str, Any]:
        """Those keys of `readers` that the object gives, each read by its function."""
        return {key: read(self[key]) for key, read in readers.items() if key in self}

    def mapping(self) -> dict[str, Any]:
        if type(self.value) is not dict:
            self.expect("an object")
        return self.value

    def members(self) -> dict[str, Node]:
        return {key: Node(value, (*self.path, key)) for key, value in self.mapping().items()}

    def items(self, least: int = 0, most: int | None = None) -> list[Node]:
        if type(self.value) is not list:
            self.expect("a list")
        if len(self.value) < least or (most is not None and len(self.value) > most):
            self.refuse(f"this list takes from {least} to {most} items, not {len(self.value)}")
        return [Node(value, (*self.path, index)) for index, value in enumerate(self.value)]

    def text(self) -> str:
        if type(self.value) is not str or not self.value.strip():
            self.expect("a text that is not empty")
        return self.value

    def name(self) -> str:
        """An id or a name. People number things, so a whole number stands for its digits."""
        name = str(self.value) if type(self.value) is int else self.text()
        if len(name) > 64 or not name.isprintable() or name != name.strip():
            self.expect("a name of up to 64 printable characters, with no space at either end")
        return name

    def choice(self, kind: str, known: Collection[str]) -> str:
        if (name := self.name()) not in known:
            self.refuse(unknown(kind, name, list(known)[:40]))
        return name

    def flag(self) -> bool:
        if type(self.value) is not bool:
            self.expect("true or false")
        return self.value

    def whole(self, least: int, most: int) -> int:
        value = int(self.value) if type(self.value) is float and self.value.is_integer() else self.value
        if type(value) is not int or not least <= value <= most:
            self.expect(f"a whole number from {least} to {most}")
        return value

    def number(self, least: float, most: float) -> float:
        if type(self.value) not in (int, float) or not least <= self.value <= most:
            self.expect(f"a number from {least:g} to {most:g}")
        return self.value
