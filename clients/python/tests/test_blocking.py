import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from servers import CLIENT, fails_with

import ebbstore
from ebbstore import STRING, BroadcastState, CustomReducingState, FencedError, ListState, ReducingState
from ebbstore.blocking import Client

total = ReducingState("total", "sum", int)
words = ListState("words", STRING)
rules = BroadcastState("rules", STRING, STRING)
joined = CustomReducingState("joined", STRING, str.__add__)
STATES = [total, words, rules, joined]


@pytest.fixture
def client(server):
    with Client(server.address) as connected:
        yield connected


def test_operations_give_their_results(client, name):
    store = client.open(name, STATES)
    assert (store.name, store.created) == (name, True)
    assert store.key("k")[words].extend(["a", "b", "c"]) == "stored"
    assert [entry.value for entry in store.key("k")[words].iterate(page_size=2)] == ["a", "b", "c"]
    store[rules].put("m", "x")
    assert store[rules].between("a").values() == ["x"]
    with fails_with("EXPECTATION_FAILED"):
        store[rules].expect_absent("m")
    assert client.restore(f"{name}-copy", client.snapshot(name)).entries == 4
    assert name in client.admin.list_stores()


def test_threads_share_a_client(client, name):
    store = client.open(name, STATES)
    with ThreadPoolExecutor(16) as pool:
        assert sorted(pool.map(lambda _: store.key("k")[total].add(1), range(200))) == list(range(1, 201))


def test_a_batch_runs_when_its_block_ends(client, name):
    store = client.open(name, STATES)
    with store.batch() as batch:
        sums = [batch.key("k")[total].add(1) for _ in range(3)]
    assert [each.result() for each in sums] == [1, 2, 3]
    with pytest.raises(ZeroDivisionError), store.batch() as batch:
        batch.key("k")[total].add(1).cancel() / 0
    assert store.key("k")[total].get() == 3


def test_transactions(client, name):
    first = client.own(name, STATES)
    with first.transaction():
        first.key("k")[joined].add("a")
        first.set_position("log", 1)
    with pytest.raises(TypeError), first.transaction():
        first.key("k")[joined].add("b") + 1
    assert first.key("k")[joined].add("c") == "ac"
    with client.own(name, STATES) as second:
        assert (second.positions, second.key("k")[joined].get()) == ({"log": 1}, "a")
    with pytest.raises(FencedError):
        first.commit()


async def test_it_works_beside_an_asyncio_client_and_logs_nothing(server, client, name, caplog):
    async with ebbstore.Client(server.address) as other:
        handle = (await other.open(name, STATES)).key("k")[total]
        for _ in range(50):
            await asyncio.gather(handle.add(1), asyncio.to_thread(client.admin.list_stores))
    assert caplog.records == []


def test_a_forked_child_gets_an_error_and_leaves_its_parent_alone(server, name):
    command = [sys.executable, CLIENT / "tests" / "forking_process.py", server.address, name]
    *errors, exit_status, total_in_parent = subprocess.check_output(command, text=True).splitlines()
    assert ["does not survive a fork" in error for error in errors] == [True] * 12
    assert (exit_status, total_in_parent) == ("0", "2")
