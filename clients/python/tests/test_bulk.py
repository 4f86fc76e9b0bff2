"""get_many, put_many and pipelines."""

import asyncio
import signal
from contextlib import suppress
from datetime import timedelta

import pytest
from servers import Server, fails_with

from ebbstore import (
    BYTES,
    EVENT_TIME,
    STRING,
    Client,
    CustomReducingState,
    Json,
    ListState,
    ReducingState,
    UnavailableError,
    ValueState,
    blocking,
)
from ebbstore.bulk import common_part, gets_of, puts_of
from ebbstore.v1.operation_pb2 import Operation
from ebbstore.v1.state_service_pb2 import PipelineRequest
from ebbstore.wire import request_of

raw = ValueState("raw", BYTES)
text = ValueState("text", STRING)
plain = ValueState("plain", Json())
timed = ValueState("timed", STRING, time=EVENT_TIME, ttl=timedelta(seconds=1))
total = ReducingState("total", "sum", int)
words = ListState("words", STRING)
joined = CustomReducingState("joined", STRING, str.__add__)
STATES = [raw, text, plain, timed, total, words, joined]
TOO_LARGE = bytes(4 << 20)


@pytest.fixture
async def store(client, name):
    return await client.open(name, STATES)


@pytest.fixture
async def owner(client, name):
    async with await client.own(name, STATES) as claimed:
        yield claimed


@pytest.mark.parametrize("size", [0, 1, 125, 126, 127, 128, 4095, 4096, 16380, 16384, 1 << 21])
def test_what_is_encoded_by_hand_matches_the_generated_code(size):
    data = b"x" * size
    common = common_part(raw, True, "n", -5, timedelta(seconds=1))
    operations = [*gets_of(common, [data], True), *puts_of(common, raw, {data: data})]
    shared = Operation(
        state="raw", declared=raw.declared, key=data, namespace=b"n", event_time_ms=-5, ttl_ms=1000
    )
    expected = PipelineRequest(store="s", operations=[{"get": {}, "peek": True}, {"put": {"value": data}}])
    for operation in expected.operations:
        operation.MergeFrom(shared)
    header = PipelineRequest(store="s").SerializeToString()
    assert PipelineRequest.FromString(request_of(header, operations)) == expected


async def test_results_come_in_the_order_of_the_keys(store):
    items = [("a", "1"), (b"b", ""), ("a", "2")]
    putting = store.put_many(text, items)
    items.clear()
    assert await store.get_many(text, iter(["b", "absent", b"a", "b"])) == ["", None, "2", ""]
    assert await putting == ["stored"] * 3
    assert (await store.get_many(text, []), await store.put_many(text, {})) == ([], [])


async def test_entries_and_options(client, name):
    store = await client.open(name, STATES, manual_clock=True)
    await store.put_many(plain, {"a": None}, namespace="n", ttl=timedelta(seconds=5))
    entry, absent = await store.get_many_entries(plain, ["a", "b"], namespace="n", peek=True)
    assert (entry.value, entry.expires_at_ms, absent) == (None, 5000, None)
    assert await store.get_many_entries(plain, ["a"]) == [None]


@pytest.mark.parametrize(("count", "size"), [(5000, 4), (20, 1 << 20)])
async def test_one_call_can_exceed_a_message_and_the_pending_limit(server, name, count, size):
    items = {f"k{index}": index.to_bytes(size, "big") for index in range(count)}
    async with Client(server.address, max_pending_bytes=1000) as client:
        store = await client.open(name, STATES)
        putting = store.put_many(raw, items)
        with fails_with("LIMIT_REACHED"):
            await store.get_many(raw, items)
        assert await putting == ["stored"] * count
        assert await store.get_many(raw, items) == list(items.values())


async def test_a_bad_argument_sends_nothing(store):
    with fails_with("CODEC_FAILED"):
        store.put_many(text, {"a": "1", "b": 2})
    with fails_with("TOO_LARGE"):
        await store.put_many(raw, {"a": b"1", "b": bytes(16 << 20)})
    for call in (
        lambda: store.put_many(text, [("a", "1"), (2, "2")]),
        lambda: store.put_many(text, ["ab"]),
        lambda: store.get_many(text, "ab"),
        lambda: store.get_many(total, ["a"]),
    ):
        with fails_with("INVALID_OPERATION"):
            call()
    assert (await store.get_many(text, ["a"]), await store.get_many(raw, ["a"])) == ([None], [None])


async def test_the_first_failure_is_raised_and_the_other_puts_stand(store):
    with fails_with("TOO_LARGE") as raised:
        await store.put_many(raw, {"a": b"1", "b": TOO_LARGE, "c": b"3", "d": TOO_LARGE})
    assert (raised.value.metadata["operation_index"], raised.value.metadata["failed_operations"]) == (
        "1",
        "2",
    )
    assert await store.get_many(raw, ["a", "b", "c"]) == [b"1", None, b"3"]
    await store.flush()


async def test_a_value_that_cannot_be_decoded_fails_the_call(store):
    await store.put_many(ValueState("text", BYTES), {"a": b"1", "b": b"\xff"})
    with fails_with("CODEC_FAILED") as raised:
        await store.get_many(text, ["a", "b", "c"])
    assert raised.value.metadata["operation_index"] == "1"
    with fails_with("DESCRIPTOR_MISMATCH"):
        await store.get_many(ValueState("text", Json()), ["a"])


