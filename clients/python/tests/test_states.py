import asyncio
import io
import pickle
from datetime import timedelta

import pytest
from servers import Server, fails_with, run_typescript

from ebbstore import (
    BYTES,
    PROCESSING_TIME,
    STRING,
    Aggregator,
    Client,
    Codec,
    ConflictError,
    CustomAggregatingState,
    CustomReducingState,
    DecayState,
    Erased,
    FencedError,
    Json,
    ListState,
    MapState,
    Partition,
    ReducingState,
    Ttl,
    ValueState,
)

text = ValueState("text", STRING)
raw = ValueState("raw", BYTES)
document = ValueState("document", Json())
total = ReducingState("total", "sum", int)
items = ListState("items", Json())
table = MapState("table", STRING, Json())
longest = CustomReducingState("longest", STRING, lambda a, b: max(a, b, key=len))
distinct = CustomAggregatingState(
    "distinct", Json(), Aggregator(lambda seen, term: sorted({*(seen or []), term}), len)
)
STATES = [text, raw, document, total, items, table, longest, distinct]


@pytest.fixture
async def store(client, name):
    return await client.open(name, STATES)


@pytest.fixture
async def owner(client, name):
    return await client.own(name, STATES)


async def test_operations_run_in_the_order_of_the_calls(store):
    assert await asyncio.gather(*[store.key("k")[total].add(1) for _ in range(3000)]) == list(range(1, 3001))


@pytest.mark.parametrize("size", [0, 1, 124, 125, 126, 127, 128, 16_381, 16_384, 3 << 20])
async def test_values_and_keys_of_any_length(store, size):
    handle = store.key(b"\xff" * min(size, 1600))[raw]
    handle.put(b"x" * size)
    assert await handle.get() == b"x" * size


async def test_a_failure_or_a_cancellation_leaves_the_neighbours_alone(store):
    key = store.key("k")
    key[total].add(1).cancel()
    large, huge, last = key[raw].put(bytes(4 << 20)), key[raw].put(bytes(17 << 20)), key[total].add(1)
    for refused in (large, huge):
        with fails_with("TOO_LARGE") as failure:
            await refused
        assert not failure.value.outcome_unknown
    assert await last == 2
    assert pickle.loads(pickle.dumps(failure.value)).reason == "TOO_LARGE"


@pytest.mark.parametrize(
    ("mistake", "reason"),
    [
        (lambda store: store.key(5), "INVALID_OPERATION"),
        (lambda store: store.key(None), "INVALID_OPERATION"),
        (lambda store: store.key("\ud800"), "INVALID_OPERATION"),
        (lambda store: store[total], "INVALID_OPERATION"),
        (lambda store: store.key("k")[raw].put(5), "CODEC_FAILED"),
        (lambda store: store.key("k")[text].put(b"bytes"), "CODEC_FAILED"),
        (lambda store: store.key("k")[document].put(float("nan")), "CODEC_FAILED"),
        (lambda store: store.key("k")[total].add(0.5), "INVALID_OPERATION"),
        (lambda store: store.key("k")[total].add(2**63), "INVALID_OPERATION"),
        (lambda store: store.key("k")[text].put("a", ttl=60), "INVALID_DURATION"),
        (lambda store: store.key("k")[items].values(limit=0), "INVALID_OPERATION"),
        (lambda store: store.key("k")[longest].add("outside a transaction"), "INVALID_OPERATION"),
        (lambda store: store.key("k").set_timer(None), "INVALID_OPERATION"),
        (lambda store: store.key("k")[text].put("a", ttl=timedelta(microseconds=3)), "INVALID_DURATION"),
        (lambda store: store.key("k")[text].put("\ud800"), "CODEC_FAILED"),
        (lambda store: store.key("k")[table].put("\ud800", 1), "CODEC_FAILED"),
        (lambda _: ValueState("s", STRING, ttl=timedelta(0)), "INVALID_DURATION"),
        (lambda _: DecayState("s", timedelta(microseconds=999)), "INVALID_DURATION"),
        (lambda _: MapState("s", str, STRING), "INVALID_DESCRIPTOR"),
        (lambda _: ValueState("s", STRING, ttl=3600), "INVALID_DURATION"),
        (lambda _: ValueState("s", STRING, ttl=timedelta(microseconds=1500)), "INVALID_DURATION"),
        (lambda _: ValueState("s", STRING, ttl=Ttl(timedelta(1), renew="read")), "INVALID_DESCRIPTOR"),
        (lambda _: ValueState("s", STRING, time="event"), "INVALID_DESCRIPTOR"),
        (lambda _: ValueState("s", Json), "INVALID_DESCRIPTOR"),
        (lambda _: Client("http://localhost:7411"), "INVALID_OPERATION"),
    ],
)
async def test_a_mistake_is_refused_at_once(store, mistake, reason):
    with fails_with(reason):
        mistake(store)


