import asyncio
import random
from collections import Counter
from datetime import timedelta

import pytest
from jobs import SECOND, Endless, add_one, count, job_of, outputs_of, worker_of
from servers import fails_with, run_typescript, until

from ebbstore import (
    BYTES,
    EVENT_TIME,
    PROCESSING_TIME,
    STRING,
    BroadcastState,
    CustomReducingState,
    FencedError,
    Json,
    ListState,
    MapState,
    ReducingState,
    UnavailableError,
    ValueState,
    blocking,
)
from ebbstore.worker import CaughtUp, HandlerError, Harness, Job, ListSource, Record, Source, Worker


async def test_keys_run_concurrently_and_each_in_order(client, name):
    everyone, seen = asyncio.Event(), ValueState("seen", Json())
    started = set()

    async def on_record(row, context):
        started.add(context.key)
        if len(started) == 3:
            everyone.set()
        await everyone.wait()
        before = await context[seen].get()
        context[seen].put(row[2])
        context.emit(before)

    rows = [(key, 0, number) for number in range(20) for key in "abc"]
    assert await outputs_of(client, name, job_of([seen], on_record), rows) == [None] * 3 + [
        row[2] for row in rows[:-3]
    ]


async def test_a_second_run_goes_on_from_the_position(client, name):
    job, rows = job_of([count], add_one), [("k", 0)] * 3
    outputs = []
    for end in (2, 2, 3):
        await worker_of(client, name, job, outputs, rows[:end]).run()
    assert outputs == [("k", 1), ("k", 2), ("k", 3)]


async def test_bad_records_go_to_their_handler_and_their_writes_are_undone(client, name):
    blob = ValueState("blob", BYTES)

    async def on_record(row, context):
        total = context[count].add(1)
        context[blob].put(bytes(row[2]))
        context.emit(await total)

    rows = [
        ("k", 9000, 1),
        None,
        (None, 9000),
        ("k", 9.5),
        ("k", 1, 1),
        ("k", 2**52, 1),
        ("k" * 2000, 9000, 1),
    ]
    rows += [("k", 9000, 4 << 20), ("k", 9000, 17 << 20), ("k", 9000, 1)]
    reasons = ["unreadable"] * 3 + ["late", "future"] + ["oversized"] * 3
    outputs = await outputs_of(client, name, job_of([count, blob], on_record), rows)
    assert outputs == [1, *zip(reasons, range(1, 9), strict=True), 2]


async def test_handlers_that_overflow_a_transaction_together_are_spread_out(client, name):
    blob = ValueState("blob", BYTES)

    def on_record(row, context):
        context[blob].put(bytes(1 << 20))
        context.emit(row[0])

    rows = [(f"k{number}", 0) for number in range(40)]
    assert await outputs_of(client, name, job_of([blob], on_record), rows) == [key for key, _ in rows]


@pytest.mark.parametrize(
    "fault", [lambda _: 1 / 0, lambda context: context[ValueState("undeclared", STRING)].put("")]
)
async def test_a_handler_that_fails_commits_nothing_and_names_its_record(client, name, fault):
    def on_record(row, context):
        context[count].add(1)
        context.emit(row)
        if row[0] == "bad":
            fault(context)

    outputs = []
    with pytest.raises(HandlerError, match='offset 1 of input "in"') as failure:
        await worker_of(
            client,
            name,
            job_of([count], on_record),
            outputs,
            [("k", 0), ("bad", 0)],
            commit_every=3600 * SECOND,
        ).run()
    info = await client.admin.describe_store(name)
    assert (failure.value.offset, outputs, info.positions, info.states["count"].entries) == (1, [], {}, 0)


async def test_a_sink_that_fails_commits_nothing(client, name):
    async def sink(_):
        raise OSError("full")

    with pytest.raises(OSError, match="full"):
        await Worker(
            client, job_of([count], add_one), store=name, sources={"in": ListSource([("k", 0)])}, sink=sink
        ).run()
    assert await outputs_of(client, name, job_of([count], add_one), [("k", 0)]) == [("k", 1)]


