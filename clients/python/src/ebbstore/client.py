"""The way in."""

import secrets
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Mapping, Sequence
from contextlib import aclosing
from types import TracebackType
from typing import TypedDict

from typing_extensions import Self, Unpack

from ebbstore import forks
from ebbstore.admin import Admin
from ebbstore.checkpoints import Checkpoints
from ebbstore.descriptions import Restored
from ebbstore.errors import invalid
from ebbstore.owner import Owner
from ebbstore.peeking import Peeking
from ebbstore.restoring import Chunks, RestoreOptions, restore, target_of
from ebbstore.states import State
from ebbstore.store import ReadOnlyStore, Store
from ebbstore.transport.channels import Tls
from ebbstore.transport.connection import Connection, ConnectionSettings
from ebbstore.transport.own_stream import OwnStream
from ebbstore.transport.pipeline import PipelineStream
from ebbstore.v1.snapshot_service_pb2 import SnapshotRequest, SnapshotResponse
from ebbstore.v1.state_descriptor_pb2 import StoreOptions
from ebbstore.v1.state_service_pb2 import OpenRequest, OpenResponse, OwnRequest
from ebbstore.windowed_states import WindowedState


class OpenOptions(TypedDict, total=False):
    update: bool
    """Apply declarations that differ from the stored ones, instead of failing with DESCRIPTOR_MISMATCH."""
    watermark_inputs: Sequence[str] | None
    """The inputs whose lowest watermark is the store's. Default: one, named ""."""
    manual_clock: bool | None
    """For tests: processing time starts at 0, and moves only by `set_clock`."""


class Client:
    """A connection to one server, at `host:port` or `unix:PATH`. It connects when it is used."""

    def __init__(
        self,
        address: str = "127.0.0.1:7411",
        *,
        timeout: float = 30,
        connect_timeout: float = 5,
        tls: Tls | None = None,
        token: str | Callable[[], str] | None = None,
        max_pending_bytes: int = 256 << 20,
        channel_options: Mapping[str, int | str] | None = None,
    ) -> None:
        """Timeouts are in seconds. A token that is a function is asked for each call and stream."""
        settings = ConnectionSettings(
            address, timeout, connect_timeout, tls, token, max_pending_bytes, channel_options or {}
        )
        self._connection = Connection(settings)
        self._pipelines: dict[str, PipelineStream] = {}

    @property
    def admin(self) -> Admin:
        return Admin(self._connection)

    @property
    def checkpoints(self) -> Checkpoints:
        return Checkpoints(self._connection)

    def open(
        self,
        store: str,
        states: Iterable[State[object, object]],
        *,
        timeout: float | None = None,
        **options: Unpack[OpenOptions],
    ) -> Coroutine[object, None, Store]:
        """Creates the store and the states that are missing."""
        states = list(states)
        probes = {
            state.name: state.probe
            for state in states
            if state.descriptor.notify_on_expiry or isinstance(state, WindowedState)
        }
        return self._open(_open_request(store, states, **options), probes, timeout)

    def open_read_only(
        self, store: str, states: Iterable[State[object, object]], *, timeout: float | None = None
    ) -> Coroutine[object, None, ReadOnlyStore]:
        """Creates and changes nothing. The declarations need not repeat the writer's TTL."""
        request = _open_request(store, states)
        request.read_only = True
        return self._open_read_only(request, timeout)

    def own(
        self,
        store: str,
        states: Iterable[State[object, object]],
        *,
        owner_id: bytes | None = None,
        resume: bool = False,
        timeout: float | None = None,
        **options: Unpack[OpenOptions],
    ) -> Coroutine[object, None, Owner]:
        """Becomes the store's only writer, and fences the previous one.

        With `resume` it claims only if the last claim had this `owner_id`, and else fails with FENCED.
        """
        claim = _open_request(store, states, **options)
        request = OwnRequest(claim=claim, owner_id=owner_id or secrets.token_bytes(16), resume=resume)
        return self._own(request, timeout)

    async def snapshot(self, store: str, *, timeout: float | None = None) -> AsyncIterator[bytes]:
        """The store as of one commit. The chunks, joined, are a snapshot file."""
        request = SnapshotRequest(store=store).SerializeToString()
        async with aclosing(
            self._connection.download("SnapshotService/Snapshot", request, timeout)
        ) as answers:
            async for answer in answers:
                yield SnapshotResponse.FromString(answer).chunk

    def restore(
        self, store: str, snapshot: Chunks, *, timeout: float | None = None, **options: Unpack[RestoreOptions]
    ) -> Coroutine[object, None, Restored]:
        """Builds a store from one snapshot, or several in a row. Nothing changes unless all is intact."""
        chunks = tuple(snapshot) if isinstance(snapshot, list) else snapshot
        return restore(self._connection, target_of(store, **options), chunks, timeout)

    async def close(self) -> None:
        """Waits for the operations under way on stores, and cancels all else. It raises as `flush` does."""
        await self._shut_down()
        for pipeline in self._pipelines.values():
            await pipeline.report_unseen()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        # A write that went wrong is logged too, and must not hide the block's own error.
        await (self.close() if error is None else self._shut_down())

    async def _open(
        self, request: OpenRequest, probes: Mapping[str, bytes], timeout_s: float | None
    ) -> Store:
        pipeline, created = await self._open_pipeline(request, timeout_s)
        return Store(self._connection, request.store, pipeline, created, probes)

    async def _open_read_only(self, request: OpenRequest, timeout_s: float | None) -> ReadOnlyStore:
        pipeline, _ = await self._open_pipeline(request, timeout_s)
        return ReadOnlyStore(self._connection, request.store, Peeking(pipeline))

    async def _open_pipeline(
        self, request: OpenRequest, timeout_s: float | None
    ) -> tuple[PipelineStream, bool]:
        """Also says whether the store was created."""
        opened = await self._connection.call("StateService/Open", request, OpenResponse, timeout_s)
        await self._connection.connect_for_streams(timeout_s)
        store = request.store
        if store not in self._pipelines:
            self._pipelines[store] = PipelineStream(self._connection, store)
        return self._pipelines[store], opened.created

    async def _own(self, request: OwnRequest, timeout_s: float | None) -> Owner:
        stream = OwnStream(self._connection)
        return Owner(self._connection, stream, request, await stream.claim(request, timeout_s))

    async def _shut_down(self) -> None:
        forks.check()
        try:
            for pipeline in list(self._pipelines.values()):
                await pipeline.close()
        finally:
            await self._connection.close()


def _open_request(
    store: str,
    states: Iterable[State[object, object]],
    *,
    update: bool = False,
    watermark_inputs: Sequence[str] | None = None,
    manual_clock: bool | None = None,
) -> OpenRequest:
    if isinstance(watermark_inputs, str):
        raise invalid("Give watermark_inputs as a list of names.", "INVALID_DESCRIPTOR")
    has_options = watermark_inputs is not None or manual_clock is not None
    options = (
        StoreOptions(watermark_inputs=watermark_inputs, manual_clock=bool(manual_clock))
        if has_options
        else None
    )
    return OpenRequest(
        store=store, states=[state.descriptor for state in states], options=options, update=update
    )
