"""One event loop, on a thread of its own, serves all callers that block."""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable
from typing import TypeVar

from ebbstore import forks
from ebbstore.errors import closed

T = TypeVar("T")

_THREAD_NAME = "ebbstore-loop"

_lock = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """grpc.aio wakes all its event loops through one socket, and those that find it empty log an error."""
    is_empty_read = record.exc_info and isinstance(record.exc_info[1], BlockingIOError)
    return not (is_empty_read and "PollerCompletionQueue" in record.getMessage())


def _running_loop() -> asyncio.AbstractEventLoop:
    global _loop
    # Before the lock, which another thread may have held at the fork.
    forks.note_use()
    with _lock:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            logging.getLogger("asyncio").addFilter(_is_worth_logging)
            threading.Thread(target=_loop.run_forever, name=_THREAD_NAME, daemon=True).start()
    return _loop


def wait(start: Callable[[], Awaitable[T]]) -> T:
    async def in_loop() -> T:
        return await start()

    if threading.current_thread().name == _THREAD_NAME:
        raise closed("A codec, a fold or a token function cannot call the blocking client.")
    loop = _running_loop()
    future = asyncio.run_coroutine_threadsafe(in_loop(), loop)
    try:
        return future.result()
    finally:
        # After Ctrl-C, say.
        future.cancel()


def is_bridged(loop: asyncio.AbstractEventLoop) -> bool:
    return loop is _loop
