import inspect
from operator import itemgetter

from ebbstore.errors import invalid
from ebbstore.worker.source import Output, Sink


class Outbox:
    """Holds a transaction's outputs, and hands them over in the order of their records and events."""

    def __init__(self, store: str, sink: Sink[object] | None) -> None:
        self.waiting: list[tuple[int, Output[object]]] = []
        self._store = store
        self._sink = sink

    def add(self, order: int, id: str, key: bytes | None, value: object) -> None:
        if self._sink is None:
            raise invalid("The job emits output, so the worker needs a sink.")
        self.waiting.append((order, Output(f"{self._store}/{id}", key, value)))

    async def flush(self) -> None:
        outputs = [output for _, output in sorted(self.waiting, key=itemgetter(0))]
        self.waiting = []
        if self._sink is not None and inspect.isawaitable(writing := self._sink(outputs)):
            await writing