def test_a_mistyped_option_does_not_leave_a_state_without_its_ttl():
    with pytest.raises(TypeError, match="tll"):
        ValueState("s", STRING, tll=timedelta(1))


async def test_a_value_that_cannot_be_decoded_fails_alone(store):
    store.key("k")[ValueState("document", BYTES)].put(b"{")
    bad, good = store.key("k")[document].get(), store.key("k")[total].add(1)
    with fails_with("CODEC_FAILED"):
        await bad
    assert await good == 1


async def test_another_codec_is_refused(client, store):
    with fails_with("DESCRIPTOR_MISMATCH"):
        await client.open(store.name, [ValueState("text", Codec("v2", str.encode, bytes.decode))])


async def test_ranges_go_over_pages(store):
    handle, numbers = store.key("k")[items], list(range(9000))
    handle.extend(numbers)
    assert await handle.values() == numbers
    assert await handle.count() == 9000
    assert await handle.values(reverse=True, limit=10, page_size=3) == numbers[:-11:-1]
    assert [entry.value async for entry in handle.iterate(limit=10, page_size=4)] == numbers[:10]
    first = await handle.page(page_size=2)
    assert [entry.value for entry in (await handle.page(first.next_page_token, page_size=2)).entries] == [
        2,
        3,
    ]


async def test_a_part_of_a_map_and_a_scan(store):
    for letter in "abcd":
        store.key("k")[table].put(letter, letter.upper())
        store.key(f"key-{letter}", namespace="n")[text].put(letter)
    assert await store.key("k")[table].between("b", "d").values(page_size=1) == ["B", "C"]
    found = [(each.key, each.namespace, each.entry.value) async for each in store.scan(text, page_size=1)]
    assert sorted(found) == [(f"key-{letter}".encode(), b"n", letter) for letter in "abcd"]


async def test_erasing_goes_on_until_all_is_gone(store):
    key = store.key("k")
    key[items].extend(range(20_000))
    store.key("k", namespace="n")[text].put("a")
    key.set_timer(5)
    assert await key.erase() == Erased(entries=20_001, timers=1)
    assert await key[items].count() == 0


async def test_a_batch_is_all_or_nothing_and_follows_earlier_operations(store):
    store.key("k")[total].add(1)

    async def add_once():
        async with store.batch() as batch:
            added = batch.key("k")[total].add(1)
            batch.set_position("log", 1, expected=0)
        return added.result()

    assert await add_once() == 2
    with pytest.raises(ConflictError) as failure:
        await add_once()
    assert failure.value.metadata == {"operation_index": "1", "stored_offset": "1"}
    assert (await store.key("k")[total].get(), await store.positions()) == (2, {"log": 1})


async def test_awaiting_inside_a_batch_fails_and_stores_nothing(store):
    with fails_with("INVALID_OPERATION"):
        async with store.batch() as batch:
            await batch.key("k")[total].add(1)
    assert await store.key("k")[total].get() is None
    with fails_with("CLOSED"):
        batch.key("k")[total].add(1)


