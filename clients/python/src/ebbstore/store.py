"""A store that this process does not own."""

from asyncio import Future
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing
from typing import TypeVar

from ebbstore.arguments import Key, positive, to_bytes
from ebbstore.batch import Batch
from ebbstore.descriptions import positions_of
from ebbstore.events import Events, probing_reader
from ebbstore.pipelining import Pipeline
from ebbstore.results import Keyed
from ebbstore.scopes import Operations
from ebbstore.states import KeyedState
from ebbstore.transport.connection import Connection
from ebbstore.transport.pipeline import PipelineStream
from ebbstore.v1.admin_service_pb2 import DescribeStoreRequest, DescribeStoreResponse
from ebbstore.v1.state_service_pb2 import ScanRequest, ScanResponse, WatchEventsRequest
from ebbstore.wire import BulkChannel

E = TypeVar("E")


class StoreView(Operations):
    """What can be seen of a store from outside any transaction."""

    def __init__(self, connection: Connection, name: str, channel: BulkChannel) -> None:
        super().__init__(channel)
        self._connection = connection
        self._name = name

    @property
    def name(self) -> str:
        return self._name

    async def scan(
        self, state: KeyedState[object, E], *, key_prefix: Key = b"", page_size: int | None = None
    ) -> AsyncIterator[Keyed[E]]:
        """Peeks at the committed entries of all keys, in no promised order."""
        limit = 0 if page_size is None else positive(page_size, "The page size")
        request = ScanRequest(
            store=self._name,
            state=state.name,
            key_prefix=to_bytes(key_prefix),
            limit=limit,
            declared=state.declared,
        )
        async for page in self._connection.pages("StateService/Scan", request, ScanResponse):
            for found in page.entries:
                yield Keyed(found.key, found.namespace, state.entry_of(found.entry))

    async def watch_events(self) -> AsyncIterator[None]:
        """Yields whenever a poll has something to give. It raises if the connection is lost."""
        request = WatchEventsRequest(store=self._name).SerializeToString()
        async with aclosing(self._connection.download("StateService/WatchEvents", request, None)) as notices:
            async for _ in notices:
                yield


class ReadOnlyStore(StoreView):
    """All its reads are peeks, so they renew and remove nothing. It refuses every other operation."""


class Store(StoreView):
    """Operations run in the order of the calls. Each stands alone, and is on disk when it is answered."""

    def __init__(
        self,
        connection: Connection,
        name: str,
        pipeline: PipelineStream,
        created: bool,
        probes: Mapping[str, bytes],
    ) -> None:
        super().__init__(connection, name, pipeline)
        self._pipeline = pipeline
        self._created = created
        # By name, for the states that make events.
        self._probes = probes

    @property
    def created(self) -> bool:
        """Whether opening it created it."""
        return self._created

    def batch(self, *, timeout: float | None = None) -> Batch:
        """A block whose operations run all or nothing, after those that were started on the store before."""
        return Batch(self._connection, self._pipeline, self._name, self._probes, timeout)

    def pipeline(self) -> Pipeline:
        """A block whose operations are sent together when it ends. Each succeeds or fails alone."""
        return Pipeline(self._pipeline, is_shared=True, probes=self._probes)

    async def flush(self) -> None:
        """Waits until every operation started so far has its answer.

        It raises if a write has failed or was late, and nobody has taken its result.
        """
        await self._pipeline.flush()
        await self._pipeline.report_unseen()

    async def positions(self) -> dict[str, int]:
        """The committed offset at which to resume, by source."""
        request = DescribeStoreRequest(store=self._name)
        described = await self._connection.call("AdminService/DescribeStore", request, DescribeStoreResponse)
        return positions_of(described.positions)

    def _poll(self, poll: bytes) -> Future[Events]:
        return self._pipeline.run(poll, probing_reader(self._probes))
