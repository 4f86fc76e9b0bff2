"""Serves the state of a partitioned job from another process."""

from collections.abc import Callable, Coroutine, Iterable, Sequence
from typing import TypeVar

from ebbstore.arguments import Key, to_bytes
from ebbstore.bulk import gets_of, pairs_of
from ebbstore.client import Client
from ebbstore.errors import EbbError, invalid
from ebbstore.handles import SingleHandle
from ebbstore.lookup import look_up
from ebbstore.restoring import Partitioner, partitioner_of
from ebbstore.results import Entry, Reading, as_of
from ebbstore.states import AnyMapState, KeyedState, State
from ebbstore.v1.operation_pb2 import Operation, Result
from ebbstore.v1.state_service_pb2 import LookupRequest

T = TypeVar("T")
K = TypeVar("K")

_CALL_OPERATIONS = 1000


class JobReader:
    """Peeks at keys, each in the store of its partition, on whichever server has that store."""

    def __init__(
        self, clients: Sequence[Client], stores: Sequence[str], partitioner: Partitioner | None = None
    ) -> None:
        """Give a client for each server, and the stores in partition order. One needs no partitioner."""
        if not isinstance(clients, Sequence) or not clients:
            raise invalid("Give the clients as a list, with one for each server.")
        if isinstance(stores, str) or not stores:
            raise invalid("Give the stores as a list of names, in the order of their partitions.")
        self._connections = [client._connection for client in clients]
        self._header = LookupRequest(
            stores=stores, partitioner=None if partitioner is None else partitioner_of(partitioner)
        ).SerializeToString()

    def get_many(
        self,
        state: KeyedState[SingleHandle[T], Entry[T]],
        keys: Iterable[Key],
        *,
        namespace: Key = b"",
        event_time_ms: int | None = None,
        timeout: float | None = None,
    ) -> Coroutine[object, None, list[Reading[T]]]:
        """Each key's value or aggregate, in order. Each key fails alone."""
        gets = gets_of(_common_part(state, namespace, event_time_ms), keys, peek=False)
        return self._read(gets, state.read_entry, timeout)

    def get_many_from_map(
        self,
        state: AnyMapState[object, K, T],
        keys: Iterable[tuple[Key, K]],
        *,
        namespace: Key = b"",
        event_time_ms: int | None = None,
        timeout: float | None = None,
    ) -> Coroutine[object, None, list[Reading[T]]]:
        """The same, for pairs of a key and a map key."""
        if not isinstance(state, AnyMapState):
            raise invalid(f"{state!r} is not a map. Use get_many.")
        common = _common_part(state, namespace, event_time_ms)
        gets = [
            common + Operation(key=key, get={"map_key": state.keys.encode(map_key)}).SerializeToString()
            for key, map_key in pairs_of(keys, "Give the keys as pairs of a key and a map key.")
        ]
        return self._read(gets, state.read_entry, timeout)

    async def _read(
        self, gets: list[bytes], read: Callable[[Result], Entry[T] | None], timeout_s: float | None
    ) -> list[Reading[T]]:
        readings: list[Reading[T]] = []
        for first in range(0, len(gets), _CALL_OPERATIONS):
            request = LookupRequest.FromString(self._header)
            request.operations.extend(map(Operation.FromString, gets[first : first + _CALL_OPERATIONS]))
            answers = await look_up(self._connections, request, timeout_s)
            readings += [_reading_of(answer, read) for answer in answers]
        return readings


def _common_part(state: State[object, object], namespace: Key, event_time_ms: int | None) -> bytes:
    if not state.is_keyed:
        raise invalid(f"{state!r} is not keyed, so it has no partition. Open one store read-only for it.")
    place = Operation(namespace=to_bytes(namespace), event_time_ms=event_time_ms)
    return state.prefixes[True] + place.SerializeToString()


def _reading_of(answer: Result | EbbError, read: Callable[[Result], Entry[T] | None]) -> Reading[T]:
    if isinstance(answer, EbbError):
        return Reading(None, None, answer)
    try:
        return Reading(read(answer), as_of(answer))
    except EbbError as error:
        return Reading(None, None, error)
