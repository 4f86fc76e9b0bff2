"""Reads JSON text, and refuses the numbers that the `json` module would silently change."""

import json
from decimal import Decimal
from math import isinf

from ebbstore.json_values.plain import MisfitError


class _UnreadableError(Exception):
    pass


def _is_out_of_range(text: str, number: float) -> bool:
    return isinf(number) or (number == 0 and not Decimal(text).is_zero())


def _read_float(text: str) -> float:
    if _is_out_of_range(text, number := float(text)):
        raise _UnreadableError
    return number


def _refuse_constant(text: str) -> float:
    raise _UnreadableError


_parse = json.JSONDecoder(parse_float=_read_float, parse_constant=_refuse_constant).decode


def parse(text: str) -> object:
    try:
        return _parse(text)
    except _UnreadableError:
        # The parser does not say where it is, so the number is looked for in a second reading.
        exact = json.loads(text, parse_float=Decimal, parse_constant=Decimal)
    raise MisfitError(_path_of_unreadable(exact, "$") or "$", "is a number that no finite float holds.")


def _path_of_unreadable(exact: object, path: str) -> str | None:
    if isinstance(exact, Decimal):
        return path if exact.is_nan() or _is_out_of_range(str(exact), float(exact)) else None
    parts = exact.items() if isinstance(exact, dict) else enumerate(exact if isinstance(exact, list) else ())
    return next(filter(None, (_path_of_unreadable(part, f"{path}[{key!r}]") for key, part in parts)), None)
