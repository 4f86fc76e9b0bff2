"""Asks several servers for the same keys, and takes each key's answer from the newest copy of its store."""

import asyncio
from collections.abc import Sequence

from ebbstore.errors import EbbError, error_of
from ebbstore.transport.connection import Connection
from ebbstore.transport.status import error_of_failure
from ebbstore.v1.operation_pb2 import Result
from ebbstore.v1.state_service_pb2 import LookupRequest, LookupResponse


async def look_up(
    connections: Sequence[Connection], request: LookupRequest, timeout_s: float | None
) -> list[Result | EbbError]:
    """Gives one result or error for each operation. It raises only if no server answers at all."""
    try:
        return await _ask_all(connections, request, timeout_s)
    except EbbError as error:
        count = len(request.operations)
        if error.reason != "TOO_LARGE" or count == 1:
            raise
    answers = []
    for half in (request.operations[: count // 2], request.operations[count // 2 :]):
        smaller = LookupRequest(stores=request.stores, partitioner=request.partitioner, operations=half)
        answers += await look_up(connections, smaller, timeout_s)
    return answers


async def _ask_all(
    connections: Sequence[Connection], request: LookupRequest, timeout_s: float | None
) -> list[Result | EbbError]:
    encoded = request.SerializeToString()
    responses: list[LookupResponse] = []
    failures: dict[Connection, EbbError] = {}

    async def ask(connection: Connection, fail_fast: bool) -> None:
        try:
            response = await connection.call(
                "StateService/Lookup", encoded, LookupResponse, timeout_s, fail_fast=fail_fast
            )
        except EbbError as error:
            failures[connection] = error
        else:
            responses.append(response)
            failures.pop(connection, None)

    await asyncio.gather(*(ask(connection, True) for connection in connections))
    best = _best_results(responses)
    # A server that is down is waited for only if some key needs it.
    away = [connection for connection, error in failures.items() if error.code == "UNAVAILABLE"]
    if away and not (best and all(map(_holds_store, best))):
        await asyncio.gather(*(ask(connection, False) for connection in away))
        best = _best_results(responses)
    for error in failures.values():
        # That server is not down, and its copies may be the newest.
        if error.reason == "TOO_LARGE":
            raise error
    cause = next(iter(failures.values()), None)
    if cause and not responses:
        raise _explained(cause, f"No server answered for {', '.join(map(repr, request.stores))}.")
    return [_error_of(result, cause) if result.HasField("failure") else result for result in best]


def _best_results(responses: Sequence[LookupResponse]) -> list[Result]:
    def rank(answer: tuple[Result, int]) -> tuple[bool, int, bool]:
        result, epoch = answer
        return _holds_store(result), epoch, not result.HasField("failure")

    answers = [zip(response.results, response.epochs, strict=True) for response in responses]
    return [max(rivals, key=rank)[0] for rivals in zip(*answers, strict=True)]


def _holds_store(result: Result) -> bool:
    return result.failure.reason != "STORE_NOT_FOUND"


def _error_of(result: Result, cause: EbbError | None) -> EbbError:
    """A store that the servers lack may be on the one that failed with `cause`."""
    error = error_of_failure(result.failure)
    return (
        _explained(cause, f"{error.message} Another server did not answer.")
        if cause and not _holds_store(result)
        else error
    )


def _explained(cause: EbbError, preface: str) -> EbbError:
    return error_of(cause.code, cause.reason, f"{preface} {cause.message}", cause.metadata)
