"""What handlers get. Each is good until its handler returns."""

from __future__ import annotations

from asyncio import Future
from typing import TYPE_CHECKING, Generic, TypeVar

from typing_extensions import Self

from ebbstore.arguments import Key, to_bytes
from ebbstore.descriptors import EVENT_TIME, TimeDomain
from ebbstore.errors import EbbError, invalid
from ebbstore.scopes import KeyScope, bind_unkeyed
from ebbstore.states import OperatorState, State
from ebbstore.v1.operation_pb2 import Operation
from ebbstore.wire import DELETE_EVENT_TIMER, SET_EVENT_TIMER, varint

if TYPE_CHECKING:
    from ebbstore.worker.call import Call

Out_contra = TypeVar("Out_contra", contravariant=True)
H = TypeVar("H")


class Emitter(Generic[Out_contra]):
    _channel: Call

    def __init__(self, call: Call) -> None:
        self._channel = call

    def emit(self, value: Out_contra) -> None:
        """Queues a copy of the value, which goes to the sink just before the commit."""
        self._channel.emit(None, value)

    def emit_to(self, name: str, value: object) -> None:
        """Queues a copy of the value for the side sink of that name."""
        self._channel.emit(name, value)


class BroadcastContext(Emitter[Out_contra]):
    def __init__(self, call: Call) -> None:
        self._channel, self.time_ms = call, call.time_ms

    @property
    def watermark_ms(self) -> int | None:
        return self._channel.watermark_ms

    def __getitem__(self, state: OperatorState[H, object]) -> H:
        return bind_unkeyed(state, self._channel, b"", None)


class KeyedContext(Emitter[Out_contra]):
    _own_time = b""
    """The encoded event time, in a context that `at` has made."""

    def __init__(self, call: Call) -> None:
        self._channel = call
        # The server fills in the key and the time.
        self._key = self._namespace = self._address = b""
        self.time_ms = call.time_ms
        """The event time that state is read and written as of."""

    @property
    def watermark_ms(self) -> int | None:
        return self._channel.watermark_ms

    @property
    def key(self) -> str:
        """The current key, read as UTF-8."""
        return self.key_bytes.decode()

    @property
    def key_bytes(self) -> bytes:
        return self._channel.key or b""

    def in_namespace(self, namespace: Key) -> Self:
        """The same key's state and timers in another namespace, such as one for each product."""
        context = self._copy()
        try:
            context._namespace = to_bytes(namespace)
        except EbbError as error:
            self._channel.note_unstorable(error)
            raise
        context._address = Operation(namespace=context._namespace).SerializeToString()
        return context

    def at(self, event_time_ms: int) -> Self:
        """The same state as of another event time. An event's handler needs it to write to a window."""
        if event_time_ms is None:
            raise invalid("The event time is None.")
        context = self._copy()
        context._own_time = Operation(event_time_ms=event_time_ms).SerializeToString()
        context.time_ms = event_time_ms
        self._channel.inspects_writes = True
        return context

    def _copy(self) -> Self:
        context = type(self)(self._channel)
        context._namespace, context._address = self._namespace, self._address
        context._own_time, context.time_ms = self._own_time, self.time_ms
        return context


class Context(KeyedContext[Out_contra], KeyScope):
    """The current key's state and timers. Writes need no `await`: a failure stops the commit."""

    _channel: Call

    def __getitem__(self, state: State[H, object]) -> H:
        """The key's share of that state. State that is not keyed can only be read here."""
        return state.bind(self._channel, b"", self._address + self._own_time)

    def set_timer(self, time_ms: int, time: TimeDomain[object] = EVENT_TIME) -> Future[None]:
        if time is not EVENT_TIME or type(time_ms) is not int or not 0 <= time_ms < 2**53:
            return super().set_timer(time_ms, time)
        call, encoded = self._channel, varint(time_ms)
        done = call.write(self._address + SET_EVENT_TIMER[len(encoded)] + encoded)
        if time_ms < call.earliest_timer_ms:
            call.earliest_timer_ms = time_ms
        return done

    def delete_timer(self, time_ms: int, time: TimeDomain[object] = EVENT_TIME) -> Future[None]:
        if time is not EVENT_TIME or type(time_ms) is not int or not 0 <= time_ms < 2**53:
            return super().delete_timer(time_ms, time)
        encoded = varint(time_ms)
        return self._channel.write(self._address + DELETE_EVENT_TIMER[len(encoded)] + encoded)
