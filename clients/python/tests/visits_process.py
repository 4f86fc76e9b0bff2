"""The visits job in a process of its own, to be killed. It prints its outputs and commits as JSON lines."""

import asyncio
import json
import sys

from visit_logs import made_up_log
from visits import job

from ebbstore import Client
from ebbstore.worker import ListSource, Worker


def tell(*message):
    print(json.dumps(message), flush=True)


async def on_commit(positions):
    """Waits to be heard, so that the job cannot finish behind the back of a test that is held up."""
    tell("position", positions["requests"])
    await asyncio.to_thread(sys.stdin.readline)


async def main(address, store, seed, count):
    async with Client(address) as client:
        await Worker(
            client,
            job,
            store=store,
            sources={"requests": ListSource(made_up_log(int(seed), int(count)))},
            sink=lambda outputs: tell("outputs", [(output.id, output.value) for output in outputs]),
            on_commit=on_commit,
            commit_records=50,
        ).drain()


asyncio.run(main(*sys.argv[1:]))
