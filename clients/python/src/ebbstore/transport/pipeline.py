import asyncio
from collections.abc import Sequence

from ebbstore.errors import EbbError, closed, copy_of, for_write, invalid, unavailable
from ebbstore.tasks import mark_seen, spawn
from ebbstore.transport.connection import Connection
from ebbstore.transport.operation_stream import OperationStream
from ebbstore.unseen import Answer, UnseenWrites
from ebbstore.v1.operation_pb2 import Result
from ebbstore.v1.state_service_pb2 import PipelineRequest, PipelineResponse
from ebbstore.wire import WithoutFolds, is_write

_RECONNECT_PAUSE_S = 0.02
# Of calls that the server turned away before it ran anything.
_REFUSAL_CODES = ("UNAUTHENTICATED", "UNIMPLEMENTED")


class PipelineStream(OperationStream, WithoutFolds):
    """A store's operations, each of which stands alone. The stream is open only while it is in use."""

    is_shared = True

    def __init__(self, connection: Connection, store: str) -> None:
        super().__init__(
            connection, PipelineRequest(store=store).SerializeToString(), UnseenWrites(self._log)
        )
        self._store = store
        self._is_connecting = False

    async def close(self) -> None:
        self._refusal = closed("The client is closed.")
        await self._has_settled.until(lambda: self._is_empty)

    async def report_unseen(self) -> None:
        await self.unseen.report(f"The other operations on store {self._store!r} are not affected.")

    def _log(self, error: EbbError) -> None:
        """As asyncio does for any future, since a program need never flush."""
        message = f"Nobody took the result of a write to store {self._store!r}"
        self.loop.call_exception_handler({"message": message, "exception": error})

    def _on_failed(self, future: asyncio.Future[object], operation: bytes, error: BaseException) -> None:
        if isinstance(future, Answer) and isinstance(error, EbbError) and is_write(operation):
            mark_seen(future)
            # A copy, since the traceback of a raised error could keep the future alive.
            self.unseen.add(future, copy_of(error, outcome_unknown=error.outcome_unknown))

    def _results_of(self, response: bytes) -> Sequence[Result]:
        return PipelineResponse.FromString(response).results

    def _error_of(self, result: Result, operation: bytes) -> EbbError:
        error = super()._error_of(result, operation)
        return for_write(error) if is_write(operation) else error

    def _wake(self) -> None:
        super()._wake()
        if self._call is None:
            self._connect_soon(0)

    def _on_idle(self) -> None:
        self._detach()

    def _on_ended(self, error: EbbError | None) -> None:
        error = error or unavailable("The server ended the stream.")
        if error.reason == "SHUTTING_DOWN":
            # A server that shuts down in good order has answered all that it ran.
            self._unsent.extendleft(reversed(self._sent))
            self._sent.clear()
        else:
            self._drop(self._sent, error, None if error.code in _REFUSAL_CODES else is_write)
        if self._unsent:
            self._connect_soon(_RECONNECT_PAUSE_S)

    def _connect_soon(self, pause_s: float) -> None:
        if not self._is_connecting:
            self._is_connecting = True
            spawn(self._connect(pause_s))

    async def _connect(self, pause_s: float) -> None:
        try:
            await asyncio.sleep(pause_s)
            self._attach(await self._connection.start("StateService/Pipeline"))
            self._wake()
        except EbbError as error:
            self._drop(self._unsent, error)
        except Exception as cause:
            self._drop(self._unsent, invalid(f"The stream could not be started: {cause!r}"))
        finally:
            self._is_connecting = False
