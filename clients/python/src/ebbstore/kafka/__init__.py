"""Workers as a Kafka consumer group. It needs the extra `ebbstore[kafka]`."""

from ebbstore.kafka.assignment import Drain, PartitionEvent
from ebbstore.kafka.errors import KafkaError
from ebbstore.kafka.group import GroupWorker
from ebbstore.kafka.sink import KafkaMessage, KafkaSink, Undeliverable
from ebbstore.kafka.source import KafkaRecord, KafkaSource
from ebbstore.kafka.writing import ID_HEADER

__all__ = [
    "ID_HEADER",
    "Drain",
    "GroupWorker",
    "KafkaError",
    "KafkaMessage",
    "KafkaRecord",
    "KafkaSink",
    "KafkaSource",
    "PartitionEvent",
    "Undeliverable",
]
