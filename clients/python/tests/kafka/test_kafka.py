import asyncio
import json
import signal
import subprocess
import sys
from collections import Counter, defaultdict
from contextlib import asynccontextmanager

import counting
import pytest
import visits
from brokers import running_broker
from counting import count, member
from servers import EBBSTORE, ENVIRONMENT, Server, until
from visit_logs import made_up_log, visits_in_batch, without_repeats

from ebbstore import STRING, BroadcastState, Client
from ebbstore.kafka import ID_HEADER, Drain, GroupWorker, KafkaError, KafkaMessage, KafkaSink, KafkaSource
from ebbstore.kafka.consumer import Consumer
from ebbstore.kafka.offsets import Offsets
from ebbstore.kafka.topics import Topics
from ebbstore.worker import Job, Output, Worker


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with running_broker(tmp_path_factory.mktemp("kafka")) as running:
        yield running


@pytest.fixture(scope="module")
def sidecars(tmp_path_factory):
    repository = f"file:{tmp_path_factory.mktemp('repository')}"
    with Server("--checkpoints", repository) as first, Server("--checkpoints", repository) as second:
        yield first, second


@pytest.fixture
async def clients(sidecars):
    async with Client(sidecars[0].address) as first, Client(sidecars[1].address) as second:
        yield first, second


def clicks(total):
    return [(f"user-{number % 37}", "click") for number in range(total)]


def assert_exact(messages, records):
    """Less repeats by id, each key's outputs count its records one by one."""
    by_id, counts = {}, defaultdict(list)
    for message in messages:
        output = (message.key().decode(), json.loads(message.value()))
        assert by_id.setdefault(dict(message.headers())[ID_HEADER], output) == output
    for key, number in by_id.values():
        counts[key].append(number)
    assert counts == {
        key: list(range(1, total + 1)) for key, total in Counter(key for key, _ in records).items()
    }


@asynccontextmanager
async def running(group):
    task = asyncio.create_task(group.run())
    try:
        yield task
    finally:
        await group.stop()
    await task


async def until_read(broker, name, partitions, total):
    while await asyncio.to_thread(broker.committed, name, name, partitions) < total:  # noqa: ASYNC110
        await asyncio.sleep(0.1)


async def values_of(client, broker, name, **options):
    outputs = []
    await member(client, broker.settings, name, sink=outputs.extend, bounded=True, **options).run()
    return [output.value for output in outputs]


@pytest.mark.parametrize(
    "settings", [{}, {"partition.assignment.strategy": "range"}], ids=["cooperative", "eager"]
)
async def test_a_rebalance_moves_stores_between_sidecars_and_replays_nothing(broker, clients, name, settings):
    broker.create(name, 4)
    broker.create(f"{name}-out", 1)
    sent, producer, heard = clicks(600), broker.producer(), ([], [])
    first, second = (
        member(
            client,
            {**broker.settings, **settings},
            name,
            on_partition=events.append,
        )
        for client, events in zip(clients, heard, strict=True)
    )

    async def keep_sending_until(events, claims):
        while sum(event.type == "claimed" for event in events) < claims:
            sent.extend(more := clicks(40))
            await asyncio.to_thread(broker.send, name, more, producer)
            await asyncio.sleep(0.05)

    broker.send(name, sent, producer)
    async with running(first):
        await until_read(broker, name, 4, len(sent))
        async with running(second):
            await keep_sending_until(heard[1], 2)
            await first.stop()
            await keep_sending_until(heard[1], 4 if not settings else 6)
            await until_read(broker, name, 4, len(sent))
    messages = broker.read(f"{name}-out")
    assert_exact(messages, sent)
    assert len(messages) == len(sent)
    assert "lost" not in {event.type for event in heard[0] + heard[1]}
    stores = [await clients[1].open(f"{name}-{partition}", []) for partition in range(4)]
    assert {
        each.key.decode(): each.entry.value for store in stores async for each in store.scan(count)
    } == Counter(key for key, _ in sent)


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "paused"])
async def test_a_member_that_falls_silent_is_replayed_from_its_checkpoints(
    broker, sidecars, clients, name, fate
):
    broker.create(name, 2)
    broker.create(f"{name}-out", 1)
    broker.send(name, sent := clicks(500))
    command = [
        sys.executable,
        counting.__file__,
        sidecars[0].address,
        broker.settings["bootstrap.servers"],
        name,
    ]
    victim = await asyncio.create_subprocess_exec(*command, env=ENVIRONMENT)
    try:
        await until_read(broker, name, 2, len(sent))
        await clients[0].checkpoints.take(f"{name}-1")
        broker.send(name, clicks(2000))
        sent += clicks(2000)
        victim.send_signal(fate)
        await member(clients[1], broker.settings, name, bounded=True).run()
        if fate == signal.SIGSTOP:
            # It wakes with stale stores, and must take the other sidecar's.
            broker.send(name, clicks(100))
            sent += clicks(100)
            victim.send_signal(signal.SIGCONT)
            await until_read(broker, name, 2, len(sent))
    finally:
        if victim.returncode is None:
            victim.kill()
        await victim.wait()
    assert_exact(broker.read(f"{name}-out"), sent)


