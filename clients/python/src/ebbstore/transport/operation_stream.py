"""What Pipeline and Own share: operations gathered into messages, and results matched to them in order."""

import asyncio
from asyncio import Future
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, islice, repeat
from operator import itemgetter
from typing import TypeAlias, TypeVar

from google.protobuf.message import DecodeError

from ebbstore import forks
from ebbstore.bell import Bell
from ebbstore.collector import Collector, first_of
from ebbstore.errors import EbbError, copy_of, error_of, invalid, unavailable
from ebbstore.results import read_nothing
from ebbstore.tasks import spawn
from ebbstore.transport.connection import Call, Connection
from ebbstore.transport.status import error_of_failure
from ebbstore.unseen import Answer, UnseenWrites, late_write
from ebbstore.v1.operation_pb2 import OUTCOME_LATE, Result
from ebbstore.wire import Reader, Unfinished, request_of

T = TypeVar("T")

# Small enough that the server works on one message while the client fills the next.
_MESSAGE_OPERATIONS = 512
_MESSAGE_BYTES = 256 << 10
# The server ends a stream at a message over 16 MiB, which would fail the operation's neighbours too.
OPERATION_BYTES = 15 << 20
# About what a waiting operation takes on the heap, besides its bytes.
_STEP_BYTES = 256
_TICK_S = 0.1


Step: TypeAlias = tuple[bytes, "Future[object] | Collector[object]", Reader[object]]

operation_of: Callable[[Step], bytes] = itemgetter(0)


def steps_of(collector: Collector[object], read: Reader[object]) -> Iterable[Step]:
    return zip(collector.operations, repeat(collector), repeat(read))


def future_of(step: Step) -> Future[object]:
    """Returns the future that the caller holds."""
    receiver = step[1]
    return receiver.answer if isinstance(receiver, Collector) else receiver  # type: ignore[return-value]


def too_large(size_bytes: int) -> EbbError:
    return invalid(
        f"The operation takes {size_bytes} bytes, and the limit is {OPERATION_BYTES}.", "TOO_LARGE"
    )


