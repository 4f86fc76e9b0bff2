"""What a worker does, apart from where it runs."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass
from datetime import timedelta
from enum import Enum
from inspect import iscoroutinefunction
from typing import TYPE_CHECKING, Final, Generic, Literal, TypeAlias, TypeVar, cast, overload

from ebbstore.arguments import Key, to_ms
from ebbstore.codecs import Codec
from ebbstore.errors import invalid
from ebbstore.events import ClosedWindow, Expiry, Timer
from ebbstore.results import Keyed, Window
from ebbstore.states import State, check_codec
from ebbstore.v1.job_service_pb2 import JobInput
from ebbstore.windowed_states import WindowedState
from ebbstore.worker.context import BroadcastContext, Context, Emitter
from ebbstore.worker.source import Record

if TYPE_CHECKING:
    from ebbstore.worker.call import Call
    from ebbstore.worker.signatures import BlockingContext, BroadcastDecorator, KeyedDecorator, KeyedHandler

Out = TypeVar("Out")
R = TypeVar("R", bound=Record[object])
T = TypeVar("T")
E = TypeVar("E")

_Reader: TypeAlias = Callable[[object], object]
Reason: TypeAlias = Literal["late", "unreadable", "oversized", "future", "unstorable"]


class Skip(Enum):
    SKIP = "skip"


SKIP: Final = Skip.SKIP
"""What `decode` returns to pass over a record on purpose."""


@dataclass(frozen=True)
class Rejection:
    reason: Reason
    message: str
    input: str
    record: Record[object]


class HandlerError(Exception):
    """A handler raised, or one of its operations failed. Nothing since the last commit was kept."""

    input: str | None = None
    """Set, with `offset`, if it was a record's handler."""
    offset: int | None = None


class Handler:
    """A handler as the runtime sees it. The job's decorators have checked its types."""

    def __init__(self, function: object, context_class: Callable[[Call], Emitter[object]] = Context) -> None:
        self.function = cast("Callable[[object, object], object]", function)
        self.context_class = context_class
        self.is_plain = context_class is not Emitter and not iscoroutinefunction(function)
        """It runs on a thread, and its reads block. The handler of rejected records has nothing to read."""

    def after(self, decode: Callable[[T], object]) -> Handler:
        """Returns a handler that first decodes its subject. A failure to do so is then that of its call."""
        handler, handle = copy(self), self.function
        handler.function = lambda subject, context: handle(decode(cast(T, subject)), context)
        return handler


@dataclass(frozen=True, eq=False)
class Input:
    declaration: JobInput
    decode: _Reader
    key: _Reader | None
    time: _Reader | None
    handler: Handler
    late_handler: Handler | None
    codec: Codec[object] | None
    """Set if the input is ordered."""


