"""Small jobs, workers and sources for the worker's tests."""

import asyncio
from datetime import timedelta

from ebbstore import ReducingState
from ebbstore.worker import Job, ListSource, Record, Source, Worker

SECOND = timedelta(seconds=1)
count = ReducingState("count", "sum", int)


def job_of(states, on_record, inputs=("in",), **options):
    """Its records are (key, time, ...) tuples, and it emits the reason for each rejection."""
    job = Job(states)
    for input in inputs:
        declare = job.input(
            input,
            decode=lambda record: record.value,
            key=lambda row: row[0],
            time=lambda row: row[1],
            **options,
        )
        declare(on_record)
    job.on_rejected(lambda rejection, context: context.emit((rejection.reason, rejection.record.offset)))
    return job


async def add_one(row, context):
    context.emit((context.key, await context[count].add(1)))


def worker_of(client, store, job, outputs, sources, **options):
    sources = sources if isinstance(sources, dict) else {"in": sources}
    sources = {name: ListSource(each) if isinstance(each, list) else each for name, each in sources.items()}
    return Worker(
        client,
        job,
        store=store,
        sources=sources,
        sink=lambda batch: outputs.extend(each.value for each in batch),
        **options,
    )


async def outputs_of(client, store, job, sources, **options):
    outputs = []
    await worker_of(client, store, job, outputs, sources, **options).drain()
    return outputs


class Endless(Source):
    """Gives its rows, and then says or gives nothing more."""

    def __init__(self, rows, last=None):
        self.rows, self.last, self.readings, self.positions = rows, last, 0, []

    async def read(self, position):
        self.readings += 1
        try:
            yield [Record(*each) for each in enumerate(self.rows)]
            if self.last is not None:
                yield self.last
            await asyncio.Event().wait()
        finally:
            self.readings -= 1

    async def committed(self, position):
        self.positions.append(position)
