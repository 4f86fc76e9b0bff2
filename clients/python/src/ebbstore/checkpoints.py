"""The checkpoints in the server's repository."""

from collections.abc import AsyncIterator, Coroutine, Iterable
from datetime import timedelta
from typing import TypeVar

from google.protobuf.message import Message
from typing_extensions import Unpack

from ebbstore.arguments import to_ms
from ebbstore.descriptions import (
    Checkpoint,
    CheckpointRef,
    Pruned,
    Purged,
    Restored,
    from_message,
    positions_of,
)
from ebbstore.restoring import RestoreOptions, target_of
from ebbstore.transport.connection import Connection
from ebbstore.v1 import snapshot_service_pb2 as pb

M = TypeVar("M", bound=Message)


class Checkpoints:
    """Timeouts are in seconds. There is none by default, since these take time that grows with the store."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def take(self, store: str, *, savepoint: bool = False, timeout: float | None = None) -> Checkpoint:
        """A savepoint is self-contained, and stays until it is deleted."""
        request = pb.TakeCheckpointRequest(store=store, savepoint=savepoint)
        return _checkpoint(
            (await self._change("TakeCheckpoint", request, pb.TakeCheckpointResponse, timeout)).checkpoint
        )

    async def list(self, store: str = "") -> AsyncIterator[Checkpoint]:
        """Oldest first. Without a store: those of all."""
        request = pb.ListCheckpointsRequest(store=store)
        async for page in self._connection.pages(
            "SnapshotService/ListCheckpoints", request, pb.ListCheckpointsResponse
        ):
            for checkpoint in page.checkpoints:
                yield _checkpoint(checkpoint)

    def restore(
        self,
        store: str,
        sources: Iterable[CheckpointRef],
        *,
        timeout: float | None = None,
        **options: Unpack[RestoreOptions],
    ) -> Coroutine[object, None, Restored]:
        """Several sources are merged."""
        request = pb.RestoreCheckpointRequest(
            target=target_of(store, **options), sources=map(_reference, sources)
        )
        return self._restore(request, timeout)

    async def verify(self, checkpoint: CheckpointRef, *, timeout: float | None = None) -> int:
        """Fails as a restore would if the checkpoint is damaged. Gives its number of entries."""
        request = pb.VerifyCheckpointRequest(checkpoint=_reference(checkpoint))
        method = "SnapshotService/VerifyCheckpoint"
        return (
            await self._connection.call(method, request, pb.VerifyCheckpointResponse, timeout, is_long=True)
        ).entries

    async def delete(self, checkpoint: CheckpointRef, *, timeout: float | None = None) -> None:
        request = pb.DeleteCheckpointRequest(checkpoint=_reference(checkpoint))
        await self._change("DeleteCheckpoint", request, pb.DeleteCheckpointResponse, timeout)

    async def prune(
        self,
        store: str,
        *,
        dry_run: bool = False,
        keep: int | None = None,
        max_age: timedelta | None = None,
        timeout: float | None = None,
    ) -> Pruned:
        """Applies retention now. `keep` and `max_age` default to the server's settings."""
        max_age_ms = None if max_age is None else to_ms(max_age, "max_age")
        request = pb.PruneCheckpointsRequest(store=store, dry_run=dry_run, keep=keep, max_age_ms=max_age_ms)
        pruned = await self._change("PruneCheckpoints", request, pb.PruneCheckpointsResponse, timeout)
        return Pruned([*pruned.ids], pruned.freed_bytes)

    async def purge(self, store: str, *, timeout: float | None = None) -> Purged:
        """Gets erased keys out of the repository, by deleting all but a new checkpoint and the savepoints."""
        request = pb.PurgeCheckpointsRequest(store=store)
        purged = await self._change("PurgeCheckpoints", request, pb.PurgeCheckpointsResponse, timeout)
        return Purged([*purged.ids], purged.freed_bytes, [*purged.savepoint_ids])

    async def _restore(self, request: pb.RestoreCheckpointRequest, timeout_s: float | None) -> Restored:
        restored = await self._change("RestoreCheckpoint", request, pb.RestoreCheckpointResponse, timeout_s)
        return Restored(restored.entries, positions_of(restored.positions))

    async def _change(self, method: str, request: Message, response: type[M], timeout_s: float | None) -> M:
        return await self._connection.call(
            f"SnapshotService/{method}", request, response, timeout_s, is_write=True, is_long=True
        )


def _checkpoint(message: pb.Checkpoint) -> Checkpoint:
    return from_message(
        Checkpoint,
        message,
        positions=positions_of(message.positions),
        partition_count=message.origin.partition.count or None,
    )


def _reference(checkpoint: CheckpointRef) -> pb.CheckpointRef:
    return pb.CheckpointRef(store=checkpoint.store, id=checkpoint.id)
