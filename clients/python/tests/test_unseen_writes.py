"""The caller learns of each write that failed or was late, and learns of it once."""

import asyncio
from datetime import timedelta

import pytest
from servers import fails_with

from ebbstore import (
    BYTES,
    EVENT_TIME,
    STRING,
    Client,
    CustomReducingState,
    ListState,
    ReducingState,
    ValueState,
    blocking,
)

EXPIRING = {"time": EVENT_TIME, "ttl": timedelta(seconds=1)}
raw = ValueState("raw", BYTES)
text = ValueState("text", STRING, **EXPIRING)
items = ListState("items", STRING, **EXPIRING)
total = ReducingState("total", "sum", int, **EXPIRING)
joined = CustomReducingState("joined", STRING, str.__add__, **EXPIRING)
STATES = [raw, text, items, total, joined]
LATE_WRITES = [
    lambda scope: scope.key("k", event_time_ms=1)[text].put("a"),
    lambda scope: scope.key("k", event_time_ms=1)[items].append("a"),
    lambda scope: scope.key("k", event_time_ms=1)[total].add(1),
]
put_late = LATE_WRITES[0]


def fold_late(scope):
    return scope.key("k", event_time_ms=1)[joined].add("a")


def put_without_time(scope):
    return scope.key("k")[text].put("a")


def put_too_much(scope):
    return scope.key("k")[raw].put(bytes(17 << 20))


@pytest.fixture
async def store(client, name):
    opened = await client.open(name, STATES)
    await opened.advance_watermark(5000)
    return opened


@pytest.mark.parametrize("treat", [id, asyncio.Future.cancel], ids=["ignored", "cancelled"])
@pytest.mark.parametrize(
    ("write", "reason"),
    [
        (put_without_time, "EVENT_TIME_REQUIRED"),
        (put_too_much, "TOO_LARGE"),
        *[(write, "LATE_WRITE") for write in LATE_WRITES],
    ],
)
async def test_a_flush_reports_them_once(store, write, reason, treat):
    kept = write(store)
    treat(kept)
    treat(write(store))
    with fails_with(reason) as failure:
        await store.flush()
    assert failure.value.metadata["unseen_writes"] == "2"
    await store.flush()


@pytest.mark.parametrize("write", [put_without_time, put_too_much, put_late])
async def test_what_the_caller_saw_is_not_reported_again(store, write, caplog):
    async def look(future):
        return await future

    early, taken = write(store), write(store)
    await asyncio.gather(write(store), look(write(store)), return_exceptions=True)
    await asyncio.gather(look(early), return_exceptions=True)
    assert taken.exception() or taken.result() == "late"
    store.key("k")[raw].put(b"")
    store.key("k")[raw].put(b"", if_absent=True)
    await store.flush()
    assert caplog.records == []


async def test_they_are_logged_for_a_program_that_never_flushes_and_raised_by_close(server, store, caplog):
    with fails_with("LATE_WRITE"):
        async with Client(server.address) as client:
            other = await client.open(store.name, STATES)
            put_late(other)
            put_without_time(other)
            await other.key("k")[raw].get()
    assert [record.exc_info[1].reason for record in caplog.records] == ["LATE_WRITE", "EVENT_TIME_REQUIRED"]


@pytest.mark.parametrize("write", [*LATE_WRITES, fold_late])
async def test_a_commit_reports_a_late_write_and_is_stored(client, store, write):
    owner = await client.own(store.name, STATES)
    with fails_with("LATE_WRITE") as failure:
        async with owner.transaction():
            write(owner)
            owner.set_position("log", 1)
    assert "is committed" in failure.value.message
    assert await store.positions() == {"log": 1}

    async with owner.transaction():
        assert await write(owner) in ("late", None)
    write(owner)
    await owner.rollback()
    await owner.commit()


async def test_a_batch_reports_a_late_write_unless_its_result_can_still_be_taken(store):
    with fails_with("LATE_WRITE") as failure:
        async with store.batch() as batch:
            put_late(batch)
            batch.set_position("log", 1)
    assert "is stored" in failure.value.message
    assert await store.positions() == {"log": 1}

    async with store.batch() as batch:
        taken, ignored = put_late(batch), put_late(batch)
    assert taken.result() == "late"
    with fails_with("LATE_WRITE") as failure:
        await store.flush()
    assert (failure.value.metadata["unseen_writes"], ignored.result()) == ("1", "late")


def test_the_blocking_client_sees_every_result_but_those_of_a_batch(server, name):
    with blocking.Client(server.address) as client:
        store = client.open(name, STATES)
        store.advance_watermark(5000)
        assert put_late(store) == "late"
        with fails_with("LATE_WRITE"), store.batch() as batch:
            put_late(batch)
