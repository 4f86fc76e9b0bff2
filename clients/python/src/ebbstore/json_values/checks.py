"""Finds what a conversion has lost."""

from enum import Enum

from ebbstore.json_values.plain import MisfitError, parts_of, path_to, to_json

_ADVICE = "Give the codec the type, as in Json[Order]() or Json[dict[int, str]](), or convert the value."


def check_comes_back(value: object, back: object, path: str = "$") -> None:
    """`back` is what a reader would get for `value`."""
    if value is back:
        return
    parts, back_parts = parts_of(value, path), parts_of(back, path)
    if _kind_of(value) is not _kind_of(back):
        problem = f"is of type {type(value).__name__}, and would come back as {type(back).__name__}."
        raise MisfitError(path, f"{problem} {_ADVICE}")
    if isinstance(value, dict) and isinstance(back, dict):
        kinds = {key: _kind_of(key) for key in back}
        for key in value:
            if kinds.get(key) is not _kind_of(key):
                problem = f"has the key {key!r}, which would not come back as {type(key).__name__}."
                raise MisfitError(path, f"{problem} {_ADVICE}")
    if isinstance(parts, dict) and isinstance(back_parts, dict) and parts.keys() == back_parts.keys():
        for name, part in parts.items():
            check_comes_back(part, back_parts[name], path_to(value, path, name))
    elif isinstance(parts, list) and isinstance(back_parts, list) and len(parts) == len(back_parts):
        if isinstance(value, set | frozenset):
            parts, back_parts = (sorted(each, key=to_json) for each in (parts, back_parts))
        for index, part in enumerate(parts):
            check_comes_back(part, back_parts[index], f"{path}[{index}]")
    elif value != back:
        raise MisfitError(path, f"would come back changed. {_ADVICE}")


def check_all_read(stored: object, value: object, path: str = "$") -> None:
    """`value` was built from the plain data `stored`. It may hold more, such as a new field's default."""
    if stored is value:
        return
    parts = parts_of(value, path)
    if isinstance(stored, dict) and isinstance(parts, dict):
        for name, part in stored.items():
            if name not in parts:
                raise MisfitError(path_to(value, path, name), f"has no place in {type(value).__name__}.")
            check_all_read(part, parts[name], path_to(value, path, name))
    elif isinstance(stored, list) and isinstance(parts, list) and len(stored) == len(parts):
        if not isinstance(value, set | frozenset):
            for index, part in enumerate(stored):
                check_all_read(part, parts[index], f"{path}[{index}]")
    elif stored != parts:
        raise MisfitError(path, f"does not fit {type(value).__name__}.")


def _kind_of(value: object) -> type:
    """A Counter may come back as a dict. An enum that comes back as text has lost its name."""
    if isinstance(value, frozenset):
        return set
    bases = () if isinstance(value, Enum | bool) else (dict, list, set, str, int, float)
    return next((base for base in bases if isinstance(value, base)), type(value))