async def test_stopping_commits_and_closes_the_source(client, name):
    outputs, source = [], Endless([("k", 0)], last=CaughtUp(7))
    worker = worker_of(client, name, job_of([count], add_one), outputs, source)
    running = asyncio.create_task(worker.run())
    await until(lambda: 7 in source.positions)
    await worker.stop()
    await running
    info = await client.admin.describe_store(name)
    assert (outputs, source.readings, info.positions, info.owned) == ([("k", 1)], 0, {"in": 7}, False)


@pytest.mark.parametrize("ending", ["fenced", "abandoned", "cancelled"])
async def test_a_hung_handler_does_not_keep_a_worker_that_is_over(client, name, ending):
    is_hung = asyncio.Event()

    async def on_record(row, context):
        await context[count].add(1)
        is_hung.set()
        await asyncio.Event().wait()

    worker = worker_of(client, name, job_of([count], on_record), [], [("k", 0)])
    running = asyncio.create_task(worker.run())
    await is_hung.wait()
    if ending == "abandoned":
        await worker.abandon()
    elif ending == "cancelled":
        running.cancel()
    assert await outputs_of(client, name, job_of([count], add_one), [("k", 0)]) == [("k", 1)]
    (outcome,) = await asyncio.gather(running, return_exceptions=True)
    assert (
        type(outcome)
        is {"fenced": FencedError, "abandoned": type(None), "cancelled": asyncio.CancelledError}[ending]
    )


async def test_inputs_merge_by_time_and_an_idle_one_frees_the_watermark(client, name):
    def on_record(row, context):
        context.emit(row[1])
        context.set_timer(3000)

    job = job_of([], on_record, inputs=("a", "b"), idle_after=SECOND / 2)
    job.on_timer(lambda timer, context: context.emit("timer"))
    outputs = []
    worker = worker_of(
        client, name, job, outputs, {"a": [("k", 1), ("k", 3), ("other", 9000)], "b": Endless([("k", 2)])}
    )
    running = asyncio.create_task(worker.run())
    await until(lambda: len(outputs) == 6)
    await worker.stop()
    await running
    assert outputs == [1, 2, 3, "timer", 9000, "timer"]


async def test_once_all_inputs_are_idle_the_watermark_is_the_highest(client, name):
    job = Job([])
    for input, disorder, idle_after in [("ahead", SECOND, SECOND / 20), ("behind", 10 * SECOND, SECOND / 2)]:
        declare = job.input(
            input,
            decode=lambda record: record.value,
            key=lambda row: row[0],
            time=lambda row: row[1],
            disorder=disorder,
            idle_after=idle_after,
        )
        declare(lambda row, context: context.set_timer(row[1] + 1))
    job.on_timer(lambda timer, context: context.emit(timer.time_ms))
    job.on_rejected(lambda rejection, context: context.emit(rejection.reason))
    outputs = []
    sources = {"ahead": Endless([("k", 100), ("k", 5000)]), "behind": Endless([("k", 6000)])}
    worker = worker_of(client, name, job, outputs, sources)
    running = asyncio.create_task(worker.run())
    await until(lambda: outputs)
    await worker.stop()
    await running
    assert outputs == [101]


async def test_a_rule_applies_from_its_time_on_and_only_its_handler_writes_it(client, name):
    limits = BroadcastState("limits", STRING, Json())

    async def on_record(row, context):
        with fails_with("INVALID_OPERATION"):
            context[limits].put("limit", 0)
        context.emit(await context[limits].get("limit"))

    job = job_of([limits], on_record)
    declare = job.broadcast("rules", decode=lambda record: record.value, time=lambda rule: rule[0])
    declare(lambda rule, context: context[limits].put("limit", rule[1]))
    sources = {"in": [("a", 1), ("b", 2), ("c", 4), ("d", 6)], "rules": [(2, "low"), (5, "high")]}
    assert await outputs_of(client, name, job, sources) == [None, "low", "low", "high"]


