"""What a store, a batch, an owner and a handler have in common."""

from asyncio import Future
from collections.abc import Iterable
from datetime import timedelta
from typing import Literal, TypeVar

from ebbstore.arguments import Key, positive, to_bytes
from ebbstore.bulk import Items, common_part, gets_of, puts_of
from ebbstore.descriptors import EVENT_TIME, TimeDomain, check_time_domain
from ebbstore.errors import invalid
from ebbstore.events import Event, Events, read_events
from ebbstore.results import Clocks, Entry, Erased, Outcome, read_clocks, read_nothing, read_outcome
from ebbstore.states import KeyedState, OperatorState, State, ValueState
from ebbstore.v1 import operation_pb2 as pb
from ebbstore.wire import ERASE_KEY, BulkChannel, Channel, Reader, Unfinished, address_of

H = TypeVar("H")
T = TypeVar("T")


class KeyScope:
    """One key in one namespace, as of one event time."""

    __slots__ = ("_address", "_channel", "_key", "_namespace")

    def __init__(self, channel: Channel, key: bytes, namespace: bytes, event_time_ms: int | None) -> None:
        self._channel = channel
        self._key = key
        self._namespace = namespace
        self._address = address_of(key, namespace, event_time_ms)

    def __getitem__(self, state: KeyedState[H, object]) -> H:
        """The key's share of that state."""
        return state.bind(self._channel, self._key, self._address)

    def set_timer(self, time_ms: int, time: TimeDomain[object] = EVENT_TIME) -> Future[None]:
        """A timer is its key, namespace, clock and time: setting it twice makes one."""
        return self._run_timer(pb.Operation(set_timer=_timer_of(time_ms, time)))

    def delete_timer(self, time_ms: int, time: TimeDomain[object] = EVENT_TIME) -> Future[None]:
        return self._run_timer(pb.Operation(delete_timer=_timer_of(time_ms, time)))

    def erase(self) -> Future[Erased]:
        """Removes the key from every state and namespace, with its timers and expiries. It makes no event."""
        if self._channel.is_folding(self._key):
            raise invalid("Await the key's custom folds before you erase it.")
        operation = address_of(self._key, b"", None) + ERASE_KEY
        total = Erased(0, 0)

        def read(result: pb.Result) -> Erased:
            nonlocal total
            total = Erased(total.entries + result.erased.entries, total.timers + result.erased.timers)
            if result.erased.more:
                raise Unfinished(operation)
            return total

        return self._channel.run(operation, read)

    def _run_timer(self, operation: pb.Operation) -> Future[None]:
        operation.key, operation.namespace = self._key, self._namespace
        return self._channel.run(operation.SerializeToString(), read_nothing)


def _timer_of(time_ms: int, time: TimeDomain[object]) -> pb.Timer:
    return pb.Timer(time_domain=check_time_domain(time).number, time_ms=_whole(time_ms, "The timer's time"))


def _whole(number: int, what: str) -> int:
    """Protobuf would take None for 0."""
    if number is None:
        raise invalid(f"{what} is None.")
    return number


class Operations:
    def __init__(self, channel: BulkChannel) -> None:
        self._channel = channel

    def key(self, key: Key, *, namespace: Key = b"", event_time_ms: int | None = None) -> KeyScope:
        """The state and timers of one key. Storing in event-time state needs `event_time_ms`."""
        encoded_namespace = namespace if type(namespace) is bytes else to_bytes(namespace)
        return KeyScope(self._channel, to_bytes(key), encoded_namespace, event_time_ms)

    def __getitem__(self, state: OperatorState[H, object]) -> H:
        """State that is not keyed."""
        return self.operator(state)

    def operator(
        self, state: OperatorState[H, object], *, namespace: Key = b"", event_time_ms: int | None = None
    ) -> H:
        """The same, in a namespace or as of an event time."""
        return bind_unkeyed(state, self._channel, to_bytes(namespace), event_time_ms)

    def get_many(
        self,
        state: ValueState[T],
        keys: Iterable[Key],
        *,
        namespace: Key = b"",
        event_time_ms: int | None = None,
        peek: bool = False,
    ) -> Future[list[T | None]]:
        """The value of each key in order, or None where it is absent. If any read fails, the call does."""
        common = common_part(state, self._channel.is_shared, namespace, event_time_ms)
        return self._channel.run_many(gets_of(common, keys, peek), state.shape.read_value)

    def get_many_entries(
        self,
        state: ValueState[T],
        keys: Iterable[Key],
        *,
        namespace: Key = b"",
        event_time_ms: int | None = None,
        peek: bool = False,
    ) -> Future[list[Entry[T] | None]]:
        """As `get_many`, with each value's timestamp and deadline."""
        common = common_part(state, self._channel.is_shared, namespace, event_time_ms)
        return self._channel.run_many(gets_of(common, keys, peek), state.shape.read_entry)

    def put_many(
        self,
        state: ValueState[T],
        items: Items[T],
        *,
        namespace: Key = b"",
        event_time_ms: int | None = None,
        ttl: timedelta | None = None,
    ) -> Future[list[Outcome]]:
        """Puts each value in order. If any put fails, the call does, but on a store the others stand."""
        common = common_part(state, self._channel.is_shared, namespace, event_time_ms, ttl)
        return self._channel.run_many(puts_of(common, state, items), read_outcome)

    def poll_events(self, limit: int | None = None) -> Future[Events]:
        """The timers, expiries and closed windows that are due. They stay due until acknowledged."""
        poll = pb.PollEvents(limit=0 if limit is None else positive(limit, "The limit"))
        return self._poll(pb.Operation(poll_events=poll).SerializeToString())

    def ack_events(self, events: Iterable[Event]) -> Future[None]:
        return self._run(pb.Operation(ack_events={"tokens": [event.token for event in events]}), read_nothing)

    def advance_watermark(self, time_ms: int | Literal["idle"], input: str = "") -> Future[Clocks]:
        """`idle` leaves the input out of the store's watermark until it advances again."""
        progress = pb.AdvanceWatermark(idle={}) if time_ms == "idle" else pb.AdvanceWatermark(time_ms=time_ms)
        progress.input = input
        return self._run(pb.Operation(advance_watermark=progress), read_clocks)

    def set_clock(self, time_ms: int) -> Future[None]:
        """Moves processing time, in a store that was opened with `manual_clock`."""
        return self._run(pb.Operation(set_clock={"time_ms": _whole(time_ms, "The time")}), read_nothing)

    def _poll(self, poll: bytes) -> Future[Events]:
        return self._channel.run(poll, read_events)

    def _run(self, operation: pb.Operation, read: Reader[T]) -> Future[T]:
        return self._channel.run(operation.SerializeToString(), read)


class AtomicOperations(Operations):
    """Operations that commit together, and so can carry a source's position."""

    def set_position(self, source: str, offset: int, *, expected: int | None = None) -> Future[None]:
        """Records where to resume a source.

        Fails with POSITION_MISMATCH unless the stored offset is `expected` (0 if none) or, without that,
        unless the offset moves forward.
        """
        position = pb.SetPosition(
            source=source, offset=_whole(offset, "The offset"), expected_offset=expected
        )
        return self._run(pb.Operation(set_position=position), read_nothing)


def bind_unkeyed(state: State[H, object], channel: Channel, namespace: bytes, event_time_ms: int | None) -> H:
    """The server would take a keyed state here for that of the empty key, which all would then share."""
    if state.is_keyed:
        raise invalid(f"{state!r} needs a key, and there is none here.")
    return state.bind(channel, b"", address_of(b"", namespace, event_time_ms))
