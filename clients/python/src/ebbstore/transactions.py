"""Keeps one owner's transactions apart, since the server sees only one stream of operations."""

import asyncio
from asyncio import Future
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from types import MappingProxyType
from typing import TypeAlias, TypeVar

from ebbstore import forks
from ebbstore.errors import EbbError, error_of
from ebbstore.tasks import spawn
from ebbstore.transport.operation_stream import Step, operation_of
from ebbstore.transport.own_stream import OwnStream
from ebbstore.wire import BulkChannel, Reader, is_undone_by_rollback

T = TypeVar("T")

Blocks: TypeAlias = Mapping["Transactions", object]

entered_blocks: ContextVar[Blocks] = ContextVar("entered_blocks", default=MappingProxyType({}))
"""By owner, the transaction block that the caller is in. Tasks inherit it from the code that starts them."""


_ENDING = object()
"""Stands for a block whose commit or rollback is under way, and that therefore admits nobody."""


class Transactions(BulkChannel):
    """An owner's channel. While a transaction block runs, it admits only the code inside that block."""

    is_shared = False

    def __init__(self, stream: OwnStream) -> None:
        self._stream = stream
        self._lock = asyncio.Lock()
        self._running_block: object | None = None

    def run(self, operation: bytes, read: Reader[T], /) -> Future[T]:
        self._admit_operations((operation,))
        return self._stream.run(operation, read)

    def run_many(self, operations: list[bytes], read: Reader[T], /) -> Future[list[T]]:
        # They all have the same action.
        self._admit_operations(operations[:1])
        return self._stream.run_many(operations, read)

    async def admit_pipeline(self, steps: list[Step]) -> None:
        # A pipeline's read or clear must not overtake a custom fold that was started before it.
        await self._stream.settle_folds()
        self._admit_operations(map(operation_of, steps))

    def fold(self, key: bytes, work: Callable[[], Awaitable[T]], /) -> Future[T]:
        self._admit()
        return self._stream.fold(key, work)

    def is_folding(self, key: bytes, /) -> bool:
        return self._stream.is_folding(key)

    async def commit(self) -> None:
        await self._in_turn(self._commit)

    async def rollback(self) -> None:
        await self._in_turn(self._stream.rollback)

    @asynccontextmanager
    async def block(self) -> AsyncIterator[None]:
        forks.check()
        outer = entered_blocks.get()
        if self._running_block is not None and outer.get(self) is self._running_block:
            raise _conflict("Transactions do not nest. This code already runs in one of this owner.")
        await self._lock.acquire()
        try:
            await self._stream.settle()
            # Writes that have failed are lost already, and the commit will say so.
            if self._stream.has_loose_writes and not self._stream.has_failed:
                raise _conflict(
                    "The owner has writes from outside any transaction block. Commit or roll them back first."
                )
        except BaseException:
            self._lock.release()
            raise
        self._running_block = object()
        entered_blocks.set({**outer, self: self._running_block})
        try:
            yield
            await self._stream.settle()
            self._running_block = _ENDING
            await self._commit()
        except BaseException:
            # Shielded, or a cancellation could hand these writes to the next transaction.
            await asyncio.shield(spawn(self._roll_back_block()))
            raise
        else:
            self._end_block()
        finally:
            entered_blocks.set(outer)

    def _admit_operations(self, operations: Iterable[bytes]) -> None:
        if not self._admit() and not self._stream.has_loose_writes:
            self._stream.has_loose_writes = any(map(is_undone_by_rollback, operations))

    def _admit(self) -> bool:
        """Says whether the caller is in a transaction block. Raises if it must not use the owner now."""
        block = entered_blocks.get().get(self)
        if block is self._running_block:
            return block is not None
        if block is None:
            raise _conflict("Another task or thread is in a transaction. Use transaction() here too.")
        raise _conflict("The transaction that started this task is over. Await the task inside its block.")

    async def _in_turn(self, end: Callable[[], Awaitable[None]]) -> None:
        forks.check()
        if self._admit():
            await end()
        else:
            async with self._lock:
                await end()

    async def _commit(self) -> None:
        await self._stream.settle()
        await self._stream.commit_and_report()

    async def _roll_back_block(self) -> None:
        try:
            await self._stream.settle()
            self._running_block = _ENDING
            with suppress(EbbError):
                await self._stream.rollback()
        finally:
            self._end_block()

    def _end_block(self) -> None:
        self._running_block = None
        self._lock.release()


def _conflict(message: str) -> EbbError:
    return error_of("FAILED_PRECONDITION", "TRANSACTION_CONFLICT", message)
