"""One call of a handler: the channel of its state handles, and its reports to the server."""

from __future__ import annotations

import asyncio
import contextvars
from asyncio import Future
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable, Iterator
from time import perf_counter_ns
from typing import TYPE_CHECKING, Generic, TypeVar, cast

from typing_extensions import Self

from ebbstore.errors import EbbError, closed, invalid
from ebbstore.results import Outcome, Shape, read_outcome
from ebbstore.tasks import mark_seen
from ebbstore.transport.operation_stream import OPERATION_BYTES, too_large
from ebbstore.v1.job_service_pb2 import (
    FAULT_OVERSIZED,
    FAULT_THROWN,
    FAULT_UNSTORABLE,
    Fault,
    Report,
    RunRequest,
)
from ebbstore.v1.operation_pb2 import Operation, Result
from ebbstore.v1.state_descriptor_pb2 import TIME_DOMAIN_EVENT
from ebbstore.wire import (
    OPERATION_HEAD,
    PUT_HEAD,
    BySize,
    Channel,
    LateFold,
    Reader,
    Unfinished,
    field_head,
    varint,
)
from ebbstore.worker.job import Handler
from ebbstore.worker.outputs import Emitted, copy_output

if TYPE_CHECKING:
    from ebbstore.worker.context import Emitter
    from ebbstore.worker.session import Session

T = TypeVar("T")

_REPORT_BYTES = 1 << 20
_MESSAGE_CHARACTERS = 250  # A fault's message may take 1,000 bytes.
_READS = frozenset(("get", "range", "expect"))
_UNANSWERED = frozenset(("put", "append", "replace", "remove", "clear", "set_timer", "delete_timer"))
_ABSENT = Result()

_REPORT_HEAD = BySize(lambda size: field_head(RunRequest.REPORTS_FIELD_NUMBER, size))
_CALL_TAG = varint(Report.CALL_FIELD_NUMBER << 3)
_ELAPSED_TAG = varint(Report.ELAPSED_US_FIELD_NUMBER << 3)
_OUTPUTS_TAG = varint(Report.OUTPUTS_FIELD_NUMBER << 3)
_ASKING = Report(running=True, wants_results=True).SerializeToString()
_HANDING_BACK = Report(hands_back=True).SerializeToString()


class Chain:
    """What the calls of one chain share. States are known by their address, as their handles have it."""

    echoed: frozenset[bytes] = frozenset()
    earliest_timer_ms: float = float("inf")

    def __init__(self) -> None:
        self.carried: dict[bytes, Result | bytes] = {}
        """The server's entry, or the value that a call has put since."""


class Answer(Future[T], Generic[T]):
    """An operation's result. The server is asked for it only once somebody waits for it."""

    call: Call
    read: Reader[T]

    def add_done_callback(
        self, fn: Callable[[Self], object], /, *, context: contextvars.Context | None = None
    ) -> None:
        """This is how `await`, `gather` and `wait` wait."""
        self.demand()
        super().add_done_callback(fn, context=context)

    def result(self) -> T:
        self.demand()
        return super().result()

    def demand(self) -> None:
        if not self.done() and self not in (self.call.unsettled or ()):
            self.call.ask()
            if self.call.is_over:
                self.refuse(_misuse())

    def settle(self, result: Result) -> None:
        try:
            value = self.read(result)
        except Unfinished as rest:
            self.call.continue_with(rest.operation, self)
        except Exception as error:
            self.refuse(error)
        else:
            if not self.done():
                self.set_result(value)

    def refuse(self, error: Exception) -> None:
        if not self.done():
            self.set_exception(error)
            mark_seen(self)


