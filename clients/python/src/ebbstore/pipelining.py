"""Operations that travel together, but do not stand or fall together."""

from asyncio import Future
from collections.abc import Awaitable, Callable, Mapping
from types import TracebackType

from typing_extensions import Self

from ebbstore.collector import Collector, first_of
from ebbstore.errors import closed
from ebbstore.events import Events, probing_reader
from ebbstore.gathering import Gathering, fail_unanswered
from ebbstore.loop_thread import wait
from ebbstore.scopes import Operations
from ebbstore.transport.operation_stream import OperationStream, Step, future_of


class Pipeline(Operations):
    """Starts its operations when its block ends, and waits for them. Each `result()` is there after that."""

    def __init__(
        self,
        stream: OperationStream,
        is_shared: bool,
        probes: Mapping[str, bytes],
        admit: Callable[[list[Step]], Awaitable[None]] | None = None,
    ) -> None:
        """`admit` waits until the steps may start, or raises."""
        self._gathering = Gathering(stream.loop, is_shared)
        super().__init__(self._gathering)
        self._stream = stream
        self._probes = probes
        self._admit = admit

    async def __aenter__(self) -> Self:
        self._gathering.open()
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        steps, collectors = self._gathering.close()
        has_started = False
        try:
            if error is not None:
                return
            if self._admit:
                await self._admit(steps)
            self._stream.submit(steps, collectors)
            has_started = True
        finally:
            if not has_started:
                fail_unanswered(steps, closed("The pipeline was given up, and nothing was sent."))
        await self._finish(steps, collectors)

    def __enter__(self) -> Self:
        self._gathering.open_for_blocking()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        wait(lambda: self.__aexit__(kind, error, traceback))

    def _poll(self, poll: bytes) -> Future[Events]:
        return self._channel.run(poll, probing_reader(self._probes))

    async def _finish(self, steps: list[Step], collectors: list[Collector[object]]) -> None:
        # One for each call that the block made.
        futures = dict.fromkeys(map(future_of, steps)) if collectors else [step[1] for step in steps]
        failures: dict[int, BaseException] = {}
        await self._stream.flush()
        for index, future in enumerate(futures):
            assert isinstance(future, Future)
            # A range may still be fetching further pages.
            while not future.done():
                await self._stream.flush()
            # Asked through the base class, or a late write would count as seen.
            if not future.cancelled() and (failure := Future.exception(future)):
                failures[index] = failure
                future.exception()
        if failures:
            raise first_of(failures)
