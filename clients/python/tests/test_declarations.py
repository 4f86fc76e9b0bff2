"""Bytes are never read under another codec or kind than the one that wrote them."""

from datetime import timedelta

import pytest
from servers import fails_with

from ebbstore import (
    BYTES,
    INT64,
    STRING,
    BroadcastState,
    Json,
    ListState,
    MapState,
    ReducingState,
    ValueState,
)

EXPIRING = {"ttl": timedelta(seconds=1), "notify_on_expiry": True}


@pytest.mark.parametrize("kind", [MapState, BroadcastState])
async def test_other_map_keys_are_refused(client, name, kind):
    await client.open(name, [kind("s", STRING, STRING)])
    with fails_with("DESCRIPTOR_MISMATCH"):
        await client.open(name, [kind("s", Json(), STRING)])
    assert (await client.admin.describe_store(name)).states["s"].map_key_codec == "string"


async def test_only_relabelling_changes_the_codecs_of_entries(client, name):
    old, new = MapState("s", STRING, STRING), MapState("s", Json(), Json())
    store = await client.open(name, [old])
    await store.key("k")[old].put("1", "2")
    with fails_with("DESCRIPTOR_MISMATCH"):
        await client.open(name, [new], update=True)
    await client.admin.relabel_state(name, "s", codec="json")
    await client.admin.relabel_state(name, "s", map_key_codec="json")
    assert await (await client.open(name, [new])).key("k")[new].get(1) == 2
    with fails_with("DESCRIPTOR_MISMATCH"):
        await store.key("k")[old].get("1")
    assert await store.key("k")[MapState("s", BYTES, BYTES)].get(b"1") == b"2"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (ValueState("s", Json()), ValueState("s", INT64)),
        (ReducingState("s", "sum", int), ReducingState("s", "sum", float)),
    ],
)
async def test_a_reader_is_refused_after_a_restore_with_another_encoding(client, name, old, new):
    store = await client.open(name, [old])
    await client.open(f"{name}-new", [new])
    await client.restore(name, client.snapshot(f"{name}-new"), replace=True)
    with fails_with("DESCRIPTOR_MISMATCH"):
        await store.key("k")[old].get()
    with fails_with("DESCRIPTOR_MISMATCH"):
        async with store.batch() as batch:
            batch.key("k")[old].get()
    for view in (store, await client.own(name, [])):
        with fails_with("DESCRIPTOR_MISMATCH"):
            await anext(view.scan(old))


async def test_expiries_are_not_read_with_a_stale_codec(client, name):
    value, items = ValueState("value", STRING, **EXPIRING), ListState("items", STRING, **EXPIRING)
    store = await client.open(name, [value, items], manual_clock=True)
    store.key("k")[value].put("5")
    store.key("k")[items].append("5")
    await store.set_clock(2000)
    await client.admin.sweep(name)

    async def poll_in_batch():
        async with store.batch() as batch:
            polled = batch.poll_events()
        return polled.result()

    for poll in (store.poll_events, poll_in_batch):
        for state in ("value", "items"):
            assert len((await poll()).events) == 2
            await client.admin.relabel_state(name, state, codec="json")
            with fails_with("DESCRIPTOR_MISMATCH"):
                await poll()
            await client.admin.relabel_state(name, state, codec="string")
