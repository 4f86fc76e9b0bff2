"""The member program that test/kafka/README.md specifies. Usage: python kafka_member.py SETTINGS_JSON"""

import asyncio
import gc
import json
import logging
import os
import sys
import threading
from collections.abc import Callable
from typing import TypedDict

from kafka_jobs import JOBS

from ebbstore import Client
from ebbstore.kafka import Drain, GroupWorker, KafkaError, KafkaSink, Undeliverable

_CONSUMER_SETTINGS = {
    "brokers": "bootstrap.servers",
    "groupProtocol": "group.protocol",
    "assignor": "partition.assignment.strategy",
    "instanceId": "group.instance.id",
    "sessionTimeoutMs": "session.timeout.ms",
    "heartbeatMs": "heartbeat.interval.ms",
    "maxPollMs": "max.poll.interval.ms",
}
# A later one wins.
_PRODUCER_SETTINGS = {
    "brokers": "bootstrap.servers",
    "sinkBrokers": "bootstrap.servers",
    "deliveryTimeoutMs": "message.timeout.ms",
}


class Settings(TypedDict, total=False):
    address: str
    job: str
    name: str
    topics: dict[str, str]
    output: str
    bounded: bool
    drainToMs: int
    exactlyOnce: bool
    progressTopic: str
    skipUndeliverable: bool


def tell(event: str, **fields: object) -> None:
    # One write, since warnings come from other threads too.
    sys.stdout.write(json.dumps({"event": event, **fields}) + "\n")
    sys.stdout.flush()


class Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell("warning", message=record.getMessage())


def tell_undeliverable(output: Undeliverable, _: KafkaError) -> None:
    key, size_bytes = (output.key or b"").decode(), len(output.value or b"")
    tell("undeliverable", id=output.id, topic=output.topic, key=key, bytes=size_bytes)


def translate(settings: Settings, names: dict[str, str]) -> dict[str, object]:
    return {own: settings.get(name) for name, own in names.items() if name in settings}


def group_of(client: Client, settings: Settings) -> GroupWorker:
    job = JOBS[settings["job"]]()
    job.on_rejected(lambda found, _: tell("rejected", reason=found.reason, offset=found.record.offset))
    sink = KafkaSink[object](
        translate(settings, _PRODUCER_SETTINGS),
        settings["output"],
        exactly_once=settings.get("exactlyOnce", False),
        progress_topic=settings.get("progressTopic", "ebbstore-progress"),
        on_undeliverable=tell_undeliverable if settings.get("skipUndeliverable") else None,
    )
    return GroupWorker(
        client,
        job,
        name=settings["name"],
        kafka=translate(settings, _CONSUMER_SETTINGS),
        topics=settings["topics"],
        sink=sink,
        bounded=Drain(settings["drainToMs"]) if "drainToMs" in settings else settings.get("bounded", False),
        on_partition=lambda event: tell(event.type, partition=event.partition),
    )


def when_stdin_closes(react: Callable[[], object]) -> None:
    def watch() -> None:
        # Not sys.stdin, whose lock would keep the interpreter from ending.
        while os.read(0, 1024):
            pass
        react()

    threading.Thread(target=watch, daemon=True).start()


async def main(settings: Settings) -> None:
    async with Client(settings["address"]) as client:
        group, loop = group_of(client, settings), asyncio.get_running_loop()
        when_stdin_closes(lambda: asyncio.run_coroutine_threadsafe(group.stop(), loop))
        await group.run()


if __name__ == "__main__":
    # As the README advises, and as the peer does.
    gc.set_threshold(100_000)
    logging.getLogger("ebbstore").addHandler(Warnings())
    try:
        asyncio.run(main(json.loads(sys.argv[1])))
    except Exception as error:
        tell("failed", reason=getattr(error, "reason", ""), message=str(error))
        raise