async def test_offsets_must_rise(client, name):
    with fails_with("INVALID_OPERATION"):
        await outputs_of(
            client, name, job_of([count], add_one), Endless([("k", 0)], last=[Record(0, ("k", 0))])
        )


async def test_a_job_that_lacks_a_handler_or_a_source_is_refused(client):
    notifying = ValueState("v", STRING, ttl=SECOND, notify_on_expiry=True)
    with pytest.raises(ValueError, match="needs on_expiry"):
        Harness(client, job_of([notifying], add_one))
    with pytest.raises(ValueError, match="'in' has no source"):
        Worker(client, job_of([], add_one), store="s", sources={})


async def test_timers_fire_in_order_unless_deleted_and_passed_ones_at_once(client):
    def on_record(row, context):
        for time_ms in row[2]:
            context.in_namespace("n").set_timer(time_ms)

    def on_timer(timer, context):
        context.emit((timer.time_ms, timer.namespace, context.time_ms))
        context.in_namespace("n").delete_timer(timer.time_ms + 1)

    job = job_of([], on_record)
    job.on_timer(on_timer)
    async with Harness(client, job) as test:
        assert await test.send("in", ("k", 0, [30, 11, 10, 20])) == []
        assert await test.advance_watermark(25) == [(10, b"n", 9), (20, b"n", 19)]
        assert await test.send("in", ("k", 26, [5])) == [(5, b"n", 25)]


async def test_processing_time_follows_the_manual_clock(client):
    status = ValueState("status", STRING, ttl=60 * SECOND, notify_on_expiry=True)

    def on_record(row, context):
        context[status].put("up")
        context.set_timer(1000, PROCESSING_TIME)

    job = job_of([status], on_record)
    job.on_timer(lambda timer, context: context.emit(timer.time.name))
    job.on_expiry(status)(lambda expired, context: context.emit((context.key, expired.entry.value)))
    async with Harness(client, job) as test:
        await test.send("in", ("k", 0))
        assert await test.advance_clock(timedelta(milliseconds=59_999)) == ["processing"]
        assert await test.store.key("k")[status].get() == "up"
        assert await test.advance_clock(timedelta(milliseconds=1)) == [("k", "up")]


async def test_alike_list_elements_expire_under_different_ids(client, name):
    recent = ListState("recent", STRING, time=EVENT_TIME, ttl=SECOND, notify_on_expiry=True)
    job = job_of([recent], lambda row, context: context[recent].extend(["x", "x"]))
    job.on_expiry(recent)(lambda expired, context: context.emit(expired.entry.expires_at_ms))
    outputs = []
    await Worker(client, job, store=name, sources={"in": ListSource([("k", 5)])}, sink=outputs.extend).drain()
    assert [(output.key, output.value) for output in outputs] == [(b"k", 1005)] * 2
    assert outputs[0].id == outputs[1].id.replace("#", "~1#")


async def test_erasing_a_key_voids_its_other_events(client):
    recent = ListState("recent", STRING, time=EVENT_TIME, ttl=SECOND, notify_on_expiry=True)

    def on_record(row, context):
        context[recent].extend(["x", "y"])
        context[count].add(1)
        context.set_timer(5000)

    job = job_of([recent, count], on_record)
    job.on_timer(lambda timer, context: context.emit("timer"))
    job.on_expiry(recent)(lambda expired, context: (context.emit(expired.entry.value), context.erase()))
    async with Harness(client, job) as test:
        await test.send("in", ("k", 0))
        assert await test.advance_watermark(9000) == ["x"]
        assert await test.store.key("k")[count].get() is None


