"""One call of a handler: the channel of its state handles, and its reports to the server."""

from __future__ import annotations

import asyncio
from asyncio import Future
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator, Sequence
from math import inf
from time import perf_counter_ns
from typing import TYPE_CHECKING, TypeAlias, TypeVar, cast

from ebbstore.errors import EbbError, closed, invalid
from ebbstore.results import Outcome, Shape, read_outcome
from ebbstore.tasks import mark_seen
from ebbstore.transport.operation_stream import OPERATION_BYTES, too_large
from ebbstore.v1 import job_service_pb2 as pb
from ebbstore.v1.operation_pb2 import Operation, Result
from ebbstore.v1.state_descriptor_pb2 import TIME_DOMAIN_EVENT
from ebbstore.wire import (
    CLEAR,
    GET,
    OPERATION_HEAD,
    PEEK,
    PUT_HEAD,
    BySize,
    Channel,
    LateFold,
    Reader,
    Unfinished,
    field_head,
    varint,
)
from ebbstore.worker.answer import LazyAnswer
from ebbstore.worker.job import Handler
from ebbstore.worker.outputs import Emitted, copy_output

if TYPE_CHECKING:
    from ebbstore.worker.session import Session

T = TypeVar("T")

Carried: TypeAlias = dict[bytes, Result | bytes | int]
"""What a chain's calls share. By each state's address: the server's entry, the last put or the last sum."""

_REPORT_BYTES = 1 << 20
_MESSAGE_CHARACTERS = 250  # A fault's message may take 1,000 bytes.
_READS = ("get", "range", "expect")
_UNANSWERED = ("put", "append", "replace", "remove", "clear", "set_timer", "delete_timer")
_ABSENT = Result()
_INT64_END = 1 << 63

_REPORT_HEAD = BySize(lambda size: field_head(pb.RunRequest.REPORTS_FIELD_NUMBER, size))
_CALL_TAG = varint(pb.Report.CALL_FIELD_NUMBER << 3)
_ELAPSED = BySize(lambda us: pb.Report(elapsed_us=min(us, 2**32 - 1)).SerializeToString())
_OUTPUTS = BySize(lambda count: pb.Report(outputs=count).SerializeToString())
_ASKING = pb.Report(running=True, wants_results=True).SerializeToString()
_HANDING_BACK = pb.Report(hands_back=True).SerializeToString()


