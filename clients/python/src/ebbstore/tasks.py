"""Background tasks, which the event loop itself holds only weakly."""

import asyncio
from collections.abc import Coroutine
from inspect import isawaitable
from typing import TypeVar

T = TypeVar("T")

_running: set[asyncio.Task[object]] = set()


def spawn(work: Coroutine[object, None, T]) -> asyncio.Task[T]:
    task = asyncio.create_task(work)
    _running.add(task)
    task.add_done_callback(_running.discard)
    return task


async def finish(returned: object) -> None:
    """Sinks and hooks may be plain functions or async ones."""
    if isawaitable(returned):
        await returned


def mark_seen(future: asyncio.Future[T]) -> None:
    """For a failure that is reported in another way, so that asyncio does not log it too."""
    if not future.cancelled():
        future.exception()
