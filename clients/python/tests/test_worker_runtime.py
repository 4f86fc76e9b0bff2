"""What the shared worker scenarios cannot reach: plain handlers, hooks, endings and the harness."""

import asyncio
import threading
from collections import Counter
from dataclasses import dataclass
from operator import itemgetter
from random import Random

import pytest
from jobs import SECOND, Endless, add_one, count, job_of, outputs_of, worker_of
from servers import Server, fails_with, until

from ebbstore import (
    INT64,
    STRING,
    Client,
    CustomReducingState,
    FencedError,
    Json,
    ListState,
    MapState,
    ReducingState,
    ValueState,
)
from ebbstore.worker import SKIP, HandlerError, Harness, Job, ListSource, Worker
from ebbstore.worker.call import Call

value = ValueState("value", STRING)


async def test_a_plain_handler_reads_every_kind_of_state_without_await(client):
    recent, table = ListState("recent", INT64), MapState("table", INT64, STRING)
    joined = CustomReducingState("joined", STRING, str.__add__)

    def on_record(row, context):
        context = context.in_namespace(row[2])
        context[recent].extend(range(5))
        context[table].put(1, "one")
        context[joined].add("a")
        context[count].add(1)
        context.emit(
            [
                context[value].get(),
                context[value].put("first"),
                context[value].put("second", if_absent=True),
                context[value].get_entry().value,
                context[recent].values(page_size=2),
                [entry.value for entry in context[recent].iterate(page_size=2, limit=3)],
                context[table].get(1),
                context[joined].add("b").result(),
                context[joined].get(),
                context[count].add(1).result(),
                context.erase().entries,
                context[value].get(),
            ]
        )

    expected = [None, "stored", "exists", "first", [0, 1, 2, 3, 4], [0, 1, 2], "one", "ab", "ab", 2, 9, None]
    async with Harness(client, job_of([value, recent, table, joined, count], on_record)) as test:
        for namespace in ("", "window"):
            assert await test.send("in", ("k", 0, namespace)) == [expected]


async def test_plain_handlers_that_block_let_other_keys_run(client, name):
    everyone = threading.Barrier(20, timeout=60)

    def on_record(row, context):
        total = context[count].add(1).result()
        everyone.wait()
        context.emit((context.key, total))

    rows = [(f"k{key}", 0) for _ in range(2) for key in range(20)]
    outputs = await outputs_of(client, name, job_of([count], on_record), rows)
    assert outputs == [(f"k{key}", total) for total in (1, 2) for key in range(20)]


async def test_plain_async_and_wrapped_handlers_share_a_keys_state_in_order(client, name):
    async def awaiting(row, context):
        context[value].put(f"{await context[value].get() or ''}{row[1]}")
        context.emit(await context[value].get())

    def plain(row, context):
        context[value].put(f"{context[value].get()}{row[1]}")

    job, handlers = Job([value]), {"a": awaiting, "b": plain, "c": lambda *both: awaiting(*both)}
    for input, handler in handlers.items():
        job.input(input, decode=lambda each: each.value, key=lambda row: row[0], time=lambda row: row[1])(
            handler
        )
    job.on_rejected(lambda rejection, context: context.emit(rejection.reason))
    sources = {input: [("k", first), ("k", first + 3)] for first, input in enumerate(handlers)}
    assert await outputs_of(client, name, job, sources) == ["0", "012", "0123", "012345"]


async def test_a_handler_that_cancels_its_task_disturbs_no_other(client, name):
    async def on_record(row, context):
        if row[0] == "cancelled":
            asyncio.get_running_loop().call_soon(asyncio.current_task().cancel)
        try:
            await asyncio.gather(context[count].add(1), asyncio.sleep(row[2]))
            context.emit("done")
        except asyncio.CancelledError:
            context.emit("cancelled")

    rows = [("a", 0, 0), ("cancelled", 0, 3600), ("b", 0, 0)]
    assert await outputs_of(client, name, job_of([count], on_record), rows) == ["done", "cancelled", "done"]


