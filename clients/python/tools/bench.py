"""One turn of get-then-put, against a filled server. Usage: ebbstore|redis SOCKET_PATH KEYS SECONDS"""

import asyncio
import json
import os
import random
import sys
import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from itertools import cycle, islice

import hiredis
import redis

import ebbstore

IN_FLIGHT = 1024
VALUE_BYTES = 100
TTL = timedelta(hours=1)
WARM_UP_S = 0.5

Events = Iterator[tuple[str, bytes]]


def draw_events(key_count: int) -> Events:
    """Drawn beforehand, so that drawing costs the load next to nothing."""
    draws = random.Random(1).choices(range(key_count), k=1 << 20)
    values = [os.urandom(VALUE_BYTES) for _ in range(100_003)]
    return zip(cycle([f"user-{draw}" for draw in draws]), cycle(values))


async def load_ebbstore(socket_path: str, events: Events, seconds: float) -> int:
    state = ebbstore.ValueState("value", ebbstore.BYTES, ttl=TTL)
    end_s = time.monotonic() + seconds

    async def handle_events(store: ebbstore.Store) -> int:
        count = 0
        while time.monotonic() < end_s:
            key, value = next(events)
            handle = store.key(key)[state]
            if await handle.get() is None:
                raise LookupError(f"{key} is missing")
            await handle.put(value)
            count += 1
        return count

    async with ebbstore.Client(f"unix:{socket_path}") as client:
        store = await client.open("shared", [state])
        return sum(await asyncio.gather(*(handle_events(store) for _ in range(IN_FLIGHT))))


def load_redis(socket_path: str, events: Events, seconds: float) -> int:
    """Explicit pipelines on the blocking client, which is redis-py at its fastest."""
    ttl_ms = TTL // timedelta(milliseconds=1)
    end_s = time.monotonic() + seconds
    count = 0
    with redis.Redis(unix_socket_path=socket_path) as client:
        pipeline = client.pipeline(transaction=False)
        while time.monotonic() < end_s:
            batch = list(islice(events, IN_FLIGHT))
            for key, _ in batch:
                pipeline.get(key)
            if None in pipeline.execute():
                raise LookupError("A key is missing")
            for key, value in batch:
                pipeline.set(key, value, px=ttl_ms)
            pipeline.execute()
            count += len(batch)
    return count


def main(subject: str, socket_path: str, keys: str, seconds: str) -> None:
    events = draw_events(int(keys))
    subjects: dict[str, tuple[str, Callable[[float], int]]] = {
        "ebbstore": (
            "ebbstore for Python 0.1.0",
            lambda span_s: asyncio.run(load_ebbstore(socket_path, events, span_s)),
        ),
        "redis": (
            f"redis-py {redis.__version__} with hiredis {hiredis.__version__}",
            lambda span_s: load_redis(socket_path, events, span_s),
        ),
    }
    name, load = subjects[subject]
    load(WARM_UP_S)
    start_s = time.monotonic()
    count = load(float(seconds))
    print(json.dumps({"perSecond": round(count / (time.monotonic() - start_s)), "client": name}))


if __name__ == "__main__":
    main(*sys.argv[1:])
