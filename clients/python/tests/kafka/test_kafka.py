"""What the shared suite in test/kafka cannot reach through the member program."""

import asyncio
from dataclasses import replace

import pytest
from brokers import PATIENCE_S, running_broker
from jobs import add_one, count, job_of
from servers import until

from ebbstore import InvalidError
from ebbstore.kafka import ID_HEADER, GroupWorker, KafkaError, KafkaMessage, KafkaSink, KafkaSource
from ebbstore.kafka.consumer import Consumer
from ebbstore.kafka.offsets import Offsets
from ebbstore.kafka.topics import Topics
from ebbstore.worker import CaughtUp, ListSource, Log, OutboxMessage, Output, SinkUnavailableError, Worker

both_modes = pytest.mark.parametrize("exactly_once", [False, True], ids=["at-least-once", "exactly-once"])


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with running_broker(tmp_path_factory.mktemp("kafka")) as running:
        yield running


async def emit_all(client, store, sink, rows):
    """Takes (key, output) pairs."""
    job = job_of([], lambda row, context: context.emit(row[2]))
    source = ListSource([(key, 0, output) for key, output in rows])
    await Worker(client, job, store=store, sources={"in": source}, sink=sink).run()


def exact_sink(broker, name, **options):
    return KafkaSink(broker.settings, name, exactly_once=True, **options)


async def test_one_who_is_not_in_the_group_cannot_prove_membership(broker, client, name):
    job, heard = job_of([count], add_one), []
    topics = {"in": broker.create(name, 1)}
    group = GroupWorker(
        client, job, name=name, kafka=broker.settings, topics=topics, on_partition=heard.append
    )
    outsider = Consumer({**broker.settings, "group.id": name})
    offsets = Offsets(outsider, Topics(name, job.inputs, topics))
    running = asyncio.create_task(group.run())
    await until(lambda: heard)
    assert not await offsets.is_member(0)
    await group.stop()
    await running
    # A group with no members takes offsets from anyone, so it was the broker that refused.
    assert await offsets.is_member(0)
    await outsider.close()


async def test_a_source_gives_its_log_and_checks_the_stored_one(broker, name):
    producer = broker.producer()
    producer.produce(broker.create(name, 1), "v", "k", timestamp=5, headers=[("h", b"1")])
    producer.produce(name, None, None, timestamp=6)
    assert producer.flush(PATIENCE_S) == 0
    source = KafkaSource(broker.settings, name, 0, bounded=True)

    async def resume(position, log):
        return [each async for each in source.resume(position, log)]

    *batches, last = [each async for each in source.read(None)]
    assert [
        (each.offset, each.key, each.value, each.time_ms, each.headers) for batch in batches for each in batch
    ] == [(0, b"k", b"v", 5, [("h", b"1")]), (1, None, None, 6, ())]
    assert last == CaughtUp(2)
    log = Log(broker.id_of(name), 0)
    assert (await resume(None, Log()))[-2:] == (await resume(1, log))[-2:] == [log, CaughtUp(2)]
    with pytest.raises(KafkaError, match=r"POSITION_LOST.*created anew"):
        await resume(1, replace(log, id="another"))
    with pytest.raises(KafkaError, match=r"POSITION_LOST.*cut short"):
        await resume(1, replace(log, epoch=3))


async def test_a_position_past_an_aborted_transaction_has_the_epoch_of_its_marker(broker, name):
    producer = broker.producer(**{"transactional.id": name})
    producer.init_transactions(PATIENCE_S)
    producer.begin_transaction()
    producer.produce(broker.create(name, 1), "aborted")
    assert producer.flush(PATIENCE_S) == 0
    producer.abort_transaction(PATIENCE_S)
    batches = [each async for each in KafkaSource(broker.settings, name, 0, bounded=2).resume(None, Log())]
    assert batches[-2:] == [Log(broker.id_of(name), 0), CaughtUp(2)]


