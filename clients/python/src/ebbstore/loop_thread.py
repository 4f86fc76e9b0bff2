"""One event loop, on a thread of its own, serves all callers that block."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable
from typing import TypeVar

from ebbstore.errors import closed

T = TypeVar("T")

_lock = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None
_loop_process_id = 0


def _running_loop() -> asyncio.AbstractEventLoop:
    global _loop, _loop_process_id
    with _lock:
        if _loop is None:
            _loop, _loop_process_id = asyncio.new_event_loop(), os.getpid()
            threading.Thread(target=_loop.run_forever, name="ebbstore", daemon=True).start()
    if _loop_process_id != os.getpid():
        # The loop's thread is not in this process, so a call would wait for ever.
        raise closed(
            "gRPC does not survive a fork. Fork before the first call, or use the 'spawn' start method."
        )
    return _loop


def wait(start: Callable[[], Awaitable[T]]) -> T:
    async def in_loop() -> T:
        return await start()

    future = asyncio.run_coroutine_threadsafe(in_loop(), _running_loop())
    try:
        return future.result()
    finally:
        # After Ctrl-C, say.
        future.cancel()


def is_bridged(loop: asyncio.AbstractEventLoop) -> bool:
    return loop is _loop
