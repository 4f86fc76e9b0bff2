"""One partition, from when the group gives it to this member until it is let go."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, cast, get_args

from ebbstore.client import Client
from ebbstore.errors import EbbError, FencedError
from ebbstore.kafka.errors import KafkaError, KafkaReason, warn
from ebbstore.kafka.handle import KafkaSettings
from ebbstore.kafka.offsets import Offsets
from ebbstore.kafka.source import KafkaSource
from ebbstore.kafka.topics import Topics
from ebbstore.owner import Owner
from ebbstore.tasks import spawn
from ebbstore.worker import Job, Partitions, Sink, TransactionalSink, Worker
from ebbstore.worker.settings import Tuning

_FENCED_PAUSE_S = 0.5


@dataclass(frozen=True)
class Drain:
    """A bounded run after which each store's watermark moves on, so that pending events fire."""

    to_ms: int | None = None


@dataclass(frozen=True)
class PartitionEvent:
    type: Literal["claimed", "released", "lost", "finished"]
    """`released`: committed and checkpointed. `lost`: rolled back. `finished`: read to its bound."""
    partition: int


@dataclass(frozen=True)
class Plan:
    """What the partitions of one member share."""

    client: Client
    job: Job[object]
    name: str
    kafka: KafkaSettings
    topics: Topics
    sink: Sink[object] | TransactionalSink[object] | None
    bounded: bool | Drain
    release_timeout_s: float
    on_partition: Callable[[PartitionEvent], object] | None
    tuning: Tuning

    @property
    def mark(self) -> str:
        return "ebbstore: drained" if isinstance(self.bounded, Drain) else "ebbstore: finished"


class Assignment:
    def __init__(
        self, plan: Plan, partition: int, offsets: Offsets, on_failure: Callable[[BaseException], None]
    ) -> None:
        self.is_finished = False
        self._plan = plan
        self._partition = partition
        self._offsets = offsets
        self._on_failure = on_failure
        self._positions: Mapping[str, int] = {}
        self._worker: Worker | None = None
        self._is_ending = False
        self._is_lost = False
        self._working = spawn(self._work())
        self._ending: asyncio.Task[BaseException | None] | None = None

    async def release(self) -> BaseException | None:
        """Commits, checkpoints and lets go. Gives the cause if the next owner may have to replay."""
        self._ending = self._ending or spawn(self._end())
        return await asyncio.shield(self._ending)

    async def abandon(self) -> None:
        """Rolls back and lets go."""
        self._is_lost = self._is_ending = True
        self._working.cancel()
        await self.release()

    async def _end(self) -> BaseException | None:
        self._is_ending = True
        failure: BaseException | None = None
        try:
            if self._worker and not self._is_lost:
                await asyncio.wait_for(self._worker.stop(), self._plan.release_timeout_s)
        except asyncio.TimeoutError:
            message = f"Partition {self._partition} was not let go in time, and is rolled back."
            failure = KafkaError("KAFKA_FAILED", message)
        except Exception as error:
            failure = error
        self._working.cancel()
        await asyncio.wait([self._working])
        if not self.is_finished:
            self._tell("lost" if failure or self._is_lost else "released")
        return failure

    async def _work(self) -> None:
        try:
            while not self._is_ending:
                try:
                    await self._serve()
                    return
                except FencedError as error:
                    warn(error)
                await self._until_rightful()
        except Exception as error:
            self._is_lost = True
            if not self._is_ending:
                self._on_failure(_as_documented(error))

    async def _serve(self) -> None:
        plan, partition = self._plan, self._partition

        def note(positions: Mapping[str, int]) -> None:
            self._positions = positions
            self._offsets.note(partition, positions)

        def on_claim(owner: Owner) -> None:
            note(owner.positions)
            self._tell("claimed")

        sources = {
            input: KafkaSource(plan.kafka, *place, bounded=plan.topics.ends.get(place, False))
            for input, place in plan.topics.places_of(partition).items()
        }
        worker = self._worker = Worker(
            plan.client,
            plan.job,
            store=f"{plan.name}-{partition}",
            sources=sources,
            sink=plan.sink,
            partitions=Partitions(plan.name, plan.topics.count),
            on_claim=on_claim,
            on_commit=note,
            **plan.tuning,
        )
        await (worker.drain(plan.bounded.to_ms) if isinstance(plan.bounded, Drain) else worker.run())
        if not self._is_ending:
            self.is_finished = True
            self._offsets.note(partition, self._positions, plan.mark)
            self._tell("finished")

    async def _until_rightful(self) -> None:
        """Either this member was thrown out, and will hear so, or one that was has claimed after it.

        Only in the second case may it claim again, and then it must: nobody else will.
        """
        await asyncio.sleep(_FENCED_PAUSE_S)
        while not await self._offsets.is_member(self._partition):  # noqa: ASYNC110
            await asyncio.sleep(_FENCED_PAUSE_S)

    def _tell(self, type: Literal["claimed", "released", "lost", "finished"]) -> None:
        try:
            if self._plan.on_partition:
                self._plan.on_partition(PartitionEvent(type, self._partition))
        except Exception as error:
            self._on_failure(error)


def _as_documented(error: Exception) -> Exception:
    """A group's reasons come as a KafkaError, also when it is the server that finds the fault."""
    if isinstance(error, EbbError) and error.reason in get_args(KafkaReason):
        return KafkaError(cast(KafkaReason, error.reason), error.message)
    return error
