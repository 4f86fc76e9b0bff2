"""Operations that run all or nothing, in one call."""

from asyncio import Future
from collections.abc import Mapping
from types import TracebackType
from weakref import ref

from typing_extensions import Self

from ebbstore.collector import Collector, first_of
from ebbstore.errors import EbbError, closed, copy_of, invalid
from ebbstore.events import Events
from ebbstore.gathering import Gathering, fail_unanswered
from ebbstore.loop_thread import wait
from ebbstore.results import read_nothing
from ebbstore.scopes import AtomicOperations
from ebbstore.transport.connection import Connection
from ebbstore.transport.operation_stream import Step, future_of, operation_of
from ebbstore.transport.pipeline import PipelineStream
from ebbstore.unseen import Answer, late_write, summary
from ebbstore.v1.operation_pb2 import OUTCOME_LATE
from ebbstore.v1.state_service_pb2 import ExecuteRequest, ExecuteResponse
from ebbstore.wire import Unfinished, is_write, request_of

_REQUEST_BYTES = 16 << 20


class Batch(AtomicOperations):
    """Runs when its block ends, all or nothing. Each operation's `result()` is there after that."""

    def __init__(
        self,
        connection: Connection,
        pipeline: PipelineStream,
        store: str,
        probes: Mapping[str, bytes],
        timeout_s: float | None,
    ) -> None:
        self._gathering = Gathering(pipeline.loop, is_shared=True)
        super().__init__(self._gathering)
        self._connection = connection
        self._pipeline = pipeline
        self._store = store
        self._probes = probes
        self._has_polled = False
        self._timeout_s = timeout_s

    async def __aenter__(self) -> Self:
        self._gathering.open()
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if self._has_polled:
            # A poll names no codecs. These come last, so that they shift no failure's `operation_index`.
            for probe in self._probes.values():
                self._gathering.run(probe, read_nothing)
        steps, collectors = self._gathering.close()
        failure = copy_of(closed("The batch was given up."), outcome_unknown=error is None)
        try:
            if error is not None:
                return
            response = await self._execute(list(map(operation_of, steps)))
            _settle(steps, response)
            _finish(collectors)
        except EbbError as refusal:
            failure = refusal
            raise
        finally:
            fail_unanswered(steps, failure)
        self._report_late(steps, response)

    def __enter__(self) -> Self:
        self._gathering.open_for_blocking()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        wait(lambda: self.__aexit__(kind, error, traceback))

    def _poll(self, poll: bytes) -> Future[Events]:
        self._has_polled = True
        return super()._poll(poll)

    def _report_late(self, steps: list[Step], response: ExecuteResponse) -> None:
        """Results can be taken only after the block, so it raises only for futures that nobody has kept."""
        late = [
            (ref(future_of(step)), late_write(operation_of(step)))
            for step, result in zip(steps, response.results, strict=True)
            if result.outcome == OUTCOME_LATE
        ]
        steps.clear()
        abandoned = []
        for reference, error in late:
            if isinstance(kept := reference(), Answer):
                self._pipeline.unseen.add(kept, error)
            else:
                abandoned.append(error)
        if abandoned:
            raise summary(
                abandoned[0], len(abandoned), "The rest of the batch is stored, so do not repeat it."
            )

    async def _execute(self, operations: list[bytes]) -> ExecuteResponse:
        request = request_of(ExecuteRequest(store=self._store).SerializeToString(), operations)
        if len(request) > _REQUEST_BYTES:
            raise invalid(
                f"The batch takes {len(request)} bytes, and the limit is {_REQUEST_BYTES}.", "TOO_LARGE"
            )
        await self._pipeline.flush()
        has_write = any(map(is_write, operations))
        return await self._connection.call(
            "StateService/Execute", request, ExecuteResponse, self._timeout_s, is_write=has_write
        )


def _settle(steps: list[Step], response: ExecuteResponse) -> None:
    """The batch is stored by now, so a result that cannot be read fails alone."""
    for (_, receiver, read), result in zip(steps, response.results, strict=True):
        if receiver.done():
            continue  # It was cancelled.
        try:
            receiver.set_result(read(result))
        except Unfinished:
            receiver.set_exception(
                closed("The batch is stored, but this takes more than the one page that it has.")
            )
        except Exception as error:
            receiver.set_exception(error)


def _finish(collectors: list[Collector[object]]) -> None:
    """Empties the list, so that a future lives on only if the caller has kept it."""
    while collectors:
        collector = collectors.pop()
        if collector.answer.cancelled():
            continue
        if collector.failures:
            collector.answer.set_exception(first_of(collector.failures))
        else:
            collector.answer.set_result(collector.results)
