import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from servers import fails_with

from ebbstore import STRING, CustomReducingState, EbbError, Json, ValueState, blocking

number = ValueState("number", Json[int]())
joined = CustomReducingState("joined", STRING, str.__add__)


@pytest.fixture
async def owner(client, name):
    return await client.own(name, [number, joined])


async def stored(owner):
    return {each.key: each.entry.value async for each in owner.scan(number)}


async def test_transactions_take_turns(owner):
    async def add_one(fails):
        async with owner.transaction():
            handle = owner.key("k")[number]
            await handle.put((await handle.get() or 0) + 1)
            if fails:
                raise OSError

    await asyncio.gather(*[add_one(turn % 2) for turn in range(20)], return_exceptions=True)
    assert await stored(owner) == {b"k": 10}


async def test_code_outside_a_running_transaction_is_refused(owner):
    has_written, may_end = asyncio.Event(), asyncio.Event()

    async def transact():
        async with owner.transaction():
            await owner.key("inside")[number].put(1)
            has_written.set()
            await may_end.wait()

    running = asyncio.create_task(transact())
    await has_written.wait()
    key = owner.key("outside")
    for intrude in (lambda: key[number].put(1), lambda: key[joined].add("a"), owner.commit, owner.rollback):
        with pytest.raises(EbbError, match=r"TRANSACTION_CONFLICT.*Another task"):
            await intrude()
    may_end.set()
    await running
    assert await stored(owner) == {b"inside": 1}


async def test_nesting_is_refused_also_from_a_task(owner):
    async def nest():
        await owner.key("k")[number].put(1)
        async with owner.transaction():
            pytest.fail("nested")

    async with owner.transaction():
        for start in (nest, lambda: asyncio.create_task(nest())):
            with pytest.raises(EbbError, match=r"TRANSACTION_CONFLICT.*do not nest"):
                await start()
    assert await stored(owner) == {b"k": 1}


async def test_a_task_that_outlives_its_transaction_can_only_start_its_own(owner):
    async def straggle():
        await is_over.wait()
        with pytest.raises(EbbError, match=r"TRANSACTION_CONFLICT.*is over"):
            owner.key("k")[number].put(1)
        async with owner.transaction():
            owner.key("k")[number].put(2)

    is_over = asyncio.Event()
    async with owner.transaction():
        straggler = asyncio.create_task(straggle())
    is_over.set()
    await straggler
    assert await stored(owner) == {b"k": 2}


@pytest.mark.parametrize("write", [lambda key: key[number].put(1), lambda key: key[joined].add("a")])
async def test_earlier_writes_do_not_join_a_transaction(owner, write):
    write(owner.key("k"))
    with pytest.raises(EbbError, match=r"TRANSACTION_CONFLICT.*Commit or roll them back"):
        async with owner.transaction():
            pytest.fail("joined")
    await owner.commit()
    before = await owner.key("k")[number].get()
    async with owner.transaction():
        assert before or await owner.key("k")[joined].get()


async def test_a_transaction_that_is_cancelled_twice_leaves_nothing_to_the_next(owner):
    async def transact():
        async with owner.transaction():
            owner.key("cancelled")[number].put(1)
            await asyncio.Event().wait()

    running = asyncio.create_task(transact())
    for _ in range(2):
        await asyncio.sleep(0)
        running.cancel()
    async with owner.transaction():
        owner.key("next")[number].put(1)
    assert await stored(owner) == {b"next": 1}


def test_threads_take_turns(server, name):
    with blocking.Client(server.address) as client, client.own(name, [number]) as owner:
        handle, together = owner.key("k")[number], threading.Barrier(4)

        def add_one(fails):
            together.wait()
            with owner.transaction():
                handle.put((handle.get() or 0) + 1)
                if fails:
                    raise OSError

        with ThreadPoolExecutor(4) as pool:
            turns = [pool.submit(add_one, turn % 2) for turn in range(20)]
            assert [type(turn.exception()) for turn in turns].count(OSError) == 10
            with owner.transaction():
                with fails_with("TRANSACTION_CONFLICT"):
                    pool.submit(owner.rollback).result()
                with fails_with("TRANSACTION_CONFLICT"), owner.transaction():
                    pytest.fail("nested")
        assert handle.get() == 10