@both_modes
async def test_the_sink_writes_what_it_encodes_and_partitions_as_java_does(
    broker, client, name, exactly_once
):
    # Kafka's own murmur2 hashes of these keys.
    hashes = {
        b"21": -973932308,
        b"foobar": -790332482,
        b"abc": 479470107,
        b"a-little-bit-long-string": -985981536,
    }
    message = KafkaMessage(None, topic=broker.create(name, 7), time_ms=5, headers=[("a", "b"), ("c", None)])
    sink = KafkaSink(broker.settings, "unused", encode=lambda _: message, exactly_once=exactly_once)
    await emit_all(client, name, sink, hashes.items())
    assert {
        each.key(): (each.partition(), each.value(), each.timestamp()[1], each.headers())
        for each in broker.read(name, 7)
    } == {
        key: (
            (hashed & 0x7FFFFFFF) % 7,
            None,
            5,
            [("a", b"b"), ("c", None), (ID_HEADER, f"{name}/record:in:{offset}#0".encode())],
        )
        for offset, (key, hashed) in enumerate(hashes.items())
    }


@both_modes
@pytest.mark.parametrize("limited", ["before", "later"])
async def test_only_outputs_that_are_too_large_are_left_out(broker, client, name, exactly_once, limited):
    refused = []
    sink = KafkaSink(
        {**broker.settings, "queue.buffering.max.messages": 10},
        broker.create(name, 1),
        encode=KafkaMessage,
        exactly_once=exactly_once,
        on_undeliverable=lambda output, _: refused.append(output.value),
    )
    if limited == "later":
        await emit_all(client, f"{name}-first", sink, [("k", b"first")])
    broker.limit(name, 10_000)
    values = [b"%d" % index + bytes(20_000 if index % 12 == 11 else 3000) for index in range(24)]
    await emit_all(client, name, sink, [("k", value) for value in values])
    assert set(refused) == set(values[11::12])
    written = [each.value() for each in broker.read(name) if each.value() != b"first"]
    wanted = [value for value in values if value not in refused]
    if exactly_once or limited == "before":
        assert written == wanted
    else:
        assert written[-len(wanted) :] == wanted


async def test_a_publisher_fences_earlier_ones_and_reads_past_open_transactions(broker, name):
    progress = f"{broker.create(name, 1)}-progress"
    sink = exact_sink(broker, name, progress_topic=progress, transactional_id_prefix="own")
    first = await sink.open(name)
    assert first.marker == ""
    stranger = broker.producer(**{"transactional.id": name})
    stranger.init_transactions(PATIENCE_S)
    stranger.begin_transaction()
    stranger.produce(progress, "aborted", f"own.{name}")
    assert stranger.flush(PATIENCE_S) == 0
    await first.publish([OutboxMessage("id", name, b"k", b"kept")], "one")

    opening = asyncio.create_task(sink.open(name))
    with pytest.raises(SinkUnavailableError):  # noqa: PT012
        while True:
            await first.publish([], "one")
    # Time for a publisher that does not wait to give the wrong marker. One that waits cannot fail by it.
    await asyncio.wait([opening], timeout=0.5)
    stranger.abort_transaction(PATIENCE_S)
    second = await opening
    assert second.marker == "one"
    await asyncio.gather(first.close(), second.close())
    assert [each.value() for each in broker.read(name)] == [b"kept"]
    assert {(each.key().decode(), each.value()) for each in broker.read(progress)} == {
        (f"own.{name}", b"one")
    }


async def test_an_exactly_once_sink_refuses_what_would_break_its_promise(broker, name):
    sink = exact_sink(broker, name, progress_topic=broker.create(name, 1))
    with pytest.raises(KafkaError, match=f"TOPIC_UNSUITABLE.*{name}.*cleanup.policy=delete"):
        await sink.open(name)
    with pytest.raises(InvalidError, match="main sink"):
        await sink([Output("id", None, 1)])
