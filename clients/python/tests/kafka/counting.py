"""A job that counts each key's records. As a script, it is a group member that can be killed."""

import asyncio
import sys
from datetime import timedelta

from ebbstore import Client, ReducingState
from ebbstore.kafka import GroupWorker, KafkaSink
from ebbstore.worker import Job

count = ReducingState("count", "sum", int)
job = Job([count])


@job.input("in", decode=lambda record: record, key=lambda record: record.key)
async def on_record(record, context):
    if record.value is None:
        await context.erase()
    else:
        context.emit(await context[count].add(1))


@job.on_rejected
def on_rejected(rejection, context):
    context.emit(f"{rejection.reason} at {rejection.record.offset}")


def member(client, kafka, name, **options):
    """Reads the topic NAME, and writes to NAME-out."""
    quick = {"heartbeat.interval.ms": 200, **kafka}
    options.setdefault("sink", KafkaSink(kafka, f"{name}-out"))
    return GroupWorker(
        client,
        job,
        name=name,
        kafka=quick,
        topics={"in": name},
        commit_every=timedelta(milliseconds=20),
        **options,
    )


async def main(address, brokers, name):
    async with Client(address) as client:
        await member(client, {"bootstrap.servers": brokers, "session.timeout.ms": 4000}, name).run()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
