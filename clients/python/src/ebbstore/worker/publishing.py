"""One claim's use of a transactional sink."""

import asyncio
from collections.abc import Callable, Iterable

from ebbstore.v1.job_service_pb2 import RunRequest, RunResponse
from ebbstore.worker.outbox import read_batch, write_batches
from ebbstore.worker.source import Output
from ebbstore.worker.transactional import OutboxMessage, TransactionalSink

# How long a worker that is stopped waits for a sink that is still being opened.
_OPENING_GRACE_S = 2


class Publishing:
    def __init__(
        self, sink: TransactionalSink[object], store: str, send: Callable[[RunRequest], None]
    ) -> None:
        self.has_published = False
        self._sink, self._store, self._send = sink, store, send
        self._loop = asyncio.get_running_loop()
        self.marker: asyncio.Future[str | None] = self._loop.create_future()
        """The sink's last one. None if the worker was stopped, and the sink could not be opened in time."""
        self._batches: list[bytes] = []
        self._asked: asyncio.Queue[str] = asyncio.Queue()

    async def run(self) -> None:
        """Opens the sink, and publishes until it is cancelled."""
        publisher = await self._sink.open(self._store)
        try:
            self._settle(publisher.marker)
            while True:
                marker = await self._asked.get()
                await publisher.publish(await self._take_messages(), marker)
                self.has_published = True
                self._send(RunRequest(published=True))
        finally:
            await publisher.close()

    def stop(self) -> None:
        self._loop.call_later(_OPENING_GRACE_S, self._settle, None)

    async def add(self, outputs: Iterable[Output[object]]) -> None:
        await write_batches(self._sink, outputs, lambda batch: self._send(RunRequest(outbox=[batch])))

    def receive(self, response: RunResponse) -> None:
        self._batches += response.outbox
        if response.publish:
            self._asked.put_nowait(response.publish)

    def _settle(self, marker: str | None) -> None:
        if not self.marker.done():
            self.marker.set_result(marker)

    async def _take_messages(self) -> list[OutboxMessage]:
        batches, self._batches = self._batches, []
        messages = []
        for batch in batches:
            messages += read_batch(batch)
            await asyncio.sleep(0)
        return messages