@pytest.mark.parametrize("ending", ["stopped", "abandoned"])
async def test_a_plain_handler_that_hangs_keeps_no_worker(client, name, ending):
    is_hung, is_freed, late_errors = threading.Event(), threading.Event(), []

    def on_record(row, context):
        is_hung.set()
        is_freed.wait()
        try:
            context[count].add(1).result()
        except Exception as error:
            late_errors.append(error.reason)

    timeout = SECOND / 2 if ending == "stopped" else 3600 * SECOND
    worker = worker_of(client, name, job_of([count], on_record), [], [("k", 0)], handler_timeout=timeout)
    running = asyncio.create_task(worker.run())
    await until(is_hung.is_set)
    if ending == "stopped":
        with pytest.raises(HandlerError, match="offset 0"):
            await worker.stop()
    else:
        await worker.abandon()
    await asyncio.gather(running, return_exceptions=True)
    is_freed.set()
    await until(lambda: late_errors)
    assert (late_errors, (await client.admin.describe_store(name)).positions) == (["CLOSED"], {})


@pytest.mark.parametrize("ending", ["fenced", "abandoned"])
@pytest.mark.parametrize("part", ["sink", "on_claim", "on_commit"])
async def test_a_hung_sink_or_hook_keeps_no_worker_that_is_over(client, name, part, ending):
    is_hung = asyncio.Event()

    async def hang(_):
        is_hung.set()
        await asyncio.Event().wait()

    source, options = Endless([("k", 0)]), {"sink": lambda _: None, part: hang}
    worker = Worker(client, job_of([count], add_one), store=name, sources={"in": source}, **options)
    running = asyncio.create_task(worker.run())
    await is_hung.wait()
    if ending == "abandoned":
        await worker.abandon()
        await running
    else:
        await (await client.own(name, [])).release()
        with pytest.raises(FencedError):
            await running
    assert source.readings == 0


async def test_hooks_hear_of_claims_and_commits_and_the_owner_ends_with_its_hook(client, name):
    owners, commits = [], []

    def on_claim(owner):
        owners.append(owner)
        owner.set_position("runner", len(owners))

    job = job_of([count], add_one)
    for end in (1, 3):
        await worker_of(
            client, name, job, [], [("k", 0)] * end, on_claim=on_claim, on_commit=commits.append
        ).run()
    assert [owner.positions for owner in owners] == [{}, {"in": 1, "runner": 1}]
    assert commits[-1]["in"] == 3
    with fails_with("CLOSED"):
        await owners[-1].set_position("runner", 9)


async def test_a_worker_outlasts_a_restart_of_the_server_and_its_clients_timeout(name):
    with Server() as server:
        async with Client(server.address, timeout=0.2) as client:
            outputs, retries, source = [], [], Endless([("k", 0)])
            worker = worker_of(
                client, name, job_of([count], add_one), outputs, source, on_retry=retries.append
            )
            running = asyncio.create_task(worker.run())
            await until(lambda: source.positions)
            await asyncio.sleep(0.5)
            assert retries == []
            source.rows *= 2
            await server.restart()
            await until(lambda: 2 in source.positions)
            await worker.stop()
            await running
    assert (outputs, retries[0].code) == ([("k", 1), ("k", 2)], "UNAVAILABLE")


async def test_outputs_are_copies_with_their_time_and_go_to_their_own_sinks(client, name):
    @dataclass
    class Box:
        items: list

    lock = threading.Lock()

    async def on_record(row, context):
        items = [1]
        context.emit({"tuple": (items,), "box": Box(items), "uncopyable": lock})
        context.emit_to(row[2], items)
        items.clear()

    main, side = [], []
    options = {"store": name, "sink": main.extend, "side_sinks": {"side": side.extend}}
    rows = [(7, 5, "side"), (7, 6, "other")]
    await Worker(client, job_of([], on_record), sources={"in": ListSource(rows[:1])}, **options).run()
    assert [(each.id, each.key, each.time_ms, each.value) for each in main + side] == [
        (f"{name}/record:in:0#0", b"7", 5, {"tuple": ([1],), "box": Box([1]), "uncopyable": lock}),
        (f"{name}/record:in:0#1", b"7", 5, [1]),
    ]
    with pytest.raises(HandlerError, match="side sink named 'other'") as failure:
        await Worker(client, job_of([], on_record), sources={"in": ListSource(rows)}, **options).run()
    assert (failure.value.input, failure.value.__cause__.reason) == ("in", "INVALID_OPERATION")