async def test_folds_finish_with_their_handler_and_a_context_ends_with_it(client):
    joined, kept = CustomReducingState("joined", STRING, str.__add__), []

    def on_record(row, context):
        kept.append(context)
        for term in row[2]:
            context[joined].add(term)

    async with Harness(client, job_of([joined], on_record)) as test:
        await test.send("in", ("k", 0, "abc"))
        with pytest.raises(HandlerError, match="offset 1"):
            await test.send("in", ("k", 0, ["d", 5]))
        await test.send("in", ("k", 0, "e"))
        assert await test.store.key("k")[joined].get() == "abce"
        with fails_with("CLOSED"):
            kept[-1].emit("too late")


async def test_a_busy_key_reads_its_own_puts_from_memory_with_the_same_answers(client, name):
    value, table = ValueState("value", Json(), ttl=3600 * SECOND), MapState("table", STRING, Json())
    chance, recalled = random.Random(5), Counter()
    steps = [
        lambda context, number: context[value].put(number),
        lambda context, number: context[value].put(number, if_absent=True),
        lambda context, number: context[table].put(str(number % 20), number),
        lambda context, number: context[table].remove(str(number % 20)),
        lambda context, _: context[value].clear(),
        lambda context, _: context.erase(),
    ]

    async def on_record(row, context):
        context = context.in_namespace(row[4])
        await steps[row[2]](context, row[3])
        reads = [context[value].get(), context[table].get(str(row[3] % 20))]
        recalled[concurrency] += sum(read.done() for read in reads)
        entry = await context[value].get_entry()
        context.emit([await read for read in reads] + [entry and entry.expires_at_ms - entry.timestamp_ms])

    rows = [
        ("k", 0, chance.choices(range(6), [4, 2, 8, 1, 1, 0.5])[0], number, chance.choice(["", "a"]))
        for number in range(200)
    ]
    runs = []
    for concurrency in (1, 32):
        runs.append(
            await outputs_of(
                client,
                f"{name}-{concurrency}",
                job_of([value, table], on_record),
                rows,
                concurrency=concurrency,
            )
        )
    assert runs[0] == runs[1]
    assert recalled[32] > 0


async def test_a_worker_that_was_replaced_while_it_was_cut_off_stays_out(server, client, name):
    class CutOff(Source):
        async def read(self, position):
            yield []
            raise UnavailableError("UNAVAILABLE", "UNAVAILABLE", "The connection is lost.")

    with blocking.Client(server.address) as rival:
        worker = worker_of(
            client, name, job_of([], add_one), [], CutOff(), on_retry=lambda _: rival.own(name, []).release()
        )
        with pytest.raises(FencedError):
            await worker.run()


TYPESCRIPT_EXPIRY = """
import { arraySource, connect, createWorker, defineJob, reducingState } from '@ebbstore/client';
const job = defineJob({ total: reducingState('sum', { time: 'event', ttl: '1s', notifyOnExpiry: true }) })
  .input('in', { decode: () => 0, key: () => 'é', time: () => 5, onRecord: (_, c) => c.state.total.add(3) })
  .onExpiry((_, { emit }) => emit(0))
  .onRejected(() => {});
const client = connect(process.argv[1]);
const sink = { write: ([{ id }]) => console.log(id.split('/')[1]) };
await createWorker(client, job, { store: process.argv[2], sources: { in: arraySource([0]) }, sink }).drain();
await client.close();
"""


async def test_an_expiry_has_the_id_that_the_typescript_worker_gives_it(server, client, name):
    total = ReducingState("total", "sum", int, time=EVENT_TIME, ttl=SECOND, notify_on_expiry=True)
    job, outputs = job_of([total], lambda _, context: context[total].add(3)), []
    job.on_expiry(total)(lambda _, context: context.emit(0))
    await Worker(client, job, store=name, sources={"in": ListSource([("é", 5)])}, sink=outputs.extend).drain()
    theirs = await run_typescript(TYPESCRIPT_EXPIRY, server.address, f"{name}-ts")
    assert [output.id for output in outputs] == [f"{name}/{theirs.strip()}"]
