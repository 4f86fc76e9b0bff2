"""Operations that run all or nothing, in one call."""

import asyncio
from asyncio import Future
from collections.abc import Callable, Generator, Mapping
from contextvars import Context
from types import TracebackType
from typing import TypeAlias, TypeVar
from weakref import ref

from typing_extensions import Self

from ebbstore.errors import EbbError, closed, copy_of, invalid
from ebbstore.events import Events
from ebbstore.loop_thread import is_bridged, wait
from ebbstore.results import read_nothing
from ebbstore.scopes import AtomicOperations
from ebbstore.tasks import mark_seen
from ebbstore.transport.connection import Connection
from ebbstore.transport.pipeline import Pipeline
from ebbstore.unseen import Answer, late_write, summary
from ebbstore.v1.operation_pb2 import OUTCOME_LATE
from ebbstore.v1.state_service_pb2 import ExecuteRequest, ExecuteResponse
from ebbstore.wire import Reader, Unfinished, WithoutFolds, is_write, request_of

T = TypeVar("T")

_Readers: TypeAlias = list[tuple[Answer[object], Reader[object]]]

_REQUEST_BYTES = 16 << 20


class _Deferred(Answer[T]):
    """Waiting for it inside the batch's block would never end."""

    def __await__(self) -> Generator[object, None, T]:
        self._check_done()
        return super().__await__()

    def add_done_callback(self, fn: Callable[[Self], object], /, *, context: Context | None = None) -> None:
        """This is how `gather` and `wait` wait."""
        self._check_done()
        super().add_done_callback(fn, context=context)

    def _check_done(self) -> None:
        if not self.done():
            raise invalid("A batch runs when its block ends. Take its results after that.")


class _Gathering(WithoutFolds):
    is_shared = True

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.is_open = False
        self.operations: list[bytes] = []
        self.readers: _Readers = []
        self._loop = loop

    def run(self, operation: bytes, read: Reader[T], /) -> Future[T]:
        if not self.is_open:
            raise closed("A batch takes operations only inside its block.")
        future: Future[T] = _Deferred(loop=self._loop)
        self.operations.append(operation)
        self.readers.append((future, read))  # type: ignore[arg-type]
        return future


class Batch(AtomicOperations):
    """Runs when its block ends, all or nothing. Each operation's `result()` is there after that."""

    def __init__(
        self,
        connection: Connection,
        pipeline: Pipeline,
        store: str,
        probes: Mapping[str, bytes],
        timeout_s: float | None,
    ) -> None:
        self._gathering = _Gathering(pipeline.loop)
        super().__init__(self._gathering)
        self._connection = connection
        self._pipeline = pipeline
        self._store = store
        self._probes = probes
        self._has_polled = False
        self._timeout_s = timeout_s

    async def __aenter__(self) -> Self:
        self._gathering.is_open = True
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        gathering = self._gathering
        if self._has_polled:
            # A poll names no codecs. These come last, so that they shift no failure's `operation_index`.
            for probe in self._probes.values():
                gathering.run(probe, read_nothing)
        operations, readers = gathering.operations, gathering.readers
        gathering.is_open, gathering.operations, gathering.readers = False, [], []
        failure = copy_of(closed("The batch was given up."), outcome_unknown=error is None)
        try:
            if error is not None:
                return
            response = await self._execute(operations)
            _settle(readers, response)
        except EbbError as refusal:
            failure = refusal
            raise
        finally:
            _fail_rest(readers, failure)
        self._report_late(operations, readers, response)

    def __enter__(self) -> Self:
        """For `ebbstore.blocking`, whose event loop runs on another thread."""
        if not is_bridged(self._pipeline.loop):
            raise invalid("Use `async with` on a batch of the asyncio client.")
        self._gathering.is_open = True
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        wait(lambda: self.__aexit__(kind, error, traceback))

    def _poll(self, poll: bytes) -> Future[Events]:
        self._has_polled = True
        return super()._poll(poll)

    def _report_late(self, operations: list[bytes], readers: _Readers, response: ExecuteResponse) -> None:
        """Results can be taken only after the block, so it raises only for futures that nobody has kept."""
        late = [
            (ref(future), late_write(operation))
            for operation, (future, _), result in zip(operations, readers, response.results, strict=True)
            if result.outcome == OUTCOME_LATE
        ]
        readers.clear()
        abandoned = []
        for reference, error in late:
            if (kept := reference()) is None:
                abandoned.append(error)
            else:
                self._pipeline.unseen.add(kept, error)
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


def _fail_rest(readers: _Readers, failure: EbbError) -> None:
    for future, _ in readers:
        if not future.done():
            future.set_exception(failure)
            mark_seen(future)


def _settle(readers: _Readers, response: ExecuteResponse) -> None:
    """The batch is stored by now, so a result that cannot be read fails alone."""
    for (future, read), result in zip(readers, response.results, strict=True):
        if future.cancelled():
            continue
        try:
            future.set_result(read(result))
        except Unfinished:
            future.set_exception(
                closed("The batch is stored, but this takes more than the one page that it has.")
            )
        except Exception as error:
            future.set_exception(error)