class Call(Channel):
    """Only one thread uses a call at a time: while the event loop works on it, the handler's thread waits."""

    is_shared = False

    def __init__(
        self,
        session: Session,
        message: pb.Call,
        carried: Carried,
        echoed: Sequence[bytes],
        handler: Handler,
        subject: object,
        record: int | None,
        key: bytes | None,
        time_ms: int | None,
    ) -> None:
        self.handler, self.key, self.time_ms = handler, key, time_ms
        self._session, self._message, self._subject, self._record = session, message, subject, record
        self._carried, self._echoed = carried, echoed
        self.next: Call | None = None
        self.handling: object = None
        """What a plain handler has returned for the event loop to await."""
        self.is_blocking = False
        """Operations return values instead of futures, since a plain handler is running."""
        self.earliest_timer_ms = inf
        """Of the event-time timers that the chain has set so far."""
        self.unsettled: tuple[Future[object], ...] = ()
        """Answers that were asked for, and folds that had to wait. The call lasts until they are done."""
        self._id = message.id
        self.inspects_writes = self._is_kept = message.keep
        """A write may be late, or name an event time, so none takes a short cut."""
        self._is_over = False
        self._has_own_timing = False
        """An operation had its own TTL or its own event time."""
        self._unreported = bytearray()
        """The next report's operations, as encoded fields."""
        self._unreported_count = self._started_ns = 0
        self._answers: dict[int, LazyAnswer[object]] | None = None
        self._emitted: Emitted | None = None
        self._fault: tuple[pb.Fault, BaseException] | None = None
        self._last_fold: Future[object] | None = None

    @property
    def watermark_ms(self) -> int | None:
        return self._message.watermark_ms if self._message.HasField("watermark_ms") else None

    def start(self) -> object:
        """Calls the handler, and returns what it does."""
        self._started_ns = perf_counter_ns()
        return self.handler.function(self._subject, self.handler.context_class(self))

    def fail(self, error: BaseException, fault: pb.Fault = pb.FAULT_THROWN) -> None:
        """The first fault counts, even if the handler catches its error."""
        self._fault = self._fault or (fault, error)

    def finish(self) -> Call | None:
        """Sends the last report. Returns the chain's next call, unless the rest is handed back."""
        self._is_over, self._answers = True, None
        fields, following = _ELAPSED[(perf_counter_ns() - self._started_ns) // 1000], self.next
        if self._fault:
            self._report_fault(fields, *self._fault)
            return None
        # Otherwise the record may get another call, and the server says when it will not.
        if self._record is not None and not (self._is_kept or self._has_own_timing):
            del self._session.arrivals[self._record]
        if self._emitted:
            self._session.outputs.by_call[self._id] = self.key, self._emitted
            fields += _OUTPUTS[len(self._emitted)]
        if following:
            following.earliest_timer_ms, watermark_ms = self.earliest_timer_ms, following.watermark_ms
            if self._has_own_timing or (watermark_ms is not None and self.earliest_timer_ms <= watermark_ms):
                fields, following = fields + _HANDING_BACK, None
        self._report(fields)
        return following

    async def settle(self) -> None:
        while waiting := [future for future in self.unsettled if not future.done()]:
            await asyncio.wait(waiting)

    def emit(self, sink: str | None, value: object) -> None:
        if self._is_over:
            raise _misuse()
        if self._session.sink_of(sink) is None:
            wanted = "a sink" if sink is None else f"a side sink named {sink!r}"
            raise invalid(f"The job emits output, so the worker needs {wanted}.")
        if self._emitted:
            self._emitted.append((sink, copy_output(value)))
        else:
            self._emitted = [(sink, copy_output(value))]

    def write(self, operation: bytes) -> Future[None]:
        """Queues an operation for the next report, without looking into it."""
        size_bytes = len(operation)
        if self._is_over or len(self._unreported) + size_bytes > _REPORT_BYTES:
            self._make_room(size_bytes)
        self._unreported += OPERATION_HEAD[size_bytes] + operation
        self._unreported_count += 1
        return self._session.done[self.is_blocking]

    def run(self, operation: bytes, read: Reader[T], /) -> Future[T]:
        address, is_peek = self._session.gets.get(operation) or (b"", False)
        entry = self._carried.get(address)
        if entry is None or self._is_over:
            return self._run_on_server(operation, read)
        if type(entry) is not Result or address in self._echoed:
            # Only the server knows the timestamp of an entry that was put or renewed.
            if getattr(read, "__func__", None) is not Shape.read_value:
                return self._run_on_server(operation, read)
            if address in self._echoed and not is_peek:
                self.write(operation)
        if isinstance(entry, bytes):
            value, entry = entry, Result()
            entry.entry.value = value
        elif isinstance(entry, int):
            entry = Result(entry={"int64_value": entry})
        if self.is_blocking:
            return cast("Future[T]", read(entry))
        future: Future[T] = Future(loop=self._session.loop)
        future.set_result(read(entry))
        return future

    def put(self, address: bytes, value: bytes, /) -> Future[Outcome]:
        if self.inspects_writes:
            return super().put(address, value)
        self.write(address + PUT_HEAD[len(value)] + value)
        if address in self._carried:
            self._carried[address] = value
        return self._session.stored[self.is_blocking]

    def add_to_window(self, address: bytes, add: bytes, /) -> Future[Outcome]:
        if self.inspects_writes:
            return super().add_to_window(address, add)
        self.write(address + add)
        self._carried.pop(address, None)
        # Every add gives a future, also in a plain handler.
        return self._session.stored[False]

    def add_integer(self, address: bytes, add: bytes, term: int, read: Reader[T], /) -> Future[T]:
        if address not in self._session.lasting_sums or self.inspects_writes:
            return self._run_on_server(address + add, read)
        entry = self._carried.get(address)
        if entry is None:
            return self._add_and_fetch(address, add, read)
        if type(entry) is int:
            total = entry + term
        else:
            stored = entry.entry  # type: ignore[union-attr]
            total = stored.int64_value + term
            if stored.HasField("expires_at_ms"):
                return self._run_on_server(address + add, read)
        if not -_INT64_END <= total < _INT64_END:
            return self._run_on_server(address + add, read)
        self.write(address + add)
        self._carried[address] = total
        future: Future[T] = Future(loop=self._session.loop)
        future.set_result(total)  # type: ignore[arg-type]
        return future

    def note_unstorable(self, error: Exception, /) -> None:
        self.fail(error, pb.FAULT_UNSTORABLE)

    def iterate(self, entries: AsyncIterator[T], /) -> AsyncIterator[T]:
        def blocking() -> Iterator[T]:
            while True:
                try:
                    self._advance(cast("Coroutine[object, None, T]", anext(entries)))
                except StopIteration as stop:
                    yield stop.value
                except StopAsyncIteration:
                    return

        return cast("AsyncIterator[T]", blocking()) if self.is_blocking else entries

    def is_folding(self, key: bytes, /) -> bool:
        return self._last_fold is not None and not self._last_fold.done()

    def fold(self, key: bytes, work: Callable[[], Awaitable[T]], /) -> Future[T]:
        """Needs no task, so that a fold of carried state is done when this returns."""
        if self._is_over:
            raise _misuse()
        earlier, folded = self._last_fold, self._session.loop.create_future()

        async def in_turn() -> None:
            try:
                if earlier:
                    await earlier
                folded.set_result(await work())
            except LateFold:
                folded.set_result(None)
            except Exception as error:
                self.fail(error)
                folded.set_exception(error)
                mark_seen(folded)

        def step(_: object = None) -> None:
            try:
                self._advance(steps).add_done_callback(step)
            except StopIteration:
                pass

        steps, self._last_fold = in_turn(), folded
        step()
        if folded.done():
            return folded
        self._keep_until(folded)
        # Like any other operation, it goes on if whoever awaits it is cancelled.
        shielded = asyncio.shield(folded)
        shielded.add_done_callback(mark_seen)
        return shielded

    def take_result(self, answer: LazyAnswer[object], result: Result) -> None:
        try:
            try:
                value = answer.read(result)
            except Unfinished as rest:
                self._write_for(answer, rest.operation)
                self._ask()
            else:
                if not answer.done():
                    answer.set_result(value)
        except Exception as error:
            answer.refuse(error)

    def _run_on_server(self, encoded: bytes, read: Reader[T]) -> Future[T]:
        if (address := encoded.removesuffix(CLEAR)) in self._carried:
            self._carried[address] = _ABSENT
            return cast("Future[T]", self.write(encoded))
        operation = Operation.FromString(encoded)
        action = operation.WhichOneof("action")
        has_own_time = operation.HasField("event_time_ms")
        if (has_own_time or action not in _READS) and not self._is_over:
            self._note(operation, action)
        may_be_late = read is read_outcome and (has_own_time or self._is_kept)
        if action in _UNANSWERED and not (may_be_late or operation.put.if_absent or operation.put.if_newer):
            done = self.write(encoded)
            return cast("Future[T]", self._session.stored[self.is_blocking] if read is read_outcome else done)
        answer: LazyAnswer[object] = LazyAnswer(loop=self._session.loop)
        answer.read, answer.ask = read, self._ask
        self._write_for(answer, encoded)
        if action == "erase_key":
            # A large key takes several operations, and only their results say so.
            answer.demand()
        return cast("Future[T]", answer.result() if self.is_blocking and action != "add" else answer)

    def _add_and_fetch(self, address: bytes, add: bytes, read: Reader[T]) -> Future[T]:
        """A handler that waits for the sum also reads it, since the server carries only what was read."""

        def ask(wanted: LazyAnswer[T]) -> None:
            if not self._is_over:
                self.write(address + PEEK + GET)
            self._ask(cast("LazyAnswer[object]", wanted))

        answer = cast("LazyAnswer[T]", self._run_on_server(address + add, read))
        answer.ask = ask
        return answer

    def _note(self, operation: Operation, action: str | None) -> None:
        """Keeps the chain true to what the server will hold."""
        if action not in _READS and operation.state in self._session.unkeyed_states and self.key is not None:
            raise invalid("Only the handler of a broadcast input can write to state that is not keyed.")
        self._has_own_timing |= operation.HasField("ttl_ms") or operation.HasField("event_time_ms")
        if action == "erase_key":
            self._carried.clear()
        elif action == "set_timer" and operation.set_timer.time_domain == TIME_DOMAIN_EVENT:
            self.earliest_timer_ms = min(self.earliest_timer_ms, operation.set_timer.time_ms)
        elif not operation.namespace:
            self._carried.pop(self._session.addresses.get(operation.state, b""), None)

    def _write_for(self, answer: LazyAnswer[object], operation: bytes) -> None:
        self.write(operation)
        self._answers = self._answers or {}
        self._answers[self._unreported_count - 1] = answer

    def _make_room(self, size_bytes: int) -> None:
        if self._is_over:
            raise _misuse()
        if size_bytes > OPERATION_BYTES:
            self.fail(error := too_large(size_bytes), pb.FAULT_OVERSIZED)
            raise error
        if self._unreported:
            self._ask()

    def _ask(self, wanted: LazyAnswer[object] | None = None) -> None:
        """Reports the operations so far, and asks for their results. A handler's thread waits for those."""

        async def ask_and_settle() -> None:
            self._ask()
            await self.settle()

        if self._is_over:
            if wanted:
                wanted.refuse(_misuse())
        elif not self._session.is_loop_thread():
            self._session.tasks.threads.wait_for(ask_and_settle())
        else:
            answers, self._answers = self._answers or {}, None
            for answer in answers.values():
                answer.ask = None
            self._keep_until(*answers.values())
            self._report(_ASKING)
            self._session.expect((self, answers.get(index)) for index in range(self._unreported_count))
            self._unreported, self._unreported_count = bytearray(), 0

    def _keep_until(self, *futures: Future[object]) -> None:
        self.unsettled = (*futures, *(future for future in self.unsettled if not future.done()))

    def _report(self, fields: bytes) -> None:
        report = _CALL_TAG + varint(self._id) + self._unreported + fields
        self._session.unsent.append(_REPORT_HEAD[len(report)] + report)

    def _report_fault(self, fields: bytes, fault: pb.Fault, error: BaseException) -> None:
        if fault == pb.FAULT_THROWN or self._message.HasField("event"):
            self._session.causes[self._id] = error
        message = (error.message if isinstance(error, EbbError) else repr(error))[:_MESSAGE_CHARACTERS]
        report = pb.Report(fault=fault, message=message.encode(errors="replace").decode())
        self._unreported.clear()
        self._report(fields + report.SerializeToString())

    def _advance(self, steps: Coroutine[object, None, object]) -> Future[object]:
        """Runs a handle's coroutine until it has to wait, and returns what it waits for.

        It raises StopIteration at the coroutine's end, which it always reaches on a handler's thread.
        """
        was_blocking, self.is_blocking = self.is_blocking, False
        try:
            while True:
                awaited = cast("Future[object]", steps.send(None))
                if isinstance(awaited, LazyAnswer):
                    awaited.demand()
                if not awaited.done():
                    return awaited
        finally:
            self.is_blocking = was_blocking


def _misuse() -> Exception:
    return closed("A context was used after its handler returned. Await what the handler starts.")
