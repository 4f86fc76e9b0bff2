"""A real Kafka broker on loopback, and what tests do with its topics."""

import socket
import subprocess
import time
from contextlib import closing, contextmanager

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    IsolationLevel,
    KafkaException,
    Producer,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewTopic,
    OffsetSpec,
)
from servers import ROOT

PATIENCE_S = 120


@contextmanager
def running_broker(folder):
    script = ROOT / "test" / "kafka" / "broker"
    subprocess.run([script, "--download"], check=True)
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        ports = [each.getsockname()[1] for each in (first, second)]
    process = subprocess.Popen([script, *map(str, ports), folder])
    try:
        while not answers(ports[0]):
            assert process.poll() is None, "The broker exited."
            time.sleep(0.1)
        yield Broker(ports[0])
    finally:
        process.kill()
        process.wait()


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Broker:
    def __init__(self, port):
        self.settings = {"bootstrap.servers": f"127.0.0.1:{port}"}
        self.admin = AdminClient(self.settings)

    def create(self, topic, partitions):
        self.admin.create_topics([NewTopic(topic, partitions, 1)], request_timeout=PATIENCE_S)[topic].result()
        return self._await_partitions(topic, partitions)

    def id_of(self, topic):
        found = self.admin.describe_topics(TopicCollection([topic]))[topic].result()
        return str(found.topic_id).replace("+", "-").replace("/", "_")

    def limit(self, topic, size_bytes):
        name = "max.message.bytes"
        change = ConfigEntry(name, str(size_bytes), incremental_operation=AlterConfigOpType.SET)
        resource = ConfigResource("topic", topic, incremental_configs=[change])
        self.admin.incremental_alter_configs([resource])[resource].result()
        while self.admin.describe_configs([resource])[resource].result()[name].value != change.value:
            time.sleep(0.05)

    def producer(self, **settings):
        return Producer({**self.settings, **settings})

    def read(self, topic, partitions=1):
        """As `read_committed`, up to the high watermark."""
        places = [TopicPartition(topic, each, OFFSET_BEGINNING) for each in range(partitions)]
        latest = dict.fromkeys(places, OffsetSpec.latest())
        found = self.admin.list_offsets(latest, isolation_level=IsolationLevel.READ_UNCOMMITTED)
        ends, messages = [found[place].result().offset for place in places], []
        with self._consumer("reader") as consumer:
            consumer.assign(places)
            while any(
                max(0, at.offset) < end for at, end in zip(consumer.position(places), ends, strict=True)
            ):
                messages += consumer.consume(1000, 0.05)
        return messages

    def _consumer(self, group):
        return closing(Consumer({**self.settings, "group.id": group, "enable.auto.commit": False}))

    def _await_partitions(self, topic, partitions):
        with self._consumer("probe") as consumer:
            while True:
                try:
                    if len(consumer.list_topics(topic, PATIENCE_S).topics[topic].partitions) == partitions:
                        consumer.get_watermark_offsets(TopicPartition(topic, partitions - 1), PATIENCE_S)
                        return topic
                except KafkaException:
                    pass
                time.sleep(0.05)
