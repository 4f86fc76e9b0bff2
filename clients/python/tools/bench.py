"""Get then put, on a filled server. Usage: ebbstore|redis SOCKET_PATH KEYS SECONDS [uniform|zipf]"""

import asyncio
import json
import os
import random
import sys
import time
from array import array
from collections.abc import Awaitable, Callable, Iterator
from datetime import timedelta
from itertools import accumulate, cycle

import hiredis
import redis

import ebbstore

LANES = 4
ROUND_KEYS = 256
DRAWS = 1 << 21
ZIPF_EXPONENT = 0.99
VALUE_BYTES = 100
TTL = timedelta(hours=1)
WARM_UP_S = 1.0


class Load:
    """Hands the lanes their rounds, and times them."""

    def __init__(self, key_count: int, workload: str) -> None:
        if workload not in ("uniform", "zipf"):
            raise SystemExit(__doc__)
        ranks = range(key_count)
        weights = list(accumulate((r + 1) ** -ZIPF_EXPONENT for r in ranks)) if workload == "zipf" else None
        # Drawn beforehand, so that drawing costs the load next to nothing.
        draws = array("L", random.choices(ranks, cum_weights=weights, k=DRAWS))
        self._ranks = cycle([draws[first : first + ROUND_KEYS] for first in range(0, DRAWS, ROUND_KEYS)])
        self._values = cycle([[os.urandom(VALUE_BYTES) for _ in range(ROUND_KEYS)] for _ in range(101)])
        self._end_s = 0.0
        self._latencies_s: list[float] = []

    def rounds(self) -> Iterator[tuple[list[bytes], list[bytes]]]:
        """Yields keys and values. A round lasts until its lane asks for the next."""
        while (start_s := time.perf_counter()) < self._end_s:
            yield [b"user-%d" % rank for rank in next(self._ranks)], next(self._values)
            self._latencies_s.append(time.perf_counter() - start_s)

    async def measure(self, lane: Callable[[], Awaitable[None]], seconds: float) -> dict[str, float]:
        await self._run(lane, WARM_UP_S)
        start_s, start_cpu_s = time.perf_counter(), time.process_time()
        await self._run(lane, seconds)
        elapsed_s, cpu_s = time.perf_counter() - start_s, time.process_time() - start_cpu_s
        latencies_s = sorted(self._latencies_s)
        events = len(latencies_s) * ROUND_KEYS
        return {
            "perSecond": round(events / elapsed_s),
            "p50Ms": round(latencies_s[len(latencies_s) // 2] * 1e3, 3),
            "p99Ms": round(latencies_s[len(latencies_s) * 99 // 100] * 1e3, 3),
            "clientCpuUs": round(cpu_s / events * 1e6, 2),
        }

    async def _run(self, lane: Callable[[], Awaitable[None]], seconds: float) -> None:
        self._latencies_s.clear()
        self._end_s = time.perf_counter() + seconds
        await asyncio.gather(*(lane() for _ in range(LANES)))


def check_found(values: list[bytes | None]) -> None:
    if None in values:
        raise LookupError("A key is missing. Fill the server first.")


async def measure_ebbstore(socket_path: str, load: Load, seconds: float) -> dict[str, object]:
    state = ebbstore.ValueState("value", ebbstore.BYTES, ttl=TTL)
    async with ebbstore.Client(f"unix:{socket_path}") as client:
        store = await client.open("shared", [state])

        async def lane() -> None:
            for keys, values in load.rounds():
                check_found(await store.get_many(state, keys))
                await store.put_many(state, zip(keys, values, strict=True))

        return {**await load.measure(lane, seconds), "client": "ebbstore for Python 0.1.0"}


async def measure_redis(socket_path: str, load: Load, seconds: float) -> dict[str, object]:
    """Each lane is a thread, because redis-py's blocking client takes far less CPU than its asyncio one."""
    ttl_ms = TTL // timedelta(milliseconds=1)
    with redis.Redis(unix_socket_path=socket_path, protocol=2, socket_timeout=None) as client:

        def lane() -> None:
            pipeline = client.pipeline(transaction=False)
            for keys, values in load.rounds():
                for key in keys:
                    pipeline.get(key)
                check_found(pipeline.execute())
                for key, value in zip(keys, values, strict=True):
                    pipeline.set(key, value, px=ttl_ms)
                pipeline.execute()

        name = f"redis-py {redis.__version__} with hiredis {hiredis.__version__}"
        return {**await load.measure(lambda: asyncio.to_thread(lane), seconds), "client": name}


def main(subject: str, socket_path: str, keys: str, seconds: str, workload: str = "uniform") -> None:
    measure = {"ebbstore": measure_ebbstore, "redis": measure_redis}[subject]
    print(json.dumps(asyncio.run(measure(socket_path, Load(int(keys), workload), float(seconds)))))


if __name__ == "__main__":
    main(*sys.argv[1:])
