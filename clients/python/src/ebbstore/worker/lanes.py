"""Runs different keys' handlers concurrently, and each key's in order."""

import asyncio
from collections import deque
from collections.abc import Callable
from inspect import isawaitable
from typing import TypeAlias

from ebbstore.descriptors import EVENT_TIME
from ebbstore.events import Timer
from ebbstore.worker.arrival import Arrival
from ebbstore.worker.context import Context
from ebbstore.worker.invocation import Invocation
from ebbstore.worker.job import Handler
from ebbstore.worker.origin import handler_error
from ebbstore.worker.progress import NO_TIME
from ebbstore.worker.recent_puts import RecentPuts

Turn: TypeAlias = tuple[Invocation, int | None, Callable[[], object]]
"""An invocation, the event time that it starts at, and the call of its handler."""


class Lanes:
    def __init__(
        self,
        on_timer: Handler[Timer, Context[object]] | None,
        on_finished: Callable[[], None],
        on_error: Callable[[BaseException], None],
    ) -> None:
        self.size = 0
        """Running or waiting."""
        self._on_timer = on_timer
        self._on_finished = on_finished
        self._on_error = on_error
        self._is_halted = False
        self._queues: dict[bytes | None, deque[Turn]] = {}
        self._tasks: dict[bytes | None, asyncio.Task[None]] = {}
        self._loop = asyncio.get_running_loop()

    def add(self, turn: Turn) -> None:
        key = turn[0].key
        self.size += 1
        if key in self._tasks:
            self._queues.setdefault(key, deque()).append(turn)
        else:
            # Not create_task, since a loop may be set to start those before they are entered here.
            self._tasks[key] = asyncio.Task(self._run(key, turn), loop=self._loop)

    def halt(self) -> None:
        """Starts no more handlers."""
        self._is_halted = True

    def cancel(self) -> None:
        for task in self._tasks.values():
            task.cancel()

    async def _run(self, key: bytes | None, turn: Turn) -> None:
        puts = None
        while not self._is_halted:
            invocation, time_ms, call_handler = turn
            # Only a key that has a queue gains by them, so the others pay nothing.
            if key in self._queues:
                puts = invocation.puts = puts or RecentPuts(invocation.shared.recallable)
            try:
                handling = call_handler()
                if handling is not None and isawaitable(handling):
                    await handling
                if invocation.unfinished or invocation.passed_timers:
                    await self._finish(invocation, time_ms)
            except Exception as error:
                # It may have read from memory what a put wrote whose failure, the real cause, is on its way.
                self.halt()
                await invocation.shared.stream.flush()
                self._on_error(handler_error(invocation.origin, error))
            except BaseException as error:
                self._on_error(handler_error(invocation.origin, error))
                raise
            finally:
                invocation.is_over = True
            self.size -= 1
            self._on_finished()
            if not (queue := self._queues.get(key)):
                break
            turn = queue.popleft()
        self._queues.pop(key, None)
        del self._tasks[key]

    async def _finish(self, invocation: Invocation, time_ms: int | None) -> None:
        # No earlier than the store's event clock can be, whichever page the event came in.
        event_floor_ms = NO_TIME if time_ms is None else time_ms
        floor_ms = invocation.passed_ms if isinstance(invocation.origin, Arrival) else event_floor_ms
        while True:
            while invocation.unfinished:
                await invocation.unfinished.pop()
            if not invocation.passed_timers or invocation.key is None or self._on_timer is None:
                return
            due_ms, namespace = min(invocation.passed_timers, key=lambda timer: timer[0])
            del invocation.passed_timers[due_ms, namespace]
            context = Context[object](invocation, invocation.key, b"", max(due_ms - 1, floor_ms))
            handling = self._on_timer(Timer(b"", invocation.key, namespace, EVENT_TIME, due_ms), context)
            if isawaitable(handling):
                await handling
