"""One attempt to hand messages to a producer, and what became of them."""

import asyncio
from collections.abc import Sequence
from functools import partial

from confluent_kafka import KafkaError as Cause
from confluent_kafka import KafkaException, Message, Producer

from ebbstore.kafka.errors import KafkaError, failed_to, is_too_large
from ebbstore.worker import OutboxMessage

ID_HEADER = "ebbstore-id"

_POLL_PAUSE_S = 0.002
# The event loop gets a turn after this many.
_SLICE_MESSAGES = 2048


class Writing:
    def __init__(self, producer: Producer, batch_bytes: int) -> None:
        self.refused: list[tuple[OutboxMessage, KafkaError]] = []
        """Messages that are too large by themselves."""
        self.failure: KafkaError | None = None
        self._producer, self._batch_bytes = producer, batch_bytes
        self._reported_count = 0

    async def deliver(self, messages: Sequence[OutboxMessage]) -> None:
        """Returns once each is delivered or refused, or one has failed for another cause than size."""
        await self.queue(messages, reports_all=True)
        while self._reported_count < len(messages) and (not self.failure or is_too_large(self.failure)):
            await self._poll()

    async def queue(self, messages: Sequence[OutboxMessage], reports_all: bool = False) -> None:
        """A report costs as much as its message, and a transaction needs none to tell that it has failed."""
        produce, batch_bytes = self._producer.produce, self._batch_bytes
        usual_report = self._on_report if reports_all else None
        for index, message in enumerate(messages, 1):
            id, key, value = message.id, message.key, message.value
            size_bytes, headers = len(id) + len(key or b"") + len(value or b""), [(ID_HEADER, id)]
            if message.headers:
                size_bytes += sum(len(name) + len(part or b"") for name, part in message.headers)
                headers[:0] = message.headers  # type: ignore[assignment]
            # One that is larger than a batch is sent alone.
            report = partial(self._on_lone_report, message) if size_bytes > batch_bytes else usual_report
            while True:
                try:
                    # By position, since names make the call half as dear again.
                    produce(message.destination, value, key, -1, report, None, message.time_ms or 0, headers)  # type: ignore[arg-type]
                except BufferError:
                    await self._poll()
                    continue
                except KafkaException as error:
                    self._on_lone_report(message, error.args[0], None)
                    if self.failure and not is_too_large(self.failure):
                        return
                break
            if not index % _SLICE_MESSAGES:
                await asyncio.sleep(0)

    async def _poll(self) -> None:
        await asyncio.sleep(_POLL_PAUSE_S)
        try:
            self._producer.poll(0)
        except KafkaException as error:
            raise failed_to("write to Kafka", error.args[0]) from None

    def _on_report(self, cause: Cause | None, message: Message) -> None:
        self._reported_count += 1
        if cause:
            self._fail(failed_to(f"write to topic {message.topic()!r}", cause))

    def _on_lone_report(self, message: OutboxMessage, cause: Cause | None, _: object) -> None:
        self._reported_count += 1
        if not cause:
            return
        size_bytes = len(message.value or b"")
        job = (
            f"write output {message.id}, with a value of {size_bytes} bytes, to topic {message.destination!r}"
        )
        if is_too_large(error := failed_to(job, cause)):
            self.refused.append((message, error))
        else:
            self._fail(error)

    def _fail(self, error: KafkaError) -> None:
        if not self.failure or is_too_large(self.failure):
            self.failure = error
