"""Builds a store from snapshots."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO, Literal, TypeAlias, TypedDict

from ebbstore.arguments import choose
from ebbstore.descriptions import Restored, positions_of
from ebbstore.errors import invalid
from ebbstore.tasks import mark_seen
from ebbstore.transport.connection import Call, Connection, only_answer
from ebbstore.v1 import snapshot_service_pb2 as pb
from ebbstore.v1.operation_pb2 import Position

Chunks: TypeAlias = bytes | BinaryIO | Iterable[bytes] | AsyncIterable[bytes]
Partitioner: TypeAlias = Literal["murmur2", "crc32"]
"""The default of Kafka's Java client, or that of librdkafka."""

_PARTITIONERS = {"murmur2": pb.PARTITIONER_MURMUR2, "crc32": pb.PARTITIONER_CRC32}
_CHUNK_BYTES = 256 << 10


@dataclass(frozen=True)
class Partition:
    """The keys that a Kafka producer would send to this one of `count` partitions."""

    index: int
    count: int
    partitioner: Partitioner
    source_count: int = 0
    """Check that the sources are this many partitions, in order, under the same partitioner."""


class RestoreOptions(TypedDict, total=False):
    replace: bool
    """Replace a store of that name, instead of failing with STORE_EXISTS."""
    partition: Partition | None
    """Keep only this share."""
    positions: Mapping[str, int] | None
    """Where the new store resumes. Required, even if empty, to merge or partition stores with positions."""


def partitioner_of(name: Partitioner) -> pb.Partitioner:
    return choose(_PARTITIONERS, name, "The partitioner")


def target_of(
    store: str,
    *,
    replace: bool = False,
    partition: Partition | None = None,
    positions: Mapping[str, int] | None = None,
) -> pb.RestoreTarget:
    target = pb.RestoreTarget(store=store, replace=replace)
    if partition:
        partitioner = partitioner_of(partition.partitioner)
        target.partition.CopyFrom(pb.Partition(**{**vars(partition), "partitioner": partitioner}))
    if positions is not None:
        stated = [Position(source=source, offset=offset) for source, offset in positions.items()]
        target.positions.CopyFrom(pb.Positions(positions=stated))
    return target


async def restore(
    connection: Connection, target: pb.RestoreTarget, chunks: Chunks, timeout_s: float | None
) -> Restored:
    call = await connection.start("SnapshotService/Restore", timeout_s)
    answer = asyncio.create_task(only_answer(call.answers(), pb.RestoreResponse, is_write=True))
    upload = asyncio.create_task(_upload(call, target, chunks))
    try:
        # A refusal must not wait for a source that is slow to give its next chunk.
        await asyncio.wait([answer, upload], return_when=asyncio.FIRST_COMPLETED)
        if upload.done():
            upload.result()
        restored = await answer
        return Restored(restored.entries, positions_of(restored.positions))
    finally:
        call.cancel()
        for task in (answer, upload):
            task.cancel()
            task.add_done_callback(mark_seen)


async def _upload(call: Call, target: pb.RestoreTarget, chunks: Chunks) -> None:
    await call.write(pb.RestoreRequest(target=target).SerializeToString())
    async for chunk in _each(chunks):
        if not isinstance(chunk, bytes):
            raise invalid("A snapshot is bytes. Open its file in binary mode.")
        for first in range(0, len(chunk), _CHUNK_BYTES):
            if not await call.write(
                pb.RestoreRequest(chunk=chunk[first : first + _CHUNK_BYTES]).SerializeToString()
            ):
                return
    await call.write(pb.RestoreRequest(finish={}).SerializeToString())
    await call.end()


async def _each(chunks: Chunks) -> AsyncIterator[object]:
    if isinstance(chunks, bytes):
        yield chunks
    elif isinstance(chunks, AsyncIterable):
        async for chunk in chunks:
            yield chunk
    else:
        # Iterating over a file would give its lines, of any length.
        read = getattr(chunks, "read", None)
        blocking = iter(partial(read, _CHUNK_BYTES), b"") if read else iter(chunks)
        while (piece := await asyncio.to_thread(next, blocking, None)) is not None:
            yield piece
