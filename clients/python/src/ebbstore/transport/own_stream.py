import asyncio
from asyncio import Future
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar, cast

from google.protobuf.message import Message

from ebbstore import forks
from ebbstore.errors import EbbError, closed, copy_of, for_write, unavailable
from ebbstore.results import read_nothing
from ebbstore.tasks import mark_seen, spawn
from ebbstore.transport.connection import Connection
from ebbstore.transport.operation_stream import OperationStream, Step
from ebbstore.unseen import Answer, UnseenWrites, late_write
from ebbstore.v1.operation_pb2 import Result
from ebbstore.v1.state_service_pb2 import Claim, OwnResponse
from ebbstore.wire import COMMIT, ROLLBACK, LateFold

T = TypeVar("T")

_RELEASED = "The owner has let go of the store."


class OwnStream(OperationStream):
    """One Own call. It never connects again: what was open when it ended is rolled back."""

    _method = "StateService/Own"

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection, b"", UnseenWrites())
        self.has_loose_writes = False
        """The open transaction has writes from outside any transaction block."""
        self._has_ended = False
        self._end_error: EbbError | None = None
        self._claim: Claim | None = None
        # The server does not know of this failure, so it is for the client to refuse the commit.
        self._local_failure: BaseException | None = None
        self._server_failure: EbbError | None = None
        self._last_folds: dict[bytes, asyncio.Task[object]] = {}

    async def claim(self, request: Message, timeout_s: float | None) -> Claim:
        """The timeout covers the claim alone. There is none by default: a claim may restore the store."""
        call = await self._connection.start(self._method, connect_within_s=timeout_s)
        overdue = unavailable(f"The claim took over {timeout_s} s.", "DEADLINE_EXCEEDED")
        timer = None if timeout_s is None else self.loop.call_later(timeout_s, self._abort, overdue)
        self._attach(call)
        # Not awaited yet, since a write to a full socket outlasts the timeout.
        sending = spawn(call.write(request.SerializeToString()))
        try:
            await self._has_settled.until(lambda: self._claim is not None or self._has_ended)
            if self._claim is not None:
                await sending
        except BaseException:
            self.abandon()
            raise
        finally:
            if timer:
                timer.cancel()
        if self._claim is None:
            raise self._end_error or closed(_RELEASED)
        return self._claim

    @property
    def has_failed(self) -> bool:
        """The open transaction cannot commit."""
        return bool(self._local_failure or self._server_failure or self._refusal)

    def fold(self, key: bytes, work: Callable[[], Awaitable[T]], /) -> Future[T]:
        forks.check()
        earlier = self._last_folds.get(key)
        # Apart from the task, which like any other operation goes on if whoever awaits it is cancelled.
        answer: Answer[T | None] = Answer(loop=self.loop)

        async def in_turn() -> None:
            result = None
            try:
                if earlier:
                    await asyncio.wait([earlier])
                result = await work()
            except LateFold as late:
                self.unseen.add(answer, late_write(late.address))
            except Exception as error:
                self._local_failure = self._local_failure or error
                if not answer.done():
                    answer.set_exception(error)
                    mark_seen(answer)
            finally:
                if self._last_folds.get(key) is task:
                    del self._last_folds[key]
            if not answer.done():
                answer.set_result(result)

        task = self._last_folds[key] = spawn(in_turn())
        return cast("Future[T]", answer)

    def is_folding(self, key: bytes, /) -> bool:
        return key in self._last_folds

    async def settle_folds(self) -> None:
        while self._last_folds:
            await asyncio.wait(self._last_folds.values())

    async def settle(self) -> None:
        """Waits for custom folds and for further pages, which must not spill into the next transaction."""
        while self._last_folds or not self._is_empty:
            await (asyncio.wait(self._last_folds.values()) if self._last_folds else self.flush())

    def commit(self) -> Future[None]:
        if self._local_failure:
            raise self._local_failure
        self.has_loose_writes = False
        return self.run(COMMIT, read_nothing)

    async def commit_and_report(self) -> None:
        """Call it once the stream has settled, so that all of the transaction's late writes are known."""
        committing = self.commit()
        late, self.unseen = self.unseen, UnseenWrites()
        await committing
        await late.report("The rest of the transaction is committed, so do not repeat it.")

    async def rollback(self) -> None:
        await self.settle()
        self._local_failure = self._server_failure = None
        self.has_loose_writes = False
        self.unseen.clear()
        await self.run(ROLLBACK, read_nothing)

    async def ended(self) -> EbbError | None:
        forks.check()
        await self._has_settled.until(lambda: self._has_ended)
        return self._end_error

    async def release(self) -> None:
        forks.check()
        self._refusal = self._refusal or closed(_RELEASED)
        await self._has_settled.until(lambda: self._is_empty)
        self._is_ending = True
        self._has_work.ring()
        if error := await self.ended():
            raise copy_of(error)

    def abandon(self) -> None:
        if self._call and not forks.is_forked:
            self._abort(closed("The owner has abandoned the store."))

    def _results_of(self, response: bytes) -> Sequence[Result]:
        message = OwnResponse.FromString(response)
        if self._claim is None:
            self._claim = message.claim
            self._has_settled.ring()
        return message.results

    def _error_of(self, result: Result, operation: bytes) -> EbbError:
        """Gives what follows a failure the error that caused it, which says more than TRANSACTION_FAILED."""
        error = super()._error_of(result, operation)
        if error.reason != "TRANSACTION_FAILED":
            self._server_failure = error = for_write(error) if operation == COMMIT else error
        elif self._server_failure:
            error.message += f" The failure was {self._server_failure}"
            error.__cause__ = self._server_failure
        return error

    def _on_failed(self, future: Future[object], operation: bytes, error: BaseException) -> None:
        # The commit reports it, so writes need not be awaited.
        mark_seen(future)

    def _refuse(self, step: Step, error: BaseException) -> None:
        self._local_failure = self._local_failure or error
        self._fail(step, error)

    def _on_ended(self, error: EbbError | None) -> None:
        if self._has_ended:
            return
        self._has_ended, self._end_error = True, error
        self._refusal = error or closed(_RELEASED)
        is_orderly = self._refusal.reason == "SHUTTING_DOWN"
        self._drop(self._sent, self._refusal, None if is_orderly else COMMIT.__eq__)
        self._drop(self._unsent, self._refusal)