async def test_puts_that_nobody_awaits_are_reported(store):
    await store.advance_watermark(10_000)
    assert await store.put_many(timed, {"a": "1", "b": "2"}, event_time_ms=1) == ["late", "late"]
    await store.flush()
    for reason, event_time_ms in (("LATE_WRITE", 1), ("EVENT_TIME_REQUIRED", None)):
        putting = store.put_many(timed, {"a": "1", "b": "2"}, event_time_ms=event_time_ms)
        with fails_with(reason):
            await store.flush()
        assert putting.done()


async def test_a_lost_connection_leaves_the_outcome_of_puts_unknown(name):
    with Server() as server:
        async with Client(server.address, connect_timeout=0.5) as client:
            # A busy machine can take longer than that to make the two connections.
            for _ in range(100):
                with suppress(UnavailableError):
                    store = await client.open(name, STATES)
                    await store.put_many(text, {"a": "1"})
                    break
            else:
                pytest.fail("could not connect")
            server.process.send_signal(signal.SIGSTOP)
            putting = store.put_many(text, {str(index): "" for index in range(2000)})
            await asyncio.sleep(0)
            server.stop()
            with fails_with("UNAVAILABLE") as raised:
                await putting
    assert (raised.value.outcome_unknown, raised.value.metadata["failed_operations"]) == (True, "2000")


async def test_in_a_batch_all_is_stored_or_nothing(store):
    async with store.batch() as batch:
        putting = batch.put_many(raw, {"a": b"1", "b": b"2"})
        getting = batch.get_many(raw, ["b", "c"])
    assert (putting.result(), getting.result()) == (["stored", "stored"], [b"2", None])
    with fails_with("TOO_LARGE"):
        async with store.batch() as batch:
            putting = batch.put_many(raw, {"a": b"new", "b": TOO_LARGE})
    assert putting.exception().reason == "TOO_LARGE"
    assert await store.get_many(raw, ["a"]) == [b"1"]
    await store.advance_watermark(10_000)
    with fails_with("LATE_WRITE"):
        async with store.batch() as batch:
            batch.put_many(timed, {"a": "1"}, event_time_ms=1)


async def test_on_an_owner_they_are_part_of_the_transaction(owner):
    async with owner.transaction():
        owner.put_many(raw, {"a": b"1"})
    with fails_with("TRANSACTION_FAILED"):
        async with owner.transaction():
            owner.put_many(raw, {"a": b"new", "b": TOO_LARGE})
    assert await owner.get_many(raw, ["a", "b"]) == [b"1", None]
    owner.put_many(raw, {"a": b"loose"})
    with fails_with("TRANSACTION_CONFLICT"):
        await owner.transaction().__aenter__()


async def test_a_pipeline_runs_all_kinds_when_its_block_ends(store):
    async with store.pipeline() as pipeline:
        added = pipeline.key("k")[total].add(2)
        pipeline.key("k")[words].extend(["a", "b", "c"])
        paged = pipeline.key("k")[words].values(page_size=1)
        pipeline.put_many(text, {"a": "1"})
        found = pipeline.get_many(text, ["a", "b"])
        with fails_with("INVALID_OPERATION"):
            await added
    assert (added.result(), paged.result(), found.result()) == (2, ["a", "b", "c"], ["1", None])
    with fails_with("CLOSED"):
        pipeline.get_many(text, ["a"])


async def test_a_pipeline_raises_its_first_failure_once(store):
    with fails_with("TOO_LARGE") as raised:
        async with store.pipeline() as pipeline:
            pipeline.put_many(text, {"a": "1", "b": "2"})
            failed = pipeline.key("k")[raw].put(TOO_LARGE)
            added = pipeline.key("k")[total].add(1)
    assert (raised.value.metadata["operation_index"], added.result()) == ("1", 1)
    await store.flush()
    assert failed.exception().reason == "TOO_LARGE"


async def test_a_late_write_in_a_pipeline_is_reported_by_the_flush(store):
    await store.advance_watermark(10_000)
    async with store.pipeline() as pipeline:
        late = pipeline.key("k", event_time_ms=1)[timed].put("a")
    with fails_with("LATE_WRITE"):
        await store.flush()
    assert late.result() == "late"


async def test_a_pipeline_whose_block_raises_sends_nothing(store):
    with fails_with("CODEC_FAILED"):
        async with store.pipeline() as pipeline:
            added = pipeline.key("k")[total].add(1)
            pipeline.key("k")[text].put(1)
    assert (added.exception().reason, await store.key("k")[total].get()) == ("CLOSED", None)


async def test_an_owners_pipeline_keeps_the_rules_of_transactions(owner):
    async def add():
        async with owner.pipeline() as pipeline:
            pipeline.key("k")[total].add(1)

    outsider = asyncio.create_task(add())
    async with owner.transaction():
        with fails_with("TRANSACTION_CONFLICT"):
            await outsider
        owner.key("k")[joined].add("a")
        async with owner.pipeline() as pipeline:
            folded = pipeline.key("k")[joined].get()
        await add()
    assert (folded.result(), await owner.key("k")[total].get()) == ("a", 1)


def test_without_asyncio(server, name):
    with blocking.Client(server.address) as client:
        store = client.open(name, STATES)
        assert store.put_many(text, {"a": "1"}) == ["stored"]
        with store.pipeline() as pipeline:
            sums = [pipeline.key("k")[total].add(1) for _ in range(3)]
        assert [each.result() for each in sums] == [1, 2, 3]
        with client.own(name, STATES) as owner, owner.transaction():
            with owner.pipeline() as pipeline:
                pipeline.key("b")[text].put("2")
            assert owner.get_many(text, ["a", "b", "c"]) == ["1", "2", None]
        assert store.get_many(text, ["b"]) == ["2"]
