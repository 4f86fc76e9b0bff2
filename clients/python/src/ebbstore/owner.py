"""A store's only writer."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from types import TracebackType

from typing_extensions import Self

from ebbstore.descriptions import positions_of
from ebbstore.errors import EbbError
from ebbstore.pipelining import Pipeline
from ebbstore.scopes import AtomicOperations
from ebbstore.store import StoreView
from ebbstore.transactions import Transactions
from ebbstore.transport.connection import Connection
from ebbstore.transport.own_stream import OwnStream
from ebbstore.v1.job_service_pb2 import RunRequest
from ebbstore.v1.state_service_pb2 import Claim, OwnRequest


class Owner(StoreView, AtomicOperations):
    """Its operations form a transaction that lasts until `commit` or `rollback`. It never reconnects."""

    def __init__(
        self, connection: Connection, stream: OwnStream, request: OwnRequest | RunRequest, claim: Claim
    ) -> None:
        self._transactions = Transactions(stream)
        super().__init__(connection, request.claim.store, self._transactions)
        self._stream = stream
        self._owner_id = request.owner_id
        self._claim = claim

    @property
    def owner_id(self) -> bytes:
        """With `resume`, it lets this owner claim again."""
        return self._owner_id

    @property
    def epoch(self) -> int:
        """Higher than any earlier owner's."""
        return self._claim.epoch

    @property
    def positions(self) -> dict[str, int]:
        """The offset at which to resume, by source, as of the claim."""
        return positions_of(self._claim.positions)

    @property
    def watermark_ms(self) -> int | None:
        """As of the claim."""
        return self._claim.watermark_ms if self._claim.HasField("watermark_ms") else None

    def pipeline(self) -> Pipeline:
        """A block whose operations are sent together when it ends, as part of the open transaction."""
        return Pipeline(self._stream, is_shared=False, probes={}, admit=self._transactions.admit_pipeline)

    async def commit(self) -> None:
        """Returns once the transaction is on disk. Fails if any of its operations did, until a `rollback`.

        LATE_WRITE means that it did commit, except for a late write whose result nobody took.
        """
        await self._transactions.commit()

    async def rollback(self) -> None:
        await self._transactions.rollback()

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[None]:
        """Commits when the block ends, or rolls back if that or the commit fails.

        Blocks take turns. While one runs, only its own code and the tasks that it starts can use the owner.
        """
        async with self._transactions.block():
            yield

    async def ended(self) -> EbbError | None:
        """Waits until this owner can write no more. Gives the cause, unless it was released."""
        return await self._stream.ended()

    async def release(self) -> None:
        """Lets go in good order, and waits for the server's word. What was not committed is rolled back."""
        await self._stream.release()

    def abandon(self) -> None:
        """Lets go at once. What was not committed is rolled back."""
        self._stream.abandon()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        try:
            if error is None:
                await self.release()
        finally:
            self.abandon()
