"""Turns values into plain data."""

import json
import re
from collections import deque
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from math import isfinite

_SURROGATE = re.compile("[\ud800-\udfff]")

dump = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


class MisfitError(ValueError):
    """Names the part at fault by its path, such as `$.lines[0]['size']`."""

    def __init__(self, path: str, problem: str) -> None:
        super().__init__(f"{path} {problem}")


def to_json(value: object) -> bytes:
    """Makes no promise that the value can be rebuilt."""
    if type(value) is int:
        return b"%d" % value
    return dump(to_plain(value)).encode()


def is_plain(value: object) -> bool:
    """Spares most values the slower walks, which keep track of paths."""
    if type(value) is str:
        return value.isascii() or not _SURROGATE.search(value)
    if type(value) is dict:
        for key, part in value.items():
            if type(key) is not str or not (key.isascii() or is_plain(key)) or not is_plain(part):
                return False
        return True
    if type(value) is list:
        return all(map(is_plain, value))
    if type(value) is float:
        return isfinite(value)
    return type(value) is int or type(value) is bool or value is None


def to_plain(value: object, path: str = "$") -> object:
    if is_plain(value):
        return value
    parts = parts_of(value, path)
    if isinstance(parts, dict):
        if bad_keys := [key for key in parts if not is_plain(key)]:
            raise MisfitError(path, f"has the key {bad_keys[0]!r}, whose lone surrogate UTF-8 cannot hold.")
        return {key: to_plain(part, path_to(value, path, key)) for key, part in parts.items()}
    if isinstance(parts, list):
        items = [to_plain(part, f"{path}[{index}]") for index, part in enumerate(parts)]
        # Equal sets must give equal bytes, whatever the process's hash seed.
        return sorted(items, key=dump) if isinstance(value, set | frozenset) else items
    if is_plain(parts):
        return parts
    if isinstance(parts, str):
        raise MisfitError(path, "holds a lone surrogate, which UTF-8 cannot.")
    if isinstance(parts, float):
        raise MisfitError(path, f"is {parts}, and JSON has only finite numbers.")
    raise MisfitError(path, f"is of type {type(value).__name__}, which JSON cannot hold. Convert it first.")


def parts_of(value: object, path: str) -> object:
    """Converts only the outermost level: to a dict with text keys, a list or a scalar."""
    if isinstance(value, Enum):
        return parts_of(value.value, path)
    if isinstance(value, Mapping):
        parts = {key_text(key, path): part for key, part in value.items()}
        if len(parts) < len(value):
            raise MisfitError(path, "has two keys that are the same text in JSON, as 1 and '1' are.")
        return parts
    if isinstance(value, list | tuple | set | frozenset | deque):
        return list(value)
    if is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    # Subclasses, such as NumPy's float64.
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, float):
        return float(value)
    return int(value) if isinstance(value, int) and not isinstance(value, bool) else value


def key_text(key: object, path: str) -> str:
    scalar = key if type(key) is str else parts_of(key, path)
    if isinstance(scalar, str):
        return scalar
    if isinstance(scalar, list | dict) or not is_plain(scalar):
        raise MisfitError(path, f"has the key {key!r}. A key must be text, a finite number or an enum.")
    return dump(scalar)


def path_to(container: object, path: str, key: str) -> str:
    return f"{path}.{key}" if is_dataclass(container) else f"{path}[{key!r}]"
