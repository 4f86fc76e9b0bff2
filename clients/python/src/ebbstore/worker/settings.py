from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from inspect import isawaitable
from typing import TypedDict

from ebbstore.arguments import positive, to_ms
from ebbstore.errors import EbbError
from ebbstore.owner import Owner
from ebbstore.worker.source import Sink, Source


class Tuning(TypedDict, total=False):
    concurrency: int
    """How many records may be in hand at once. Default: 1,024."""
    commit_every: timedelta
    """Default: 100 ms."""
    commit_records: int
    """Commit sooner, after this many records and events. Default: 50,000."""
    max_ahead: timedelta
    """A record dated further ahead of the clock is rejected. Default: 10 minutes."""
    update: bool
    """Apply declarations that differ from the stored ones."""


class WorkerOptions(Tuning, total=False):
    on_claim: Callable[[Owner], Awaitable[object] | None] | None
    """Called after each claim, before anything is read. It lets a runner keep positions of its own."""
    on_commit: Callable[[Mapping[str, int]], Awaitable[object] | None] | None
    """Called with the positions once a commit is on disk. The next commit waits for it."""
    on_retry: Callable[[EbbError], object] | None
    """Called with the cause each time that the worker is going to claim again and replay."""


@dataclass
class Settings:
    store: str
    sources: Mapping[str, Source[object]]
    sink: Sink[object] | None
    concurrency: int = 1024
    commit_every: timedelta = timedelta(milliseconds=100)
    commit_records: int = 50_000
    max_ahead: timedelta = timedelta(minutes=10)
    update: bool = False
    on_claim: Callable[[Owner], Awaitable[object] | None] | None = None
    on_commit: Callable[[Mapping[str, int]], Awaitable[object] | None] | None = None
    on_retry: Callable[[EbbError], object] | None = None

    def __post_init__(self) -> None:
        positive(self.concurrency, "concurrency")
        positive(self.commit_records, "commit_records")
        self.commit_every_s = to_ms(self.commit_every, "commit_every") / 1000
        self.max_ahead_ms = to_ms(self.max_ahead, "max_ahead", 0)

    async def after_claim(self, owner: Owner) -> None:
        if self.on_claim and isawaitable(hook := self.on_claim(owner)):
            await hook

    async def after_commit(self, moved: Mapping[str, int], positions: Mapping[str, int]) -> None:
        for name, position in moved.items():
            if name in self.sources:
                await self.sources[name].committed(position)
        if self.on_commit and isawaitable(hook := self.on_commit(positions)):
            await hook