async def test_custom_folds_keep_their_order_without_being_awaited(owner):
    async with owner.transaction():
        for word in ["a", "ccc", "bb", "a"]:
            owner.key("k")[longest].add(word)
            owner.key("k")[distinct].add(word)
        assert await owner.key("k")[longest].get() == "ccc"
        owner.key("k")[distinct].add("d")
        with fails_with("INVALID_OPERATION"):
            owner.key("k").erase()
    assert [each.entry.value async for each in owner.scan(distinct)] == [4]


@pytest.mark.parametrize(
    ("fail", "error"),
    [
        (lambda key: key[text].expect("other"), "TRANSACTION_FAILED.*EXPECTATION_FAILED"),
        (lambda key: key[raw].put(bytes(17 << 20)), "TOO_LARGE"),
        (lambda key: key[distinct].add([]), "unhashable"),
    ],
)
async def test_a_failure_that_nobody_awaits_stops_the_commit(owner, fail, error):
    owner.key("k")[total].add(1)
    fail(owner.key("k"))
    with pytest.raises(Exception, match=error):
        async with owner.transaction():
            pass
    async with owner.transaction():
        assert await owner.key("k")[total].add(5) == 5


async def test_an_owner_hears_that_it_is_fenced_even_while_it_writes(client, owner):
    async def write():
        while True:
            await asyncio.gather(*[owner.key("k")[total].add(1) for _ in range(2000)])

    writing = asyncio.create_task(write())
    async with await client.own(owner.name, STATES) as successor:
        with pytest.raises(FencedError):
            await writing
        assert isinstance(await owner.ended(), FencedError)
        assert successor.epoch > owner.epoch
    assert await successor.ended() is None


async def test_no_argument_is_read_after_its_call_has_returned(client, name):
    lists = CustomReducingState("lists", Json(), list.__add__)
    states, inputs, term, value = [lists, raw], ["a"], [[1]], bytearray(b"x")
    calls = [call(name, states, watermark_inputs=inputs) for call in (client.open, client.own)]
    states.clear()
    inputs.clear()
    store, owner = [await call for call in calls]
    async with owner.transaction():
        owner.key("k")[lists].add(term)
        owner.key("k")[raw].put(value)
        term[0].append(2)
        value.clear()
    assert (await store.key("k")[lists].get(), await store.key("k")[raw].get()) == ([[1]], b"x")

    chunks, positions = [chunk async for chunk in client.snapshot(name)], {"log": 7}
    restoring = client.restore(f"{name}-copy", chunks, positions=positions)
    chunks.clear()
    positions.clear()
    assert (await restoring).positions == {"log": 7}
    assert (await client.admin.describe_store(name)).watermark_inputs == ["a"]


async def test_a_watch_tells_of_due_events(store):
    notices = store.watch_events()
    await store.key("k").set_timer(1, PROCESSING_TIME)
    await anext(notices)
    await notices.aclose()
    assert [event.key for event in (await store.poll_events()).events] == [b"k"]


async def test_snapshots_go_from_and_to_streams(client, store):
    await asyncio.gather(*[store.key(f"k{number}")[total].add(number) for number in range(100)])
    file = b"".join([chunk async for chunk in client.snapshot(store.name)])
    for number, source in enumerate([file, io.BytesIO(file), client.snapshot(store.name)]):
        assert (await client.restore(f"{store.name}-{number}", source)).entries == 100
    halves = [
        await client.restore(
            f"{store.name}-{index}",
            file,
            replace=True,
            partition=Partition(index, 2, "murmur2"),
            positions={"log": 7},
        )
        for index in range(2)
    ]
    assert (halves[0].entries + halves[1].entries, halves[0].positions) == (100, {"log": 7})
    assert 0 < halves[0].entries < 100