async def test_a_member_claims_back_a_store_that_a_stranger_took(broker, clients, name):
    broker.send(broker.create(name, 1), [("k", "click")])
    outputs, heard = [], []
    async with running(
        member(clients[0], broker.settings, name, sink=outputs.extend, on_partition=heard.append)
    ):
        await until_read(broker, name, 1, 1)
        stranger = await clients[0].own(f"{name}-0", [])
        assert (await stranger.ended()).reason == "FENCED"
        broker.send(name, [("k", "click")])
        await until(lambda: len(outputs) == 2)
    assert [output.value for output in outputs] == [1, 2]
    assert [event.type for event in heard] == ["claimed", "claimed", "released"]


async def test_one_who_is_not_in_the_group_cannot_prove_membership(broker, client, name):
    broker.send(broker.create(name, 1), [("k", "click")])
    outsider = Consumer({**broker.settings, "group.id": name})
    offsets = Offsets(outsider, Topics(name, counting.job.inputs, {"in": name}))
    try:
        async with running(member(client, broker.settings, name, sink=[].extend)):
            await until_read(broker, name, 1, 1)
            assert not await offsets.is_member(0)
        # A group with no members takes offsets from anyone, so it was the broker that refused.
        assert await offsets.is_member(0)
    finally:
        await outsider.close()


async def test_co_partitioned_topics_merge_by_time_under_a_broadcast_rule(broker, client, name):
    topics = {
        input: broker.create(f"{name}-{input}", size) for input, size in [("a", 2), ("b", 2), ("rules", 1)]
    }
    rules = BroadcastState("rules", STRING, STRING)
    job, seen = Job([rules]), defaultdict(list)
    reading = {"decode": lambda record: record, "time": lambda record: record.time_ms}

    async def on_record(record, context):
        seen[context.key].append((record.time_ms, await context[rules].get("rule")))

    for input in "ab":
        job.input(input, key=lambda record: record.key, **reading)(on_record)
    job.broadcast("rules", **reading)(
        lambda record, context: context[rules].put("rule", record.value.decode())
    )
    job.on_rejected(lambda rejection, _: pytest.fail(rejection.message))
    keys = [f"k{number}" for number in range(8)]
    broker.send(topics["a"], [(key, "", time_ms) for time_ms in (1000, 4000) for key in keys])
    broker.send(topics["b"], [(key, "", time_ms) for time_ms in (2000, 6000) for key in keys])
    broker.send(topics["rules"], [(None, "on", 3000)])
    await GroupWorker(client, job, name=name, kafka=broker.settings, topics=topics, bounded=True).run()
    assert seen == {key: [(1000, None), (2000, None), (4000, "on"), (6000, "on")] for key in keys}
    info = await client.admin.describe_store(f"{name}-1")
    assert (sorted(info.watermark_inputs), info.watermark_ms) == (["a", "b"], 3999)

    broker.grow(topics["b"], 3)
    with pytest.raises(KafkaError, match=r"TOPIC_UNSUITABLE.*equally many"):
        await GroupWorker(client, job, name=name, kafka=broker.settings, topics=topics).run()


async def test_gaps_tombstones_and_null_keys(broker, client, name):
    broker.create(name, 1)
    producer = broker.producer(**{"transactional.id": name})
    producer.init_transactions()
    for records, is_kept in [
        ([("k", "a"), ("k", "")], True),
        ([("k", "aborted")], False),
        ([(None, "a"), ("k", None), ("k", "a")], True),
    ]:
        producer.begin_transaction()
        broker.send(name, records, producer)
        producer.commit_transaction() if is_kept else producer.abort_transaction()
    outputs = []
    async with running(member(client, broker.settings, name, sink=outputs.extend)):
        # Past the last transaction's marker, so that the lag is 0.
        await until_read(broker, name, 1, 9)
    assert [output.value for output in outputs] == [1, 2, "unreadable at 5", 1]
    assert await values_of(client, broker, name) == []


