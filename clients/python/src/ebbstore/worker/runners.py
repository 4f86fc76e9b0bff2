"""Runs chains of calls: async handlers in tasks, and plain handlers on threads.

One task or thread takes chain after chain, since starting one for each would cost more than most handlers
do. Another joins in only when a handler waits.
"""

import asyncio
import contextvars
import threading
import time
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import suppress
from inspect import isawaitable
from queue import SimpleQueue
from types import CoroutineType

from ebbstore.worker.answer import LazyAnswer
from ebbstore.worker.call import Call

# How long a report may wait for others to share its message.
_SLICE_S = 0.004
# gRPC needs this many turns of the event loop to finish one write and start the next.
_WRITE_TURNS = 3
_MAX_THREADS = 256


class Tasks:
    def __init__(self, flush: Callable[[], None]) -> None:
        self.threads = Threads(self, flush)
        self.is_closed = False
        self._flush = flush
        self._ready: deque[Call] = deque()
        self._tasks: set[asyncio.Task[None]] = set()
        self._has_spare = False
        self._slice_end_s = 0.0

    def add(self, call: Call) -> None:
        """Takes a chain, from this call on."""
        if call.handler.is_plain and call.handling is None:
            self.threads.add(call)
            return
        self._ready.append(call)
        if not self._has_spare:
            self._start_spare()

    def close(self) -> None:
        self.is_closed = True
        self._ready.clear()
        self.threads.close()
        for task in self._tasks:
            task.cancel()

    def _start_spare(self) -> None:
        """A new task starts only when the running one waits. It then takes the chains that are left."""
        if self.is_closed:
            return
        self._has_spare = True
        # Not create_task, since a loop may be set to start those at once.
        task = asyncio.Task(self._work())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _work(self) -> None:
        await self._await_slice()
        self._has_spare = False
        while self._ready:
            if not self._has_spare and len(self._ready) > 1:
                self._start_spare()
            call: Call | None = self._ready.popleft()
            while call and not self.is_closed:
                try:
                    handling = call.handling or call.start()
                    if isinstance(handling, CoroutineType) or isawaitable(handling):
                        await handling
                    if call.unsettled:
                        await call.settle()
                except (KeyboardInterrupt, SystemExit, GeneratorExit):
                    raise
                except BaseException as error:
                    call.fail(error)
                call = call.finish()
                self._flush()
                if call and call.handler.is_plain:
                    self.threads.add(call)
                    break
                if time.monotonic() > self._slice_end_s and (call or self._ready):
                    await self._await_slice()

    async def _await_slice(self) -> None:
        """Lets the reports go out, which handlers that never wait would prevent."""
        while time.monotonic() > (end_s := self._slice_end_s):
            for _ in range(_WRITE_TURNS):
                await asyncio.sleep(0)
            if self._slice_end_s == end_s:
                self._slice_end_s = time.monotonic() + _SLICE_S


class Threads:
    """Daemon threads, so that a handler that hangs keeps neither the worker nor the process.

    Only the event loop changes the counts, so they need no lock.
    """

    def __init__(self, tasks: Tasks, flush: Callable[[], None]) -> None:
        self._tasks = tasks
        self._flush = flush
        self._loop = asyncio.get_running_loop()
        self._ready: deque[Call] = deque()
        self._wakeups: SimpleQueue[bool] = SimpleQueue()
        self._count = self._busy_count = self._waiting_count = 0
        self._is_watching = False

    def add(self, call: Call) -> None:
        self._ready.append(call)
        self._keep_one_running()

    def wait_for(self, work: Coroutine[object, None, None]) -> None:
        """Blocks a handler's thread while the event loop does the work. Another thread takes its place."""

        async def in_loop() -> None:
            self._waiting_count += 1
            self._keep_one_running()
            try:
                await work
            finally:
                self._waiting_count -= 1

        asyncio.run_coroutine_threadsafe(in_loop(), self._loop).result()

    def close(self) -> None:
        self._ready.clear()
        for _ in range(self._count):
            self._wakeups.put(False)

    def _keep_one_running(self) -> None:
        if self._ready and self._busy_count <= self._waiting_count:
            self._wake(1)

    def _wake(self, count: int) -> None:
        for _ in range(0 if self._tasks.is_closed else min(count, _MAX_THREADS - self._busy_count)):
            self._busy_count += 1
            if self._busy_count > self._count:
                self._count += 1
                run = contextvars.copy_context().run
                threading.Thread(target=run, args=[self._work], name="ebbstore-handler", daemon=True).start()
            self._wakeups.put(True)
        if not self._is_watching:
            self._watch_later()

    def _watch_later(self) -> None:
        self._is_watching = self._busy_count > 0 and not self._tasks.is_closed
        if self._is_watching:
            self._loop.call_later(_SLICE_S, self._watch, time.monotonic(), time.process_time())

    def _watch(self, since_s: float, since_cpu_s: float) -> None:
        """Sends the reports so far. If chains are ready while the process idles, it doubles the threads."""
        self._flush()
        if time.process_time() - since_cpu_s < (time.monotonic() - since_s) / 4:
            self._wake(min(len(self._ready), self._busy_count - self._waiting_count))
        self._watch_later()

    def _rest(self) -> None:
        self._busy_count -= 1
        self._flush()
        self._keep_one_running()

    def _work(self) -> None:
        # A handler can outlast the event loop, which then refuses callbacks.
        with suppress(RuntimeError):
            while self._wakeups.get():
                with suppress(IndexError):
                    while True:
                        self._run_chain(self._ready.popleft())
                self._loop.call_soon_threadsafe(self._rest)

    def _run_chain(self, call: Call | None) -> None:
        while call and call.handler.is_plain and not self._tasks.is_closed:
            call.is_blocking = True
            try:
                returned = call.start()
            except BaseException as error:
                call.fail(error)
                returned = None
            call.is_blocking = False
            # A lambda or a decorator may wrap an async handler. The result of an `add` need not be awaited.
            if returned is not None and isawaitable(returned) and not isinstance(returned, LazyAnswer):
                call.handling = returned
                break
            call = call.finish()
        if call:
            self._loop.call_soon_threadsafe(self._tasks.add, call)
