"""What a worker does, apart from where it runs."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeAlias, TypeVar

from ebbstore.arguments import Key, to_ms
from ebbstore.descriptors import TimeDomain
from ebbstore.errors import invalid
from ebbstore.events import Expiry, Timer
from ebbstore.results import Keyed
from ebbstore.states import State
from ebbstore.worker.source import Record

if TYPE_CHECKING:
    from ebbstore.worker.context import BroadcastContext, Context, Emitter

Out = TypeVar("Out")
R = TypeVar("R", bound=Record[object])
T = TypeVar("T")
E = TypeVar("E")
C = TypeVar("C")

Handler: TypeAlias = Callable[[T, C], object]
"""A coroutine function or a plain one. What it returns is awaited if it can be."""
Decorator: TypeAlias = Callable[[Handler[T, C]], Handler[T, C]]
Reason: TypeAlias = Literal["late", "unreadable", "oversized", "future"]


@dataclass(frozen=True)
class Rejection:
    reason: Reason
    message: str
    input: str
    record: Record[object]


@dataclass(frozen=True, eq=False)
class Input:
    """An input as the runtime sees it: `Job.input` has checked that its functions fit one another."""

    name: str
    decode: Callable[[Any], object]
    key: Callable[[Any], Key] | None
    time: Callable[[Any], int] | None
    on_record: Handler[Any, Any]
    disorder_ms: int
    idle_after_s: float

    @property
    def has_watermark(self) -> bool:
        return self.key is not None and self.time is not None


class Job(Generic[Out]):
    """States, inputs and handlers. `Out` is the type of what the handlers emit."""

    def __init__(
        self, states: Iterable[State[object, object]], *, watermark_step: timedelta = timedelta(seconds=1)
    ) -> None:
        """Watermarks move in steps of `watermark_step`, and events fire at those steps."""
        self.states = list(states)
        self.watermark_step_ms = to_ms(watermark_step, "watermark_step")
        self.inputs: dict[str, Input] = {}
        self.timer_handler: Handler[Timer, Context[Out]] | None = None
        self.expiry_handlers: dict[str, Handler[Expiry, Context[Out]]] = {}
        self.rejection_handler: Handler[Rejection, Emitter[Out]] | None = None

    def input(
        self,
        name: str,
        *,
        decode: Callable[[R], T],
        key: Callable[[T], Key],
        time: Callable[[T], int] | None = None,
        disorder: timedelta = timedelta(0),
        idle_after: timedelta | None = None,
    ) -> Decorator[T, Context[Out]]:
        """Declares an input, and its handler. The name is also that of its position and its watermark.

        If `decode`, `key` or `time` raises, the record is rejected as unreadable. One whose time is more than
        `disorder` behind the input's highest is late. After `idle_after` without a record, the input holds
        back neither the watermark nor the other inputs.
        """
        return self._declare(name, decode, key, time, disorder, idle_after)

    def broadcast(
        self,
        name: str,
        *,
        decode: Callable[[R], T],
        time: Callable[[T], int] | None = None,
        idle_after: timedelta | None = None,
    ) -> Decorator[T, BroadcastContext[Out]]:
        """Declares an input that every store reads in full, such as rules. Its handler runs alone."""
        return self._declare(name, decode, None, time, timedelta(0), idle_after)

    def on_timer(self, handler: Handler[Timer, Context[Out]]) -> Handler[Timer, Context[Out]]:
        self.timer_handler = handler
        return handler

    def on_expiry(self, state: State[object, E]) -> Decorator[Keyed[E], Context[Out]]:
        """For each expired entry of a `notify_on_expiry` state, with its last value."""

        def register(handler: Handler[Keyed[E], Context[Out]]) -> Handler[Keyed[E], Context[Out]]:
            self.expiry_handlers[state.name] = lambda expiry, context: handler(
                Keyed(expiry.key, expiry.namespace, expiry.entry(state)), context
            )
            return handler

        return register

    def on_rejected(self, handler: Handler[Rejection, Emitter[Out]]) -> Handler[Rejection, Emitter[Out]]:
        """Required: gets each record that no input's handler does."""
        self.rejection_handler = handler
        return handler

    def check(self) -> None:
        if not self.inputs:
            raise invalid("The job has no input.")
        if not self.rejection_handler:
            raise invalid("The job needs on_rejected, so that no late or unreadable record goes unseen.")
        for state in self.states:
            if state.descriptor.notify_on_expiry and state.name not in self.expiry_handlers:
                raise invalid(f"State {state.name!r} notifies on expiry, so the job needs on_expiry for it.")

    def notifies_in(self, time: TimeDomain[object]) -> bool:
        descriptors = (state.descriptor for state in self.states)
        return any(each.notify_on_expiry and each.time_domain == time.number for each in descriptors)

    def _declare(
        self,
        name: str,
        decode: Callable[[R], T],
        key: Callable[[T], Key] | None,
        time: Callable[[T], int] | None,
        disorder: timedelta,
        idle_after: timedelta | None,
    ) -> Decorator[T, C]:
        disorder_ms = to_ms(disorder, "disorder", 0)
        idle_after_s = math.inf if idle_after is None else to_ms(idle_after, "idle_after") / 1000

        def register(handler: Handler[T, C]) -> Handler[T, C]:
            if name in self.inputs:
                raise invalid(f"Two inputs are named {name!r}.")
            self.inputs[name] = Input(name, decode, key, time, handler, disorder_ms, idle_after_s)
            return handler

        return register