async def test_a_bounded_group_drains_visits_and_stops(broker, clients, name):
    rows = made_up_log(seed=4, count=600)
    broker.send(broker.create(name, 3), [(row["visitor"], json.dumps(row)) for row in rows])
    job, outputs = Job([visits.visit]), []
    declare = job.input(
        "requests",
        decode=lambda record: visits.Request(
            **{
                field: int(text) if text.isdigit() else text
                for field, text in json.loads(record.value).items()
            }
        ),
        key=lambda request: request.visitor,
        time=lambda request: request.time_ms,
        disorder=visits.DISORDER,
    )
    declare(visits.on_request)
    job.on_window(visits.visit)(visits.on_visit_over)
    job.on_rejected(visits.on_rejected)
    kafka = {**broker.settings, "group.protocol": "consumer"}
    groups = [
        GroupWorker(
            client,
            job,
            name=name,
            kafka=kafka,
            topics={"requests": name},
            sink=outputs.extend,
            bounded=Drain(),
        )
        for client in clients
    ]
    await asyncio.gather(*[group.run() for group in groups])
    assert without_repeats((output.id, output.value) for output in outputs) == visits_in_batch(rows)


async def test_a_deleted_position_stops_the_worker(broker, client, name):
    broker.send(broker.create(name, 1), [("k", "click")] * 2)
    source = KafkaSource(broker.settings, name, 0, bounded=1)
    await Worker(client, counting.job, store=f"{name}-0", sources={"in": source}, sink=lambda _: None).run()
    broker.send(name, [("k", "click")] * 3)
    broker.delete_before(name, 4)
    with pytest.raises(KafkaError, match=r"POSITION_LOST.*deleted offsets 1 to 3.*position to 4"):
        await values_of(client, broker, name)
    async with await client.own(f"{name}-0", []) as owner, owner.transaction():
        owner.set_position("in", 4)
    assert await values_of(client, broker, name) == [2]


async def test_a_changed_partition_count_stops_the_group_until_it_is_rescaled(
    broker, sidecars, clients, name
):
    broker.send(broker.create(name, 2), clicks(200))
    broker.create(f"{name}-out", 1)
    advice = f"PARTITIONS_CHANGED.*ebbstore rescale {name} --from 2 --to 3"
    group = asyncio.create_task(member(clients[0], broker.settings, name).run())
    await until_read(broker, name, 2, 200)
    broker.grow(name, 3)
    for run in (group, member(clients[1], broker.settings, name).run()):
        with pytest.raises(KafkaError, match=advice):
            await run
    rescale = f"rescale {name} --from 2 --to 3 --partitioner murmur2 --keep-positions".split()
    await asyncio.to_thread(
        subprocess.run,
        [*EBBSTORE, *rescale],
        env={**ENVIRONMENT, "EBBSTORE_SERVER": sidecars[0].address},
        check=True,
    )
    broker.send(name, clicks(200))
    await member(clients[1], broker.settings, name, bounded=True).run()
    assert_exact(broker.read(f"{name}-out"), clicks(200) * 2)


async def test_a_missing_topic_is_named(broker, client, name):
    with pytest.raises(KafkaError, match=f"TOPIC_UNSUITABLE.*{name}"):
        await values_of(client, broker, name)


async def test_the_sink_partitions_as_java_does_and_reports_refusals(broker, name):
    # Kafka's own murmur2 hashes of these keys.
    hashes = {
        b"21": -973932308,
        b"foobar": -790332482,
        b"abc": 479470107,
        b"a-little-bit-long-string": -985981536,
    }
    sink = KafkaSink(
        broker.settings, broker.create(name, 7), encode=lambda value: KafkaMessage(value, time_ms=5)
    )
    await sink([Output(f"id-{key.decode()}", key, None) for key in hashes])
    found = {
        each.key(): (each.partition(), each.value(), each.timestamp()[1], each.headers())
        for each in broker.read(name, 7)
    }
    assert found == {
        key: ((hashed & 0x7FFFFFFF) % 7, None, 5, [(ID_HEADER, b"id-" + key)])
        for key, hashed in hashes.items()
    }
    with pytest.raises(KafkaError, match="write output large"):
        await sink([Output("large", b"k", bytes(2 << 20))])
