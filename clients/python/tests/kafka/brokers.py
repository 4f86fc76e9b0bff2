"""A real Kafka broker on loopback, and what tests do with its topics."""

import socket
import subprocess
import time
from contextlib import closing, contextmanager

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic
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

    def grow(self, topic, partitions):
        self.admin.create_partitions([NewPartitions(topic, partitions)])[topic].result()
        self._await_partitions(topic, partitions)

    def delete_before(self, topic, offset):
        for deleting in self.admin.delete_records([TopicPartition(topic, 0, offset)]).values():
            deleting.result()

    def producer(self, **settings):
        return Producer(
            {**self.settings, "partitioner": "murmur2_random", "enable.idempotence": True, **settings}
        )

    def send(self, topic, records, producer=None):
        """Takes (key, value) or (key, value, time) tuples."""
        producer, failures = producer or self.producer(), []
        for key, value, *time_ms in records:
            producer.produce(
                topic,
                value,
                key,
                timestamp=(time_ms or [0])[0],
                on_delivery=lambda error, _: failures.append(error),
            )
        assert producer.flush(PATIENCE_S) == 0
        assert not any(failures)

    def read(self, topic, partitions=1):
        with self._consumer("reader") as consumer:
            places = [TopicPartition(topic, each, OFFSET_BEGINNING) for each in range(partitions)]
            count = sum(consumer.get_watermark_offsets(place, PATIENCE_S)[1] for place in places)
            consumer.assign(places)
            return consumer.consume(count, PATIENCE_S)

    def committed(self, group, topic, partitions):
        with self._consumer(group) as consumer:
            places = [TopicPartition(topic, each) for each in range(partitions)]
            return sum(max(0, place.offset) for place in consumer.committed(places, PATIENCE_S))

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
