"""Publishes one store's outbox in Kafka transactions, each with its marker."""

import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from confluent_kafka import KafkaError as Cause
from confluent_kafka import KafkaException, Producer

from ebbstore.kafka.batch_size import BatchSize
from ebbstore.kafka.errors import KafkaError, is_lasting, is_too_large, patiently
from ebbstore.kafka.handle import Handle, KafkaSettings
from ebbstore.kafka.progress import PARTITION, Progress
from ebbstore.kafka.writing import Writing
from ebbstore.worker import OutboxMessage, Publisher, SinkUnavailableError

# The library's calls can be taken up again, so they wait in steps, and a closed publisher soon gives up.
_STEP_S = 0.5


@dataclass(frozen=True)
class Shared:
    """What the publishers of one sink share."""

    topic: str
    timeout_s: float
    """That of a transaction."""
    batch_size: BatchSize
    progress: Progress
    refuse: Callable[[OutboxMessage, KafkaError], Awaitable[None]]


class _Transactions(Handle[Producer]):
    def __init__(self, settings: KafkaSettings, timeout_s: float) -> None:
        super().__init__("a producer", lambda: Producer(dict(settings)))
        self.is_closed = self.is_open = False
        self._timeout_s = timeout_s

    async def complete(self, job: str, step: Callable[[Producer, float], None]) -> None:
        give_up_at_s = time.monotonic() + self._timeout_s

        def repeat(native: Producer) -> None:
            while True:
                try:
                    return step(native, _STEP_S)
                except KafkaException as error:
                    native.poll(0)
                    if not error.args[0].retriable() or self.is_closed or time.monotonic() > give_up_at_s:
                        raise

        await self.call(job, repeat)

    def _finish(self) -> None:
        # An open transaction would hold up readers until the next claim, or its timeout.
        with suppress(KafkaException):
            if self.is_open:
                self.native.abort_transaction(_STEP_S)
        with suppress(KafkaException):
            self.native.purge()
            self.native.poll(0)


class KafkaPublisher(Publisher):
    def __init__(self, shared: Shared, settings: KafkaSettings, transactional_id: str) -> None:
        self._shared, self._id = shared, transactional_id
        self._job = f"publish the outputs of {transactional_id!r}"
        self._may_have_gap = False
        """A refused message has used up a sequence number. Mending that takes one more abort."""
        self._batch_bytes = shared.batch_size.bytes
        own = {"transactional.id": transactional_id, "batch.size": self._batch_bytes}
        self._producer = _Transactions({**settings, **own}, shared.timeout_s)

    @classmethod
    async def open(cls, shared: Shared, settings: KafkaSettings, transactional_id: str) -> Publisher:
        with _sorting_errors():
            await shared.batch_size.fit({shared.topic})
            publisher = cls(shared, settings, transactional_id)
            try:
                job = f"start the transactions of {transactional_id!r}"
                await publisher._producer.complete(job, Producer.init_transactions)
                publisher.marker = await patiently(
                    lambda: shared.progress.marker_of(transactional_id), shared.timeout_s
                )
            except BaseException:
                await publisher.close()
                raise
            return publisher

    async def publish(self, messages: Sequence[OutboxMessage], marker: str) -> None:
        while True:
            with _sorting_errors():
                refused = await self._commit_or_sift(messages, marker)
            if not refused:
                return
            for message, error in refused:
                await self._shared.refuse(message, error)
            left_out = {id(message) for message, _ in refused}
            messages = [message for message in messages if id(message) not in left_out]

    async def close(self) -> None:
        self._producer.is_closed = True
        await self._producer.close()

    async def _commit_or_sift(
        self, messages: Sequence[OutboxMessage], marker: str
    ) -> list[tuple[OutboxMessage, KafkaError]]:
        """If some messages are too large, it aborts and gives those."""
        writing = Writing(self._producer.native, self._batch_bytes)
        try:
            await self._transact(writing, messages, marker)
            return []
        except KafkaError as error:
            is_gap = self._may_have_gap and error.code == Cause.OUT_OF_ORDER_SEQUENCE_NUMBER
            if not is_gap and not is_too_large(error):
                raise
        await self._producer.complete(self._job, Producer.abort_transaction)
        self._producer.is_open = False
        self._may_have_gap = not is_gap
        if writing.refused:
            return writing.refused
        if is_gap:
            return await self._commit_or_sift(messages, marker)
        await self._shared.batch_size.shrink({each.destination for each in messages}, self._batch_bytes)
        # Only a new producer has another batch size, and it must read the marker again.
        raise SinkUnavailableError(f"Could not {self._job}: a batch was too large. Batches are now smaller.")

    async def _transact(self, writing: Writing, messages: Sequence[OutboxMessage], marker: str) -> None:
        def add_marker(native: Producer) -> None:
            while True:
                try:
                    native.produce(self._shared.progress.topic, marker, self._id, PARTITION)
                    return
                except BufferError:
                    native.poll(_STEP_S)

        await self._producer.call(self._job, Producer.begin_transaction)
        self._producer.is_open = True
        await writing.queue(messages)
        if writing.refused:
            raise writing.refused[0][1]
        try:
            if writing.failure:
                raise writing.failure
            await self._producer.call(self._job, add_marker)
        except KafkaError as error:
            # A transaction that has failed takes no more messages, and only its commit says why.
            if error.code == Cause._STATE:
                await self._producer.complete(self._job, Producer.commit_transaction)
            raise
        await self._producer.complete(self._job, Producer.commit_transaction)
        self._producer.is_open = False


@contextmanager
def _sorting_errors() -> Iterator[None]:
    """Whatever a new producer may get past makes the worker claim again, being fenced included."""
    try:
        yield
    except KafkaError as error:
        if is_lasting(error):
            raise
        raise SinkUnavailableError(error.message) from error