class Job(Generic[Out]):
    """States, inputs and handlers. `Out` is the type of what the handlers emit."""

    def __init__(
        self, states: Iterable[State[object, object]], *, watermark_step: timedelta = timedelta(seconds=1)
    ) -> None:
        """Watermarks move in steps of `watermark_step`, and events fire at those steps."""
        self.states = list(states)
        self.watermark_step_ms = to_ms(watermark_step, "watermark_step")
        self.inputs: dict[str, Input] = {}
        self.timer_handler: Handler | None = None
        self.expiry_handlers: dict[str, Handler] = {}
        self.window_handlers: dict[str, Handler] = {}
        self.rejection_handler: Handler | None = None

    def input(
        self,
        name: str,
        *,
        decode: Callable[[R], T | Skip],
        key: Callable[[T], Key | int],
        time: Callable[[T], int] | None = None,
        disorder: timedelta = timedelta(0),
        idle_after: timedelta | None = None,
        ordered: Codec[T] | None = None,
        on_late: KeyedHandler[T, Out] | None = None,
    ) -> KeyedDecorator[T, Out]:
        """Declares an input, and its handler. The name is also that of its position and its watermark.

        If `decode`, `key` or `time` raises, the record is rejected as unreadable. One whose time is more than
        `disorder` behind the input's highest is late. After `idle_after` without a record, the input holds
        back neither the watermark nor the other inputs.

        With a codec in `ordered`, decoded records wait in the store for the watermark, and are handled in
        time order. `on_late` gets late records in place of `on_rejected`, with their key and state.
        """
        if ordered is not None:
            check_codec(ordered)
        codec = cast("Codec[object] | None", ordered)
        return self._declare(name, decode, key, time, disorder, idle_after, codec, on_late)

    def broadcast(
        self,
        name: str,
        *,
        decode: Callable[[R], T | Skip],
        time: Callable[[T], int] | None = None,
        idle_after: timedelta | None = None,
    ) -> BroadcastDecorator[T, Out]:
        """Declares an input that every store reads in full, such as rules. Its handler runs alone."""
        return self._declare(name, decode, None, time, timedelta(0), idle_after)

    @overload
    def on_timer(
        self, handler: Callable[[Timer, BlockingContext[Out]], None]
    ) -> Callable[[Timer, BlockingContext[Out]], None]: ...
    @overload
    def on_timer(self, handler: Callable[[Timer, Context[Out]], T]) -> Callable[[Timer, Context[Out]], T]: ...
    def on_timer(self, handler: object) -> object:
        self.timer_handler = Handler(handler)
        return handler

    def on_expiry(self, state: State[object, E]) -> KeyedDecorator[Keyed[E], Out]:
        """For each expired entry of a `notify_on_expiry` state, with its last value."""

        def decode(event: Expiry) -> Keyed[E]:
            return Keyed(event.key, event.namespace, event.entry(state))

        return _registrar(self.expiry_handlers, state.name, decode)

    def on_window(self, state: WindowedState[object, object, T]) -> KeyedDecorator[Window[T], Out]:
        """For each window of the state that closes, with its content."""
        if not isinstance(state, WindowedState):
            raise invalid(f"{state!r} has no windows that close.")

        def decode(event: ClosedWindow) -> Window[T]:
            value = event.value(state)
            return Window(event.key, event.namespace, event.start_ms, event.end_ms, value, event.late)

        return _registrar(self.window_handlers, state.name, decode)

    def on_rejected(
        self, handler: Callable[[Rejection, Emitter[Out]], T]
    ) -> Callable[[Rejection, Emitter[Out]], T]:
        """Required: gets each record that no input's handler does. It runs on the event loop."""
        self.rejection_handler = Handler(handler, Emitter)
        return handler

    def check(self) -> None:
        if not self.inputs:
            raise invalid("The job has no input.")
        if not self.rejection_handler:
            raise invalid("The job needs on_rejected, so that no late or unreadable record goes unseen.")
        for state in self.states:
            if state.descriptor.notify_on_expiry and state.name not in self.expiry_handlers:
                raise invalid(f"State {state.name!r} notifies on expiry, so the job needs on_expiry for it.")
            if isinstance(state, WindowedState) and state.name not in self.window_handlers:
                raise invalid(f"State {state.name!r} has windows, so the job needs on_window for it.")

    def _declare(
        self,
        name: str,
        decode: object,
        key: object,
        time: object,
        disorder: timedelta,
        idle_after: timedelta | None,
        codec: Codec[object] | None = None,
        on_late: object = None,
    ) -> Callable[[E], E]:
        declaration = JobInput(
            name=name,
            broadcast=key is None,
            timed=time is not None,
            disorder_ms=to_ms(disorder, "disorder", 0),
            idle_after_ms=0 if idle_after is None else to_ms(idle_after, "idle_after"),
            handles_late=on_late is not None,
            ordered=codec is not None,
        )
        readers = cast("tuple[_Reader, _Reader | None, _Reader | None]", (decode, key, time))

        def register(function: E) -> E:
            if name in self.inputs:
                raise invalid(f"Two inputs are named {name!r}.")
            handler = Handler(function, BroadcastContext if key is None else Context)
            late_handler = None if on_late is None else Handler(on_late)
            self.inputs[name] = Input(declaration, *readers, handler, late_handler, codec)
            return function

        return register


def _registrar(handlers: dict[str, Handler], state: str, decode: Callable[[T], object]) -> Callable[[E], E]:
    def register(function: E) -> E:
        handlers[state] = Handler(function).after(decode)
        return function

    return register
