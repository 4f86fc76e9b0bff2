"""From gRPC's statuses and the contract's failures to errors."""

import asyncio
from collections.abc import Coroutine, Iterable
from typing import TypeVar, cast

import grpc
from google.rpc.error_details_pb2 import ErrorInfo
from google.rpc.status_pb2 import Status

from ebbstore.errors import EbbError, error_of
from ebbstore.v1.operation_pb2 import Failure

T = TypeVar("T")

_CODE_NAMES = {code.value[0]: code.name for code in grpc.StatusCode}
_UNMASKING_TRIES = 100
_UNMASKING_PAUSE_S = 0.01


def error_of_failure(failure: Failure) -> EbbError:
    code = _CODE_NAMES.get(failure.code, "UNKNOWN")
    return error_of(code, failure.reason, failure.message, dict(failure.metadata))


class Ending:
    """How a call ends. A status without ErrorInfo has its code's name as its reason.

    When a write meets a call that the server has just ended, grpc.aio makes up a status, which can come
    before the real one or replace it. So each status is read the moment it is set.
    """

    def __init__(self, call: grpc.aio.Call) -> None:
        self._call = call
        self._is_known = False
        self._error: EbbError | None = None
        call.add_done_callback(self._note)

    async def error(self) -> EbbError | None:
        await self._call.code()
        for _ in range(_UNMASKING_TRIES):
            self._note(self._call)
            if self._is_known:
                break
            await asyncio.sleep(_UNMASKING_PAUSE_S)
        return self._error

    def _note(self, call: grpc.aio.Call) -> None:
        if self._is_known:
            return
        code, message = _at_once(call.code()), _at_once(call.details()) or ""
        info = ErrorInfo(reason=code.name)
        for name, value in cast("Iterable[tuple[str, bytes]]", _at_once(call.trailing_metadata()) or ()):
            if name == "grpc-status-details-bin":
                for detail in Status.FromString(value).details:
                    detail.Unpack(info)
        self._is_known = not message.startswith("Internal error from Core")
        is_ok = code is grpc.StatusCode.OK
        self._error = None if is_ok else error_of(code.name, info.reason, message, dict(info.metadata))


def _at_once(getter: Coroutine[object, None, T]) -> T:
    """The getters of a finished call are coroutines that do not wait."""
    try:
        getter.send(None)
    except StopIteration as finished:
        return cast(T, finished.value)
    raise RuntimeError("The call has not finished.")
