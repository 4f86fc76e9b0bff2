"""Sessions under disorder. A straggler can join two visits, so they wait for the watermark.

Usage: python visits.py ADDRESS REQUESTS.csv
"""

import asyncio
import json
import sys
from collections.abc import Sequence
from datetime import timedelta
from typing import TypedDict

from web_requests import Request, read_request, read_rows

from ebbstore import Client, Json, Timer, ValueState
from ebbstore.worker import Context, Emitter, Job, ListSource, Output, Rejection, Worker

PAUSE_MS = 20_000
DISORDER = timedelta(seconds=60)


class Visit(TypedDict):
    visitor: str
    first_ms: int
    last_ms: int
    requests: int
    bytes: int


def end_of(visit: Visit) -> int:
    """The last moment at which a request still belongs to the visit."""
    return visit["last_ms"] + PAUSE_MS - 1


open_visits = ValueState("open", Json[list[Visit]]())
job = Job[Visit]([open_visits])


@job.input(
    "requests",
    decode=read_request,
    key=lambda request: request.visitor,
    time=lambda request: request.time_ms,
    disorder=DISORDER,
)
async def on_request(request: Request, context: Context[Visit]) -> None:
    visits = await context[open_visits].get() or []
    near = [visit for visit in visits if visit["first_ms"] - PAUSE_MS < request.time_ms <= end_of(visit)]
    merged = Visit(
        visitor=request.visitor,
        first_ms=min([request.time_ms, *(visit["first_ms"] for visit in near)]),
        last_ms=max([request.time_ms, *(visit["last_ms"] for visit in near)]),
        requests=1 + sum(visit["requests"] for visit in near),
        bytes=request.bytes + sum(visit["bytes"] for visit in near),
    )
    for visit in near:
        context.delete_timer(end_of(visit))
    context.set_timer(end_of(merged))
    context[open_visits].put([*(visit for visit in visits if visit not in near), merged])


@job.on_timer
async def on_visit_over(timer: Timer, context: Context[Visit]) -> None:
    visits = await context[open_visits].get() or []
    for visit in visits:
        if end_of(visit) <= timer.time_ms:
            context.emit(visit)
    if rest := [visit for visit in visits if end_of(visit) > timer.time_ms]:
        context[open_visits].put(rest)
    else:
        context[open_visits].clear()


@job.on_rejected
def on_rejected(rejection: Rejection, _: Emitter[Visit]) -> None:
    print(f"Row {rejection.record.offset + 1} is {rejection.reason}. {rejection.message}", file=sys.stderr)


def print_visits(outputs: Sequence[Output[Visit]]) -> None:
    print(*(json.dumps(output.value) for output in outputs), sep="\n", flush=True)


async def main(address: str, path: str) -> None:
    sources = {"requests": ListSource(read_rows(path))}
    async with Client(address) as client:
        await Worker(client, job, store="visits-0", sources=sources, sink=print_visits).drain()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