class Call(Channel):
    """Only one thread uses a call at a time: while the event loop works on it, the handler's thread waits."""

    # Most calls keep these defaults, which then cost nothing to set.
    is_shared = False
    is_over = False
    is_blocking = False
    """Operations return values instead of futures, since a plain handler is running."""
    next: Call | None = None
    record: int | None = None
    unsettled: set[Future[object]] | None = None
    """The answers that were asked for and the folds that had to wait. The call lasts until they are done."""
    _answers: dict[int, Answer[object]] | None = None
    _emitted: Emitted | None = None
    _fault: tuple[Fault, BaseException] | None = None
    _last_fold: Future[object] | None = None
    _has_own_ttl = False
    _size_bytes = 0

    def __init__(
        self,
        session: Session,
        id: int,
        chain: Chain,
        handler: Handler,
        subject: object,
        context_class: Callable[[Call], Emitter[object]],
        key: bytes | None,
        time_ms: int | None,
        watermark_ms: int | None,
    ) -> None:
        self._session = session
        self._id = id
        self._chain = chain
        self.handler = handler
        self._subject = subject
        self._context_class = context_class
        self.key = key
        self.time_ms = time_ms
        self.watermark_ms = watermark_ms
        self._operations: list[bytes] = []

    def start(self) -> object:
        """Calls the handler, and returns what it does."""
        self._started_ns = perf_counter_ns()
        return self.handler.function(self._subject, self._context_class(self))

    def fail(self, error: BaseException, fault: Fault = FAULT_THROWN) -> None:
        """The first fault counts, even if the handler catches its error."""
        self._fault = self._fault or (fault, error)

    def finish(self) -> Call | None:
        """Sends the last report. Returns the chain's next call, unless the rest is handed back."""
        self.is_over = True
        session, following = self._session, self.next
        elapsed_us = min((perf_counter_ns() - self._started_ns) // 1000, 0xFFFFFFFF)
        fields = _ELAPSED_TAG + varint(elapsed_us)
        if self._fault:
            self._report_fault(fields, *self._fault)
            return None
        if self.record is not None:
            del session.arrivals[self.record]
        if self._emitted:
            session.outputs.by_call[self._id] = self.key, self._emitted
            fields += _OUTPUTS_TAG + varint(len(self._emitted))
        if following and (
            self._has_own_ttl
            or (
                following.watermark_ms is not None and self._chain.earliest_timer_ms <= following.watermark_ms
            )
        ):
            fields, following = fields + _HANDING_BACK, None
        self._report(fields)
        return following

    def emit(self, sink: str | None, value: object) -> None:
        if self.is_over:
            raise _misuse()
        if self._session.sink_of(sink) is None:
            wanted = "a sink" if sink is None else f"a side sink named {sink!r}"
            raise invalid(f"The job emits output, so the worker needs {wanted}.")
        self._emitted = self._emitted or []
        self._emitted.append((sink, copy_output(value)))

    def run(self, operation: bytes, read: Reader[T], /) -> Future[T]:
        if self.is_over:
            raise _misuse()
        chain = self._chain
        address, is_peek = self._session.gets.get(operation) or (b"", False)
        entry = chain.carried.get(address)
        if entry is None:
            return self._run_on_server(operation, read)
        # Only the server knows the timestamp of an entry that was put or renewed.
        if type(entry) is bytes or address in chain.echoed:
            if getattr(read, "__func__", None) is not Shape.read_value:
                return self._run_on_server(operation, read)
            if address in chain.echoed and not is_peek:
                self._add(operation)
        value = read(Result(entry={"value": entry}) if isinstance(entry, bytes) else entry)
        if self.is_blocking:
            return cast("Future[T]", value)
        future: Future[T] = Future(loop=self._session.loop)
        future.set_result(value)
        return future

    def put(self, address: bytes, value: bytes, /) -> Future[Outcome]:
        operation = address + PUT_HEAD[len(value)] + value
        if address not in self._chain.carried:
            return self._run_on_server(operation, read_outcome)
        self._add(operation)
        self._chain.carried[address] = value
        return self._session.stored[self.is_blocking]

    def change_timer(self, operation: bytes, set_at_ms: int | None = None) -> Future[None]:
        self._add(operation)
        if set_at_ms is not None and set_at_ms < self._chain.earliest_timer_ms:
            self._chain.earliest_timer_ms = set_at_ms
        return self._session.done[self.is_blocking]

    def note_unstorable(self, error: Exception, /) -> None:
        self.fail(error, FAULT_UNSTORABLE)

    def iterate(self, entries: AsyncIterator[T], /) -> AsyncIterator[T]:
        return cast("AsyncIterator[T]", self._iterate_blocking(entries)) if self.is_blocking else entries

    def is_folding(self, key: bytes, /) -> bool:
        return self._last_fold is not None and not self._last_fold.done()

    def fold(self, key: bytes, work: Callable[[], Awaitable[T]], /) -> Future[T]:
        """Needs no task, so that a fold of carried state is done when this returns."""
        if self.is_over:
            raise _misuse()
        earlier = self._last_fold if self.is_folding(key) else None
        folded: Future[T | None] = Future(loop=self._session.loop)

        async def in_turn() -> T | None:
            if earlier:
                await earlier
            try:
                return await work()
            except LateFold:
                return None

        def step(_: object = None) -> None:
            try:
                self._advance(steps).add_done_callback(step)
            except StopIteration as stop:
                folded.set_result(stop.value)
            except Exception as error:
                self.fail(error)
                folded.set_exception(error)
                mark_seen(folded)

        steps = in_turn()
        step()
        if folded.done():
            return cast("Future[T]", folded)
        self._last_fold = cast("Future[object]", folded)
        self._keep_until([self._last_fold])
        # Like any other operation, it goes on if whoever awaits it is cancelled.
        shielded = asyncio.shield(folded)
        shielded.add_done_callback(mark_seen)
        return cast("Future[T]", shielded)

    def ask(self) -> None:
        """Reports the operations so far, and asks for their results. A handler's thread waits for those."""
        if self.is_over:
            return
        if not self._session.is_loop_thread():
            self._session.threads.wait_for(self._ask_and_settle())
            return
        answers, self._answers = self._answers or {}, None
        self._keep_until(answers.values())
        self._session.expect(map(answers.get, range(len(self._operations) // 2)))
        self._report(_ASKING)
        self._operations, self._size_bytes = [], 0

    def continue_with(self, operation: bytes, answer: Answer[T]) -> None:
        """Runs the next operation of a result that takes several, such as the pages of a list."""
        if self.is_over:
            answer.refuse(_misuse())
        else:
            self._add(operation, answer)
            self.ask()

    async def settle(self) -> None:
        while waiting := [future for future in self.unsettled or () if not future.done()]:
            await asyncio.wait(waiting)

    async def _ask_and_settle(self) -> None:
        self.ask()
        await self.settle()

    def _keep_until(self, futures: Iterable[Future[object]]) -> None:
        self.unsettled = {*futures, *(each for each in self.unsettled or () if not each.done())}

    def _run_on_server(self, encoded: bytes, read: Reader[T]) -> Future[T]:
        operation = Operation.FromString(encoded)
        action = operation.WhichOneof("action")
        if action not in _READS:
            self._note_write(operation, action)
        if action in _UNANSWERED and not (
            action == "put" and (operation.put.if_absent or operation.put.if_newer)
        ):
            self._add(encoded)
            return cast(
                "Future[T]",
                (self._session.stored if read is read_outcome else self._session.done)[self.is_blocking],
            )
        answer: Answer[T] = Answer(loop=self._session.loop)
        answer.call, answer.read = self, read
        self._add(encoded, answer)
        if action == "erase_key":
            # A large key takes several operations, and only their results say so.
            answer.demand()
        return cast("Future[T]", answer.result()) if self.is_blocking and action != "add" else answer

    def _note_write(self, operation: Operation, action: str | None) -> None:
        """Keeps the chain true to what the server will hold."""
        chain, address = self._chain, self._session.keyed_addresses.get(operation.state)
        if operation.state in self._session.unkeyed_states and self.key is not None:
            raise invalid("Only the handler of a broadcast input can write to state that is not keyed.")
        self._has_own_ttl |= operation.HasField("ttl_ms")
        if action == "erase_key":
            chain.carried.clear()
        elif action == "set_timer" and operation.set_timer.time_domain == TIME_DOMAIN_EVENT:
            chain.earliest_timer_ms = min(chain.earliest_timer_ms, operation.set_timer.time_ms)
        elif address in chain.carried and not operation.namespace:
            if action == "clear":
                chain.carried[address] = _ABSENT
            else:
                del chain.carried[address]

    def _add(self, operation: bytes, answer: Answer[T] | None = None) -> None:
        if self.is_over:
            raise _misuse()
        size_bytes = len(operation)
        if self._size_bytes + size_bytes > _REPORT_BYTES:
            if size_bytes > OPERATION_BYTES:
                self.fail(error := too_large(size_bytes), FAULT_OVERSIZED)
                raise error
            if self._operations:
                self.ask()
        if answer is not None:
            self._answers = self._answers or {}
            self._answers[len(self._operations) // 2] = cast("Answer[object]", answer)
        self._size_bytes += size_bytes
        self._operations += OPERATION_HEAD[size_bytes], operation

    def _report(self, fields: bytes) -> None:
        report = b"".join([_CALL_TAG, varint(self._id), *self._operations, fields])
        self._session.unsent.append(_REPORT_HEAD[len(report)] + report)

    def _report_fault(self, fields: bytes, fault: Fault, error: BaseException) -> None:
        if fault == FAULT_THROWN or self.record is None:
            self._session.causes[self._id] = error
        message = (error.message if isinstance(error, EbbError) else repr(error))[:_MESSAGE_CHARACTERS]
        self._operations = []
        self._report(
            fields
            + Report(fault=fault, message=message.encode(errors="replace").decode()).SerializeToString()
        )

    def _advance(self, steps: Coroutine[object, None, object]) -> Future[object]:
        """Runs a handle's coroutine until it has to wait, and returns what it waits for.

        It raises StopIteration at the coroutine's end. On a handler's thread it waits, and so always does.
        """
        was_blocking, self.is_blocking = self.is_blocking, False
        try:
            while True:
                awaited = cast("Future[object]", steps.send(None))
                if isinstance(awaited, Answer):
                    awaited.demand()
                if not awaited.done():
                    return awaited
        finally:
            self.is_blocking = was_blocking

    def _iterate_blocking(self, entries: AsyncIterator[T]) -> Iterator[T]:
        while True:
            try:
                self._advance(cast("Coroutine[object, None, object]", anext(entries)))
            except StopIteration as stop:
                yield stop.value
            except StopAsyncIteration:
                return


def _misuse() -> Exception:
    return closed("A context was used after its handler returned. Await what the handler starts.")
