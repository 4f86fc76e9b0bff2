"""Outputs as the batches that a store's outbox holds."""

from collections.abc import Callable, Iterable
from functools import cache, partial

from ebbstore.errors import invalid
from ebbstore.v1 import outbox_pb2 as pb
from ebbstore.wire import BySize, field_head
from ebbstore.worker.source import Output
from ebbstore.worker.transactional import OutboxMessage, TransactionalSink

_BATCH_BYTES = 1 << 20
_MESSAGE_BYTES = 3_000_000

_MESSAGE_HEAD = BySize(partial(field_head, pb.OutboxBatch.MESSAGES_FIELD_NUMBER))
_ID_HEAD = BySize(partial(field_head, pb.OutboxMessage.ID_FIELD_NUMBER))
_KEY_HEAD = BySize(partial(field_head, pb.OutboxMessage.KEY_FIELD_NUMBER))
_VALUE_HEAD = BySize(partial(field_head, pb.OutboxMessage.VALUE_FIELD_NUMBER))


async def write_batches(
    sink: TransactionalSink[object], outputs: Iterable[Output[object]], send: Callable[[bytes], None]
) -> None:
    """The commonest fields are written by hand, which is several times as fast as building a message."""
    destination_field = cache(lambda name: pb.OutboxMessage(destination=name).SerializeToString())
    batch = bytearray()
    for message in map(sink.encode, outputs):
        id, key, value = message.id.encode(), message.key, message.value
        fields = _ID_HEAD[len(id)] + id + destination_field(message.destination)
        if key is not None:
            fields += _KEY_HEAD[len(key)] + key
        if value is not None:
            fields += _VALUE_HEAD[len(value)] + value
        if message.time_ms is not None or message.headers:
            headers = [pb.OutboxHeader(name=name, value=value) for name, value in message.headers]
            fields += pb.OutboxMessage(time_ms=message.time_ms, headers=headers).SerializeToString()
        size_bytes = len(fields)
        if size_bytes > _MESSAGE_BYTES:
            found = f"Output {message.id} takes {size_bytes} bytes"
            error = invalid(f"{found}, and the outbox holds none over {_MESSAGE_BYTES}.", "TOO_LARGE")
            await sink.undeliverable(message, error)
            continue
        if batch and len(batch) + size_bytes > _BATCH_BYTES:
            send(bytes(batch))
            batch.clear()
        batch += _MESSAGE_HEAD[size_bytes] + fields
    if batch:
        send(bytes(batch))


def read_batch(batch: bytes) -> list[OutboxMessage]:
    return [
        OutboxMessage(
            each.id,
            each.destination,
            each.key or (b"" if each.HasField("key") else None),
            each.value or (b"" if each.HasField("value") else None),
            each.time_ms if each.HasField("time_ms") else None,
            _headers_of(each) if each.headers else (),
        )
        for each in pb.OutboxBatch.FromString(batch).messages[:]
    ]


def _headers_of(message: pb.OutboxMessage) -> list[tuple[str, bytes | None]]:
    return [(each.name, each.value if each.HasField("value") else None) for each in message.headers]