@pytest.mark.parametrize(
    "write",
    [
        lambda context: context[value].put("\ud800"),
        lambda context: context[MapState("table", STRING, Json())].put("key", 1e999),
        lambda context: context[count].add(2**63),
        lambda context: context.in_namespace("\ud800"),
    ],
)
async def test_a_record_that_cannot_be_stored_is_rejected_even_if_its_handler_catches_that(client, write):
    async def on_record(row, context):
        await context[count].add(1)
        with pytest.raises(ValueError, match=r"surrogate|finite|64 bits"):
            write(context)
        context.emit("undone")

    async with Harness(client, job_of([value, count], on_record)) as test:
        assert await test.send("in", ("k", 0)) == [("unstorable", 0)]
        assert await test.store.key("k")[count].get() is None


async def test_carried_state_is_read_and_folded_without_waiting(client):
    joined = CustomReducingState("joined", STRING, str.__add__)

    async def on_record(row, context):
        operations = [
            context[value].put("v"),
            context[value].get(),
            context[joined].add("a"),
            context[count].get(),
        ]
        context.emit([operation.done() and operation.result() for operation in operations])

    async with Harness(client, job_of([value, joined, count], on_record)) as test:
        await test.send("in", ("k", 0))
        assert await test.send("in", ("k", 0)) == [["stored", "v", "aa", None]]


async def test_folds_that_must_ask_the_server_keep_their_order(client):
    joined = CustomReducingState("joined", STRING, str.__add__)

    async def on_record(row, context):
        folded = context.in_namespace("n")[joined]
        folded.add("a").cancel()
        folded.add("b")
        context.emit(await folded.get())
        folded.add("c")

    async with Harness(client, job_of([joined], on_record)) as test:
        assert await test.send("in", ("k", 0)) == ["ab"]
        assert await test.store.key("k", namespace="n")[joined].get() == "abc"


async def test_the_harness_can_hold_the_watermark_skip_records_and_keep_side_outputs(client):
    job = Job([])
    declare = job.input("in", decode=lambda record: record.value or SKIP, key=lambda _: "k", time=int)
    declare(lambda time_ms, context: context.set_timer(time_ms + 1))
    job.on_timer(lambda timer, context: context.emit_to("fired", timer.time_ms))
    job.on_rejected(lambda rejection, context: context.emit(rejection.reason))
    async with Harness(client, job, hold_watermark=True) as test:
        assert [await test.send("in", time_ms) for time_ms in (1, None, 9000)] == [[], [], []]
        assert test.side_outputs["fired"] == []
        await test.advance_watermark(5000)
        assert test.side_outputs["fired"] == [2]


async def test_a_carried_sum_gives_what_the_server_stores_and_spares_the_question(client, name, monkeypatch):
    total, random, asked = ReducingState("total", "sum", int), Random(19), []
    ask = Call._ask
    monkeypatch.setattr(Call, "_ask", lambda call, *wanted: (asked.append(call), ask(call, *wanted)))

    async def on_record(row, context):
        if row[2] is None:
            context[total].clear()
        else:
            context[total].add(1)
            context.emit((row[0], await context[total].add(row[2]), await context[total].get()))

    rows = [(f"k{random.randrange(9)}", 0, random.choice([None, -300, 0, 7, 2**53])) for _ in range(3000)]
    sums, expected = Counter(), []
    for key, _, term in rows:
        sums[key] = 0 if term is None else sums[key] + 1 + term
        expected += [] if term is None else [(key, sums[key], sums[key])]
    outputs = await outputs_of(client, name, job_of([total], on_record), rows, concurrency=32)
    assert sorted(outputs, key=itemgetter(0)) == sorted(expected, key=itemgetter(0))
    assert len(asked) < 200


async def test_a_carried_sum_that_would_overflow_rejects_the_record(client):
    async def on_record(row, context):
        context.emit(await context[count].add(row[2]))

    async with Harness(client, job_of([count], on_record)) as test:
        assert await test.send("in", ("k", 0, 2**63 - 2)) == [2**63 - 2]
        assert await test.send("in", ("k", 0, 1)) == [2**63 - 1]
        assert await test.send("in", ("k", 0, 1)) == [("unstorable", 2)]
