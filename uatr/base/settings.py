"""Frozen dataclasses from TOML or JSON tables, with every key and type checked."""

import dataclasses
import difflib
import re
import sys
import tomllib
import types
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from uatr.base.errors import UatrError

Settings = TypeVar("Settings")
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes"}


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UatrError(f"{path} is not valid TOML: line {line} is not UTF-8.", "Save it as UTF-8.") from None
    except ValueError as error:
        # Only the place is passed on. The parser's own words can quote the file, which may hold a password.
        place = re.search(r"\((at line \d+, column \d+|at end of document)\)$", str(error))
        raise UatrError(
            f"{path} is not valid TOML {place[1]}." if place else f"{path} is not valid TOML.",
            "Write each setting once, as name = value. Put text in quotes, and in 'single quotes' if it has a \\.",
        ) from None


def from_table(kind: type[Settings], table: object, section: str = "") -> Settings:
    """Build the dataclass `kind`. An unknown key, a missing one or a wrong type is an error."""
    if not isinstance(table, Mapping):
        raise UatrError(f"{section} must be a [section], not {_described(table)}.")
    hints = get_type_hints(kind)
    prefix = f"{section}." if section else ""
    for key in table:
        if key not in hints:
            close = difflib.get_close_matches(key, hints, n=1)
            remedy = f"Did you mean {close[0]}?" if close else f"The settings here are: {', '.join(hints)}."
            raise UatrError(f"{prefix}{key} is not a setting.", remedy)
    for field in dataclasses.fields(kind):  # type: ignore[arg-type]
        is_required = field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING
        if is_required and field.name not in table:
            raise UatrError(f"{prefix}{field.name} is missing.", "Add that setting.")
    return kind(**{key: _checked(hints[key], value, prefix + key) for key, value in table.items()})


def _checked(hint: Any, value: Any, name: str) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if hint is Any:
        return value
    if origin is types.UnionType:  # `X | None`
        return None if value is None else _checked(arguments[0], value, name)
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return from_table(hint, value, name)
    if origin is Literal:
        choices = ", ".join(map(repr, arguments))
        require(value in arguments, f"{name} must be one of {choices}, not {_described(value)}")
        return value
    if origin is tuple:
        require(isinstance(value, list | tuple), f"{name} must be a list in brackets, not {_described(value)}")
        return tuple(_checked(arguments[0], item, name) for item in value)
    if origin is dict:
        require(isinstance(value, Mapping), f"{name} must be a table in braces, not {_described(value)}")
        return {key: _checked(arguments[1], item, f"{name}.{key}") for key, item in value.items()}
    if hint is str:
        # The value is never repeated, because it may be a password that lacks its quotes.
        require(type(value) is str, f"{name} must be {_KINDS[str]}")
        return value
    rule = f"{name} must be {_KINDS[hint]}, not {_described(value)}"
    if hint is float:
        require(type(value) in (int, float) and abs(value) <= sys.float_info.max, rule)
        return float(value)
    require(type(value) is hint, rule)
    return value


def _described(value: object) -> str:
    """A wrong value, for an error. What a table or a list holds is left out, because a secret may be in it."""
    if isinstance(value, Mapping):
        return "a table"
    return "a list" if isinstance(value, list | tuple) else repr(value)


def require(condition: bool, rule: str) -> None:
    """Refuse a setting that breaks `rule`."""
    if not condition:
        raise UatrError(f"{rule}.", "Change that setting.")


def require_range(settings: object, **limits: tuple[float, float]) -> None:
    """Refuse a field of `settings` that is outside its inclusive limits."""
    for name, (low, high) in limits.items():
        value = getattr(settings, name)
        require(low <= value <= high, f"{name} must be from {low:g} to {high:g}, not {value:g}")