class OperationStream:
    def __init__(self, connection: Connection, header: bytes, unseen: UnseenWrites) -> None:
        self.total_weight = 0
        """Grows with all that is run, by its bytes and a share for each operation."""
        self.unseen = unseen
        self._connection = connection
        self._header = header
        self.loop = asyncio.get_running_loop()
        self._call: Call | None = None
        self._refusal: EbbError | None = None
        self._is_ending = False
        self._unsent: deque[Step] = deque()
        self._sent: deque[Step] = deque()
        self._collectors: deque[Collector[object]] = deque()
        self._max_pending_bytes = connection.settings.max_pending_bytes
        self._settled_weight = 0
        self._has_work = Bell()
        self._has_settled = Bell()
        self._is_ticking = False

    def run(self, operation: bytes, read: Reader[T], /) -> Future[T]:
        if forks.is_forked:
            forks.check()
        future: Future[T] = Answer(loop=self.loop)
        step: Step = (operation, future, read)  # type: ignore[assignment]
        size_bytes = len(operation)
        if refusal := self._why_refused(size_bytes):
            self._refuse(step, refusal)
            return future
        self.total_weight += size_bytes + _STEP_BYTES
        if not self._unsent:
            self._wake()
        self._unsent.append(step)
        return future

    def run_many(self, operations: list[bytes], read: Reader[T], /) -> Future[list[T]]:
        collector = Collector[object](Answer(loop=self.loop), operations)
        if operations:
            self.submit(list(steps_of(collector, read)), [collector])
        else:
            collector.answer.set_result([])
        return collector.answer  # type: ignore[return-value]

    def submit(self, steps: list[Step], collectors: list[Collector[object]]) -> None:
        """Takes all the steps or none, so that a call with many keys never fills the stream half-way."""
        forks.check()
        if not steps:
            return
        sizes = list(map(len, map(operation_of, steps)))
        if refusal := self._why_refused(max(sizes)):
            for step in steps:
                self._refuse(step, refusal if isinstance(step[1], Collector) else copy_of(refusal))
            for collector in collectors:
                self._finish(collector)
            return
        self.total_weight += sum(sizes) + len(steps) * _STEP_BYTES
        if not self._unsent:
            self._wake()
        self._unsent.extend(steps)
        self._collectors.extend(collectors)

    async def flush(self) -> None:
        """Waits until all that was run before has been answered."""
        forks.check()
        weight = self.total_weight
        await self._has_settled.until(lambda: self._settled_weight >= weight)

    @property
    def _is_empty(self) -> bool:
        return not self._sent and not self._unsent

    def _results_of(self, response: bytes) -> Sequence[Result]:
        raise NotImplementedError

    def _on_ended(self, error: EbbError | None) -> None:
        """The call is over, and all its answers have been handed out."""
        raise NotImplementedError

    def _on_idle(self) -> None:
        pass

    def _fail(self, step: Step, error: BaseException) -> None:
        operation, receiver, _ = step
        if isinstance(receiver, Collector):
            receiver.set_exception(error)
            return
        if not receiver.done():
            receiver.set_exception(error)
        self._on_failed(receiver, operation, error)

    def _on_failed(self, future: Future[object], operation: bytes, error: BaseException) -> None:
        """Sees to it that the failure is reported, even if nobody looks at the future."""
        raise NotImplementedError

    def _refuse(self, step: Step, error: BaseException) -> None:
        """Fails an operation that the server never saw, or does not know to have failed."""
        self._fail(step, error)

    def _wake(self) -> None:
        self._has_work.ring()
        if not self._is_ticking:
            self._is_ticking = True
            self._tick_later(self._settled_weight, 0)

    def _attach(self, call: Call) -> None:
        self._call = call
        spawn(self._write(call))
        spawn(self._read(call))

    def _detach(self) -> None:
        self._call = None
        self._has_work.ring()

    def _abort(self, error: EbbError) -> None:
        if self._call:
            self._call.cancel()
        self._detach()
        self._on_ended(error)

    def _drop(
        self, steps: deque[Step], error: EbbError, may_have_run: Callable[[bytes], bool] | None = None
    ) -> None:
        dropped = list(steps)
        steps.clear()
        for step in dropped:
            self._settled_weight += len(step[0]) + _STEP_BYTES
            self._fail(step, copy_of(error, outcome_unknown=bool(may_have_run and may_have_run(step[0]))))
        self._announce()

    def _why_refused(self, size_bytes: int) -> EbbError | None:
        if self._refusal:
            return copy_of(self._refusal)
        if size_bytes > OPERATION_BYTES:
            return too_large(size_bytes)
        if self.total_weight - self._settled_weight <= self._max_pending_bytes:
            return None
        message = (
            f"Over {self._max_pending_bytes} bytes of operations await an answer, so this one was not sent. "
            "Await some before you start more."
        )
        return error_of("RESOURCE_EXHAUSTED", "LIMIT_REACHED", message)

    async def _write(self, call: Call) -> None:
        while self._call is call:
            if request := self._take_request():
                if not await call.write(request):
                    return
            elif self._is_ending:
                break
            else:
                await self._has_work.wait()
        await call.end()

    def _take_request(self) -> bytes | None:
        """Returns the next message, if there is anything to send."""
        if not self._unsent:
            return None
        operations = list(map(operation_of, islice(self._unsent, _MESSAGE_OPERATIONS)))
        # The operation that fills the message is its last.
        del operations[bisect_left(list(accumulate(map(len, operations))), _MESSAGE_BYTES) + 1 :]
        take_step = self._unsent.popleft
        self._sent.extend([take_step() for _ in operations])
        return request_of(self._header, operations)

    async def _read(self, call: Call) -> None:
        error = None
        try:
            async for response in call.answers():
                results = self._results_of(response)
                for first in range(0, len(results), _MESSAGE_OPERATIONS):
                    if first:
                        # Those who were just answered can now fill a message for the server to work on.
                        await asyncio.sleep(0)
                    if self._call is call:
                        self._settle(results[first : first + _MESSAGE_OPERATIONS])
        except EbbError as ending:
            error = ending
        except (DecodeError, IndexError):
            error = error_of("INTERNAL", "INTERNAL", "The server sent a malformed answer.")
            call.cancel()
        if self._call is call:
            self._detach()
            self._on_ended(error)

    def _settle(self, results: Iterable[Result]) -> None:
        take_step = self._sent.popleft
        for result in results:
            operation, receiver, read = step = take_step()
            self._settled_weight += len(operation) + _STEP_BYTES
            if result.HasField("failure"):
                self._fail(step, self._error_of(result, operation))
                continue
            if result.outcome == OUTCOME_LATE:
                self._note_late(step)
            try:
                receiver.set_result(read(result))
            except asyncio.InvalidStateError:
                pass  # Whoever waited for it was cancelled.
            except Unfinished as rest:
                self._continue((rest.operation, receiver, read))
            except Exception as error:
                self._refuse(step, error)
        self._announce()

    def _note_late(self, step: Step) -> None:
        operation, receiver, _ = step
        if isinstance(receiver, Collector):
            receiver.late_operation = receiver.late_operation or operation
        elif isinstance(receiver, Answer):
            self.unseen.add(receiver, late_write(operation))

    def _announce(self) -> None:
        """Wakes those whose operations have all been answered."""
        while self._collectors and self._collectors[0].done():
            self._finish(self._collectors.popleft())
        self._has_settled.ring()

    def _finish(self, collector: Collector[object]) -> None:
        answer = collector.answer
        if collector.failures:
            whole_call: Step = (collector.operations[0], answer, read_nothing)  # type: ignore[assignment]
            self._fail(whole_call, first_of(collector.failures))
            return
        if collector.late_operation:
            self.unseen.add(answer, late_write(collector.late_operation))
        if not answer.done():
            answer.set_result(collector.results)

    def _error_of(self, result: Result, operation: bytes) -> EbbError:
        return error_of_failure(result.failure)

    def _continue(self, step: Step) -> None:
        self.total_weight += len(step[0]) + _STEP_BYTES
        self._unsent.append(step)
        self._wake()

    def _tick_later(self, settled_weight: int, silent_s: float) -> None:
        self.loop.call_later(
            min(_TICK_S, self._connection.settings.timeout_s), self._tick, settled_weight, silent_s
        )

    def _tick(self, settled_weight: int, silent_s: float) -> None:
        """Counts ticks and reads no clock, so that a blocked event loop is not taken for a silent server."""
        timeout_s = self._connection.settings.timeout_s
        is_silent = settled_weight == self._settled_weight
        if self._is_empty and is_silent:
            self._is_ticking = False
            self._on_idle()
            return
        silent_s = silent_s + _TICK_S if is_silent else 0
        if silent_s >= timeout_s:
            error = unavailable(f"The server gave no answer in {timeout_s} s.", "DEADLINE_EXCEEDED")
            self._abort(error)
            self._drop(self._unsent, error)
        self._tick_later(self._settled_weight, silent_s if silent_s < timeout_s else 0)
