"""Transactional sinks, logs and partitions, on a real server."""

import asyncio

import pytest
from jobs import Endless, add_one, count, job_of, worker_of
from servers import fails_with, until

from ebbstore.worker import (
    ListSource,
    Log,
    OutboxMessage,
    Partitions,
    Publisher,
    Record,
    SinkUnavailableError,
    Source,
    TransactionalSink,
    Worker,
)

counting = job_of([count], add_one)
echoing = job_of([], lambda row, context: context.emit(row[2]))


class MemorySink(TransactionalSink, Publisher):
    """It is its own publisher. Its outputs are numbers, or the fields of messages."""

    def __init__(self):
        self.marker, self.messages, self.open_count = "", [], 0

    def encode(self, output):
        if isinstance(output.value, list):
            return OutboxMessage(output.id, *output.value)
        return OutboxMessage(output.id, "counts", output.key, b"%d" % output.value[1])

    async def open(self, store):
        self.open_count += 1
        return self

    async def publish(self, messages, marker):
        self.messages += messages
        self.marker = marker

    async def close(self):
        self.open_count -= 1

    @property
    def counts(self):
        return [int(message.value) for message in self.messages]


def worker_into(sink, client, name, source, job=counting, **options):
    source = ListSource(source) if isinstance(source, list) else source
    return Worker(client, job, store=name, sources={"in": source}, sink=sink, **options)


async def test_every_field_of_a_message_comes_back_from_the_outbox(client, name):
    outputs = [
        ["", None, None, None, ()],
        ["é", b"", b"", 0, [("empty", b""), ("none", None)]],
        *[["large", b"k" * 200, bytes([number]) * 900_000, -5, ()] for number in range(5)],
    ]
    sink = MemorySink()
    await worker_into(sink, client, name, [("k", 0, output) for output in outputs], echoing).run()
    assert sink.messages == [
        OutboxMessage(f"{name}/record:in:{offset}#0", *output) for offset, output in enumerate(outputs)
    ]
    assert sink.open_count == 0


async def test_failures_that_may_pass_leave_no_gap_and_no_repeat(client, name):
    fates, retries = ["unopened"] * 3 + ["lost", "stored"] * 3, []

    class Unsteady(MemorySink):
        async def open(self, store):
            if fates and fates[0] == "unopened":
                raise SinkUnavailableError(fates.pop(0))
            return await super().open(store)

        async def publish(self, messages, marker):
            if fates[:1] != ["lost"]:
                await super().publish(messages, marker)
            if fates:
                source.rows += [("k", 0)] * 10
                raise SinkUnavailableError(fates.pop(0))

    sink, source, expected = Unsteady(), Endless([("k", 0)] * 10), [*fates]
    worker = worker_into(sink, client, name, source, on_retry=lambda error: retries.append(error.message))
    running = asyncio.create_task(worker.run())
    await until(lambda: running.done() or (not fates and len(sink.messages) >= 70))
    await worker.stop()
    await running
    assert (sink.counts, retries, sink.open_count) == (list(range(1, 71)), expected, 0)


async def test_any_other_failure_ends_the_run_and_the_next_one_publishes(client, name):
    class Broken(MemorySink):
        async def publish(self, messages, marker):
            raise OSError("refused")

    broken, sink = Broken(), MemorySink()
    with pytest.raises(OSError, match="refused"):
        await worker_into(broken, client, name, [("k", 0)] * 3).run()
    await worker_into(sink, client, name, [("k", 0)] * 3).run()
    assert (sink.counts, broken.open_count) == ([1, 2, 3], 0)


async def test_the_job_goes_on_while_a_publication_waits(client, name):
    is_publishing, may_finish, positions = asyncio.Event(), asyncio.Event(), []

    class Slow(MemorySink):
        async def publish(self, messages, marker):
            is_publishing.set()
            await may_finish.wait()
            await super().publish(messages, marker)

    class Halting(Source):
        async def read(self, position):
            yield [Record(0, ("k", 0))]
            await is_publishing.wait()
            yield [Record(1, ("k", 0))]

    sink = Slow()
    running = asyncio.create_task(
        worker_into(sink, client, name, Halting(), on_commit=positions.append).run()
    )
    await until(lambda: {"in": 2} in positions)
    assert not running.done()
    may_finish.set()
    await running
    assert sink.counts == [1, 2]


async def test_a_stop_does_not_wait_for_a_sink_that_never_opens(client, name, monkeypatch):
    monkeypatch.setattr("ebbstore.worker.publishing._OPENING_GRACE_S", 0)
    is_opening = asyncio.Event()

    class Absent(MemorySink):
        async def open(self, store):
            is_opening.set()
            await asyncio.Event().wait()

    worker = worker_into(Absent(), client, name, [("k", 0)])
    running = asyncio.create_task(worker.run())
    await is_opening.wait()
    await worker.stop()
    await running


async def test_an_output_that_the_outbox_cannot_hold_is_left_out_only_if_the_sink_agrees(client, name):
    rows, refused = [("k", 0, ["t", None, bytes(size)]) for size in (1, 3_000_000, 2)], []

    class Lenient(MemorySink):
        async def undeliverable(self, message, error):
            refused.append((message.id, error.reason))

    with pytest.raises(ValueError, match=rf"{name}/record:in:1#0 takes 3000\d{{3}} bytes"):
        await worker_into(MemorySink(), client, name, rows, echoing).run()
    await worker_into(sink := Lenient(), client, name, rows, echoing).run()
    assert [len(message.value) for message in sink.messages][-1:] == [2]
    assert refused == [(f"{name}/record:in:1#0", "TOO_LARGE")]


async def test_a_side_sink_cannot_be_transactional(client, name):
    with pytest.raises(ValueError, match="only the main sink"):
        worker_into(None, client, name, [], side_sinks={"late": MemorySink()})


async def test_a_log_is_stored_with_the_position_and_another_is_refused(client, name):
    stored = []

    class Logged(ListSource):
        async def resume(self, position, log):
            stored.append((position, log))
            for each in self._values:
                yield each

    async def run(*items):
        await worker_of(client, name, counting, [], Logged(items)).run()

    await run(Log("a", 0), [Record(0, ("k", 0))])
    await run(Log("a", 0), [Record(1, ("k", 0))], Log("a", 4), [Record(2, ("k", 0))], Log("a", 5))
    with fails_with("POSITION_LOST"):
        await run(Log("b"))
    assert stored == [(None, Log()), (1, Log("a", 0)), (3, Log("a", 4))]


async def test_another_count_of_partitions_is_refused(client, name):
    await worker_of(client, f"{name}-0", counting, [], [], partitions=Partitions(name, 2)).run()
    with fails_with("PARTITIONS_CHANGED"):
        await worker_of(client, f"{name}-1", counting, [], [], partitions=Partitions(name, 3)).run()
