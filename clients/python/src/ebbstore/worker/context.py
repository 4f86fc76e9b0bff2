"""What handlers get. Each is good until its handler returns."""

from asyncio import Future
from typing import Generic, TypeVar

from ebbstore.arguments import Key, to_bytes
from ebbstore.descriptors import EVENT_TIME, TimeDomain
from ebbstore.errors import invalid
from ebbstore.results import Erased
from ebbstore.scopes import KeyScope, bind_unkeyed
from ebbstore.states import OperatorState, State
from ebbstore.wire import Reader, WithoutFolds, is_write
from ebbstore.worker.invocation import Invocation
from ebbstore.worker.origin import EventOrigin
from ebbstore.worker.progress import NO_TIME

Out_contra = TypeVar("Out_contra", contravariant=True)
H = TypeVar("H")
T = TypeVar("T")


class Emitter(Generic[Out_contra]):
    _invocation: Invocation

    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation

    def emit(self, value: Out_contra) -> None:
        """Queues an output, which goes to the sink just before the commit."""
        self._invocation.emit(value)


class BroadcastContext(Emitter[Out_contra]):
    def __init__(self, invocation: Invocation, time_ms: int | None) -> None:
        super().__init__(invocation)
        self.time_ms = time_ms

    def __getitem__(self, state: OperatorState[H, object]) -> H:
        return bind_unkeyed(state, self._invocation, b"", self.time_ms)


class Context(KeyScope, Emitter[Out_contra]):
    """The current key's state and timers. Writes need no `await`: a failure stops the commit."""

    def __init__(self, invocation: Invocation, key: bytes, namespace: bytes, time_ms: int | None) -> None:
        KeyScope.__init__(self, invocation, key, namespace, time_ms)
        self._invocation = invocation
        self.time_ms = time_ms
        """The event time that state is read and written as of."""

    @property
    def key(self) -> str:
        """The current key, read as UTF-8."""
        return self._key.decode()

    @property
    def key_bytes(self) -> bytes:
        return self._key

    @property
    def watermark_ms(self) -> int | None:
        watermark_ms = self._invocation.watermark_ms
        return None if watermark_ms == NO_TIME else watermark_ms

    def __getitem__(self, state: State[H, object]) -> H:
        """The key's share of that state. State that is not keyed can only be read here."""
        if not state.is_keyed:
            return bind_unkeyed(state, _ReadOnly(self._invocation), self._namespace, self.time_ms)
        return state.bind(self._invocation, self._key, self._address)

    def in_namespace(self, namespace: Key) -> "Context[Out_contra]":
        """The same key's state and timers in another namespace, such as a window."""
        return Context(self._invocation, self._key, to_bytes(namespace), self.time_ms)

    def set_timer(self, time_ms: int, time: TimeDomain[object] = EVENT_TIME) -> Future[None]:
        invocation = self._invocation
        if not invocation.shared.has_timer_handler:
            raise invalid("The job sets a timer, so it needs on_timer.")
        if time != EVENT_TIME:
            invocation.shared.progress.has_processing_timers = True
        elif time_ms <= invocation.passed_ms:
            # In the store it would wait for the next poll. Here it fires straight after this handler.
            deleting = self.delete_timer(time_ms)
            invocation.passed_timers[time_ms, self._namespace] = None
            return deleting
        return super().set_timer(time_ms, time)

    def delete_timer(self, time_ms: int, time: TimeDomain[object] = EVENT_TIME) -> Future[None]:
        if time == EVENT_TIME:
            self._invocation.passed_timers.pop((time_ms, self._namespace), None)
        return super().delete_timer(time_ms, time)

    def erase(self) -> Future[Erased]:
        """Removes the key from every state, with its timers and expiries. Await it before you write again."""
        erasing = super().erase()
        self._invocation.passed_timers.clear()
        self._invocation.unfinished.append(erasing)
        if isinstance(self._invocation.origin, EventOrigin):
            self._invocation.shared.erased_keys.add(self._key)
        return erasing


class _ReadOnly(WithoutFolds):
    """Keys run concurrently, so their writes to shared state would land in an order that a replay changes."""

    is_shared = False

    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation

    def run(self, operation: bytes, read: Reader[T], /) -> Future[T]:
        if is_write(operation):
            raise invalid("Only the handler of a broadcast input can write to state that is not keyed.")
        return self._invocation.run(operation, read)