async def test_a_restore_that_fails_changes_nothing(client, store):
    file = b"".join([chunk async for chunk in client.snapshot(store.name)])

    def broken():
        yield file
        raise OSError("unplugged")

    async def stalled():
        yield file
        await asyncio.Event().wait()

    with fails_with("CORRUPT_SNAPSHOT"):
        await client.restore("never", file[:-5])
    with pytest.raises(OSError, match="unplugged"):
        await client.restore("never", broken())
    with fails_with("STORE_EXISTS"):
        await client.restore(store.name, stalled())
    assert "never" not in await client.admin.list_stores()


async def test_administration(client, store):
    admin = client.admin
    store.key("k")[table].put("m", 1)
    await store.key("k").set_timer(5)
    assert (await admin.describe_server()).limits.key_bytes == 1600
    info = await admin.describe_store(store.name)
    assert (info.states["table"].entries, info.states["table"].kind, info.timers, info.watermark_ms) == (
        1,
        "map",
        1,
        None,
    )
    entry, timer = [each async for each in admin.describe_key(store.name, "k")]
    assert (entry.state, entry.map_key, entry.value, timer.time_ms) == ("table", b"m", b"1", 5)
    assert sum((await admin.describe_skew(store.name, "table")).shard_entries) == 1
    assert (await admin.compact(store.name)).disk_bytes_after > 0
    assert await admin.verify(store.name) == []
    await admin.drop_store(store.name)
    assert store.name not in await admin.list_stores()


async def test_checkpoints(tmp_path):
    with Server("--checkpoints", f"file:{tmp_path}") as server:
        async with Client(server.address) as client:
            store, checkpoints = await client.open("a", STATES), client.checkpoints
            taken = []
            for is_savepoint in (True, False, False):
                await store.key("k")[total].add(1)
                taken.append(await checkpoints.take("a", savepoint=is_savepoint))
            assert await checkpoints.verify(taken[0]) == 1
            sources = [taken[0]]
            restoring = checkpoints.restore("b", sources)
            sources.clear()
            await restoring
            assert await (await client.open("b", STATES)).key("k")[total].get() == 1
            with fails_with("INVALID_DURATION"):
                await checkpoints.prune("a", max_age=timedelta(0))
            assert taken[1].id in (await checkpoints.prune("a", keep=1)).ids
            await checkpoints.delete(taken[0])
            assert [each.id async for each in checkpoints.list("a")] == [taken[2].id]
            assert (await client.admin.describe_store("a")).checkpoints.behind is False
            kept = await checkpoints.take("a", savepoint=True)
            purged = await checkpoints.purge("a")
            assert (purged.ids, purged.savepoint_ids) == ([taken[2].id], [kept.id])


TYPESCRIPT_PEER = """
import assert from 'node:assert/strict';
import { connect, json, string, valueState } from '@ebbstore/client';
const client = connect(process.argv[1]);
const states = { text: valueState(string()), document: valueState(json()) };
const store = await client.open(process.argv[2], states);
const word = 'Zoë 東京 🦀\\0';
const nested = { [word]: [1.5, null, { deep: [true, word] }] };
assert.equal(await store.text.get('clé-🐍'), word);
assert.deepEqual(await store.document.get('clé-🐍'), nested);
await Promise.all([store.text.put('clé-ts', word), store.document.put('clé-ts', nested)]);
await client.close();
"""


async def test_the_typescript_client_reads_our_values_and_we_read_its(server, store):
    word = "Zoë 東京 🦀\0"
    nested = {word: [1.5, None, {"deep": [True, word]}]}
    store.key("clé-🐍")[text].put(word)
    await store.key("clé-🐍")[document].put(nested)
    await run_typescript(TYPESCRIPT_PEER, server.address, store.name)
    theirs = store.key("clé-ts")
    assert (await theirs[text].get(), await theirs[document].get()) == (word, nested)
    await theirs[document].expect(nested)
