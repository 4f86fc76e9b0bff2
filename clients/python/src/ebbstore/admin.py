"""Inspects and maintains stores."""

from collections.abc import AsyncIterator

from ebbstore.arguments import Key, to_bytes
from ebbstore.descriptions import (
    CheckpointStatus,
    Compacted,
    LargeCollection,
    Limits,
    ServerInfo,
    Skew,
    StateInfo,
    StoredEntry,
    StoreInfo,
    from_message,
    positions_of,
)
from ebbstore.events import Event, event_of
from ebbstore.results import stats_of, window_of
from ebbstore.transport.connection import Connection
from ebbstore.transport.status import error_of_failure
from ebbstore.v1 import admin_service_pb2 as pb


class Admin:
    """Timeouts are in seconds. Calls whose time grows with the store have none by default."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def describe_server(self, *, timeout: float | None = None) -> ServerInfo:
        server = await self._connection.call(
            "AdminService/DescribeServer", b"", pb.DescribeServerResponse, timeout
        )
        return ServerInfo(server.version, from_message(Limits, server.limits))

    async def list_stores(self, *, timeout: float | None = None) -> list[str]:
        return list(
            (
                await self._connection.call("AdminService/ListStores", b"", pb.ListStoresResponse, timeout)
            ).stores
        )

    async def describe_store(self, store: str, *, timeout: float | None = None) -> StoreInfo:
        request = pb.DescribeStoreRequest(store=store)
        info = await self._connection.call(
            "AdminService/DescribeStore", request, pb.DescribeStoreResponse, timeout
        )
        return from_message(
            StoreInfo,
            info,
            states={state.state.name: _state_info(state) for state in info.states},
            positions=positions_of(info.positions),
            watermark_inputs=list(info.options.watermark_inputs),
            manual_clock=info.options.manual_clock,
            blocking_timer=event_of(info.blocking_timer) if info.HasField("blocking_timer") else None,
            checkpoints=_checkpoint_status(info.checkpoints) if info.HasField("checkpoints") else None,
        )

    async def describe_skew(self, store: str, state: str, *, timeout: float | None = None) -> Skew:
        """Where a state's traffic and size are concentrated."""
        request = pb.DescribeSkewRequest(store=store, state=state)
        skew = await self._connection.call(
            "AdminService/DescribeSkew", request, pb.DescribeSkewResponse, timeout
        )
        return Skew(
            skew.operations,
            {hot.key: hot.operations for hot in skew.hot_keys},
            [from_message(LargeCollection, large) for large in skew.largest_collections],
            list(skew.shard_entries),
        )

    async def describe_key(self, store: str, key: Key) -> AsyncIterator[StoredEntry | Event]:
        """Peeks at all that a store holds under one key: entries, timers and queued events."""
        request = pb.DescribeKeyRequest(store=store, key=to_bytes(key))
        async for page in self._connection.pages("AdminService/DescribeKey", request, pb.DescribeKeyResponse):
            for entry in page.entries:
                yield _stored_entry(entry)
            for event in page.events:
                yield event_of(event)

    async def drop_store(self, store: str, *, timeout: float | None = None) -> None:
        request = pb.DropStoreRequest(store=store)
        await self._connection.call(
            "AdminService/DropStore", request, pb.DropStoreResponse, timeout, is_write=True
        )

    async def drop_state(self, store: str, state: str, *, timeout: float | None = None) -> None:
        request = pb.DropStateRequest(store=store, state=state)
        await self._connection.call(
            "AdminService/DropState", request, pb.DropStateResponse, timeout, is_write=True
        )

    async def relabel_state(
        self,
        store: str,
        state: str,
        *,
        codec: str | None = None,
        map_key_codec: str | None = None,
        timeout: float | None = None,
    ) -> None:
        """Renames a state's codecs, and changes none of its bytes. None keeps a name, and "" removes it."""
        request = pb.RelabelStateRequest(store=store, state=state, codec=codec, map_key_codec=map_key_codec)
        await self._connection.call(
            "AdminService/RelabelState", request, pb.RelabelStateResponse, timeout, is_write=True
        )

    async def sweep(self, store: str, *, timeout: float | None = None) -> int:
        """Removes all that is expired now, and says how many entries that were."""
        request = pb.SweepRequest(store=store)
        swept = await self._connection.call(
            "AdminService/Sweep", request, pb.SweepResponse, timeout, is_long=True
        )
        return swept.entries_cleaned_up

    async def compact(self, store: str, *, timeout: float | None = None) -> Compacted:
        """Gives free space back to the file system while the store keeps serving."""
        request = pb.CompactRequest(store=store)
        sizes = await self._connection.call(
            "AdminService/Compact", request, pb.CompactResponse, timeout, is_long=True
        )
        return from_message(Compacted, sizes)

    async def verify(self, store: str, *, timeout: float | None = None) -> list[str]:
        """The problems found among entries, indexes and counters. Empty for a sound store."""
        request = pb.VerifyRequest(store=store)
        found = await self._connection.call(
            "AdminService/Verify", request, pb.VerifyResponse, timeout, is_long=True
        )
        return list(found.problems)


def _state_info(info: pb.StateInfo) -> StateInfo:
    state = info.state
    return from_message(
        StateInfo,
        info,
        kind=state.WhichOneof("kind"),
        codec=state.codec,
        map_key_codec=state.map_key_codec,
        ttl_ms=state.ttl.ttl_ms or None,
    )


def _checkpoint_status(status: pb.CheckpointStatus) -> CheckpointStatus:
    failure = error_of_failure(status.failure) if status.HasField("failure") else None
    return from_message(CheckpointStatus, status, failure=failure)


def _stored_entry(found: pb.StateEntry) -> StoredEntry:
    content = found.entry.WhichOneof("content") or "value"
    value = stats_of(found.entry) if content == "stats" else getattr(found.entry, content)
    place = {"state": found.state, "namespace": found.namespace, "window": window_of(found.entry)}
    return from_message(StoredEntry, found.entry, value=value, as_of_ms=None, **place)
