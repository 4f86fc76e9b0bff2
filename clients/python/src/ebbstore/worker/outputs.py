"""Holds what handlers emit, until the server has named it and put it in order."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from copy import deepcopy
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import TypeAlias
from uuid import UUID

from ebbstore.v1.job_service_pb2 import Emission
from ebbstore.worker.source import Output

Emitted: TypeAlias = list[tuple[str | None, object]]
"""One call's outputs, each with the name of its sink. The main sink's name is None."""

_IMMUTABLE = frozenset((str, bytes, int, float, bool, type(None), date, datetime, timedelta, Decimal, UUID))


def copy_output(value: object) -> object:
    """Returns a deep copy. A part that cannot be copied, such as an open file, is passed on as it is."""
    if type(value) in _IMMUTABLE or (isinstance(value, tuple) and _IMMUTABLE.issuperset(map(type, value))):
        return value
    try:
        if type(value) is dict:
            return {
                key: part if type(part) in _IMMUTABLE else copy_output(part) for key, part in value.items()
            }
        if type(value) is list or type(value) is tuple:
            return type(value)([part if type(part) in _IMMUTABLE else copy_output(part) for part in value])
        return deepcopy(value)
    except TypeError:
        return value


class Outputs:
    def __init__(self, store: str) -> None:
        self.by_call: dict[int, tuple[bytes | None, Emitted]] = {}
        """The key and the outputs of each call that has returned."""
        self._store = store
        self._by_sink: defaultdict[str | None, list[Output[object]]] = defaultdict(list)

    def name(self, emissions: Iterable[Emission]) -> None:
        store, by_sink = self._store, self._by_sink
        for emission in emissions:
            key, emitted = self.by_call.pop(emission.call)
            time_ms = emission.time_ms if emission.HasField("time_ms") else None
            index = emission.first_index
            for sink, value in emitted:
                by_sink[sink].append(Output(f"{store}/{emission.id}#{index}", key, value, time_ms))
                index += 1

    def take(self) -> Mapping[str | None, list[Output[object]]]:
        """Returns the named outputs of each sink, and forgets them."""
        by_sink, self._by_sink = self._by_sink, defaultdict(list)
        return by_sink
