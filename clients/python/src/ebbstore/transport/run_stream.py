"""One JobService.Run call. Until the job starts, it works as an owner's stream."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate

from ebbstore.errors import closed
from ebbstore.transport.connection import Connection
from ebbstore.transport.own_stream import OwnStream
from ebbstore.v1.job_service_pb2 import RunRequest, RunResponse
from ebbstore.v1.operation_pb2 import Result

_MESSAGE_BYTES = 4 << 20


class RunStream(OwnStream):
    """The client's timeout covers only the owner's operations, so it ends no job that is idle or slow."""

    _method = "JobService/Run"

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self.unsent: list[bytes] = []
        """Encoded fields of RunRequest. Any thread may append one, and `flush_fields` sends them."""
        self.flush_fields = self._has_work.ring
        self._on_response: Callable[[RunResponse], None] | None = None

    async def start(self, on_response: Callable[[RunResponse], None], marker: str) -> None:
        """Commits the owner's operations, refuses further ones, and starts the job."""
        await self.settle()
        if failure := self._local_failure or self._server_failure:
            raise failure
        self._refusal = self._refusal or closed("The worker has started, so use its owner only in on_claim.")
        self._on_response = on_response
        self.unsent.insert(0, RunRequest(start=True, marker=marker).SerializeToString())
        self.flush_fields()

    def _take_request(self) -> bytes | None:
        if self._on_response is None:
            return super()._take_request()
        fields = self.unsent[:]
        del fields[max(1, bisect_right(list(accumulate(map(len, fields))), _MESSAGE_BYTES)) :]
        del self.unsent[: len(fields)]
        return b"".join(fields)

    def _results_of(self, response: bytes) -> Sequence[Result]:
        if self._on_response is None:
            return super()._results_of(response)
        self._on_response(RunResponse.FromString(response))
        return ()
