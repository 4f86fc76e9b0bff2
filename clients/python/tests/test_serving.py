"""Reading a job's state from another process."""

import asyncio
from datetime import timedelta
from zlib import crc32

import pytest
from servers import Server, fails_with

from ebbstore import (
    BYTES,
    EVENT_TIME,
    INT64,
    STRING,
    Bounds,
    Client,
    CounterMapState,
    CustomReducingState,
    JobReader,
    ListState,
    RollingReducingState,
    Ttl,
    ValueState,
    blocking,
)

MS = timedelta(milliseconds=1)
city = ValueState("city", STRING)
KEYS = [f"user-{index}" for index in range(20)]


def partition_of(key):
    return crc32(key.encode()) % 2


@pytest.fixture(scope="module")
def other_server():
    with Server() as running:
        yield running


@pytest.fixture
async def other(other_server):
    async with Client(other_server.address) as connected:
        yield connected


async def fill(client, store, keys, value):
    async with await client.own(store, [city]) as owner, owner.transaction():
        await owner.put_many(city, dict.fromkeys(keys, value))


async def test_a_read_only_store_renews_nothing_on_any_page(client, name):
    ttl = Ttl(10 * MS, renew="read-and-write")
    written = [ValueState("city", STRING, ttl=ttl), ListState("pages", STRING, ttl=ttl)]
    store = await client.open(name, written, manual_clock=True)
    await store.key("k")[written[0]].put("Oslo")
    await store.key("k")[written[1]].extend("abc")
    pages = ListState("pages", STRING)
    view = await client.open_read_only(name, [city, pages])
    await store.set_clock(9)
    assert await view.key("k")[city].get() == "Oslo"
    assert await view.get_many(city, ["k"]) == ["Oslo"]
    assert await view.key("k")[pages].values(page_size=1) == ["a", "b", "c"]
    await store.set_clock(10)
    assert (await view.key("k")[city].get(), await view.key("k")[pages].count()) == (None, 0)


async def test_a_read_only_store_refuses_writes_and_creates_nothing(client, name):
    with fails_with("STORE_NOT_FOUND"):
        await client.open_read_only(name, [city])
    await client.open(name, [city])
    view = await client.open_read_only(name, [city])
    user = view.key("k")
    for write in (
        lambda: user[city].put("Oslo"),
        lambda: user[CustomReducingState("city", STRING, max)].add("Oslo"),
        lambda: view.put_many(city, {"k": "Oslo"}),
        lambda: view.advance_watermark(1),
        user[city].touch,
        user.erase,
        view.poll_events,
    ):
        with pytest.raises(ValueError, match="read-only"):
            write()


async def test_keys_are_read_from_the_servers_of_their_partitions(client, other, name):
    stores = [f"{name}-0", f"{name}-1"]
    await fill(client, stores[0], KEYS, "0")
    await fill(other, stores[1], KEYS, "1")
    readings = await JobReader([client, other], stores, "crc32").get_many(city, [*KEYS, "nobody"])
    assert [each.value for each in readings] == [*(str(partition_of(key)) for key in KEYS), None]
    assert all(each.as_of_ms for each in readings)


async def test_the_highest_epoch_counts_even_if_it_lacks_the_key(client, other, name):
    await fill(client, name, ["both", "gone"], "old")
    for _ in range(2):
        await fill(other, name, ["both"], "new")
    for clients in ([client, other], [other, client]):
        readings = await JobReader(clients, [name]).get_many(city, ["both", "gone"])
        assert [each.value for each in readings] == ["new", None]


async def test_a_server_that_is_down_fails_only_its_own_keys(server, client, name):
    stores, nowhere = [f"{name}-0", f"{name}-1"], f"{server.address}-down"
    await fill(client, stores[0], KEYS, "0")
    async with Client(nowhere, connect_timeout=0.01) as down:
        readings = await JobReader([down, client], stores, "crc32").get_many(city, KEYS)
        with pytest.raises(Exception, match=f"UNAVAILABLE.*{stores[0]}.*{stores[1]}"):
            await JobReader([down], stores, "crc32").get_many(city, KEYS)
    assert [each.error is not None for each in readings] == [partition_of(key) == 1 for key in KEYS]
    assert {each.value for each in readings if not each.error} == {"0"}
    with fails_with("UNAVAILABLE") as failure:
        _ = next(each for each in readings if each.error).value
    assert stores[1] in failure.value.message
    # It would outlast the test's time limit if it were waited for.
    async with Client(nowhere, connect_timeout=3600, timeout=3600) as down:
        assert (await JobReader([down, client], stores[:1]).get_many(city, KEYS[:1]))[0].value == "0"


async def test_a_store_that_no_server_has_and_a_bad_value_fail_their_keys(client, name):
    [missing] = await JobReader([client], [name]).get_many(city, ["k"])
    assert (missing.error.reason, name in missing.error.message) == ("STORE_NOT_FOUND", True)
    raw = ValueState("city", BYTES)
    await (await client.open(name, [raw])).put_many(raw, {"bad": b"\xff", "good": b"Oslo"})
    bad, good = await JobReader([client], [name]).get_many(city, ["bad", "good"])
    assert (bad.error.reason, good.value) == ("CODEC_FAILED", "Oslo")


async def test_many_keys_and_large_answers_are_split(client, other, name):
    large = {key: key.ljust(1_000_000) for key in KEYS[:6]}
    await fill(other, name, large, "stale")
    await fill(client, name, [], "")
    async with await client.own(name, [city]) as owner, owner.transaction():
        await owner.put_many(city, large)
    keys = [*map(str, range(2500)), *large]
    readings = await JobReader([client, other], [name]).get_many(city, keys)
    assert [each.value for each in readings] == list(map(large.get, keys))


async def test_rolling_aggregates_and_map_entries_from_a_blocking_reader(server, client, name):
    logins = RollingReducingState("logins", "sum", int, last=20 * MS, every=10 * MS, time=EVENT_TIME)
    counts = CounterMapState("counts", INT64, "sum", int)
    store = await client.open(name, [logins, counts])
    for time_ms in (5, 15):
        await store.key("k", event_time_ms=time_ms)[logins].add(1)
    await store.key("k")[counts].add(7, 3)
    await store.advance_watermark(16)

    def read():
        with blocking.Client(server.address) as connected:
            reader = blocking.JobReader([connected], [name])
            assert connected.open_read_only(name, [counts]).key("k")[counts].get(7) == 3
            return [
                *reader.get_many(logins, ["k"]),
                *reader.get_many(logins, ["k"], event_time_ms=25),
                *reader.get_many_from_map(counts, [("k", 7), ("k", 8)]),
            ]

    now, later, *entries = await asyncio.to_thread(read)
    assert (now.value, now.as_of_ms, now.entry.window) == (2, 16, Bounds(0, 20))
    assert (later.value, later.as_of_ms) == (1, 25)
    assert [each.value for each in entries] == [3, None]
