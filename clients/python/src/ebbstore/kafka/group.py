"""Runs a job as one member of a consumer group."""

import asyncio
import time
from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import TypeVar, cast

from confluent_kafka import KafkaError as Cause
from typing_extensions import Unpack

from ebbstore.arguments import to_ms
from ebbstore.client import Client
from ebbstore.kafka.assignment import Assignment, Drain, PartitionEvent, Plan
from ebbstore.kafka.errors import KafkaError, is_unreleased, tolerate, warn
from ebbstore.kafka.handle import KafkaSettings
from ebbstore.kafka.membership import Membership
from ebbstore.kafka.offsets import Offsets
from ebbstore.kafka.topics import Topics
from ebbstore.tasks import spawn
from ebbstore.worker import Job, Sink, TransactionalSink
from ebbstore.worker.settings import Tuning

Out = TypeVar("Out")

_REPORT_EVERY_S = 1
_REJOIN_PAUSE_S = 1
_FINISHED_REPORT_EVERY_S = 0.25


class GroupWorker:
    """Runs a worker for each partition that it is given. Partition N has the store NAME-N."""

    def __init__(
        self,
        client: Client,
        job: Job[Out],
        *,
        name: str,
        kafka: KafkaSettings,
        topics: Mapping[str, str],
        sink: Sink[Out] | TransactionalSink[Out] | None = None,
        bounded: bool | Drain = False,
        release_timeout: timedelta = timedelta(seconds=45),
        on_partition: Callable[[PartitionEvent], object] | None = None,
        **tuning: Unpack[Tuning],
    ) -> None:
        """`name` is also the group, unless `kafka` has a `group.id`. `topics` has one for each input."""
        job.check()
        self._plan = Plan(
            client,
            cast("Job[object]", job),
            name,
            {"group.id": name, **kafka},
            Topics(name, job.inputs, topics),
            cast("Sink[object] | TransactionalSink[object] | None", sink),
            bounded,
            to_ms(release_timeout, "release_timeout") / 1000,
            on_partition,
            tuning,
        )
        self._is_stopping = False
        self._member: _Member | None = None
        self._running: asyncio.Task[None] | None = None

    async def run(self) -> None:
        """Works until it is stopped, a bounded run is complete, or one partition fails. It runs once.

        Cancelling it rolls every partition back.
        """
        if self._running is None and not self._is_stopping:
            self._member = _Member(self._plan)
            self._running = spawn(self._member.work())
        if self._running:
            await self._running

    async def stop(self) -> None:
        """Commits and checkpoints every partition, and leaves the group. It raises what `run` does."""
        self._is_stopping = True
        if self._member and self._running:
            self._member.is_stopping = True
            await asyncio.wait([self._running])
            if not self._running.cancelled():
                self._running.result()


class _Member:
    def __init__(self, plan: Plan) -> None:
        self.is_stopping = False
        self._plan = plan
        self._assignments: dict[int, Assignment] = {}
        self._failure: BaseException | None = None
        self._renew_membership()

    async def work(self) -> None:
        try:
            try:
                await self._take_part()
            except Exception as error:
                self._fail(error)
            self.is_stopping = True
            for failure in await asyncio.gather(*[each.release() for each in self._assignments.values()]):
                if failure:
                    self._fail(failure)
            if self._failure is None:
                await self._offsets.send()
        finally:
            self.is_stopping = True
            await self.let_go(list(self._assignments), is_lost=True)
            await self._membership.leave()
        if self._failure:
            raise self._failure

    async def take(self, partitions: list[int]) -> None:
        self._has_joined = True
        for partition in partitions:
            # One that is new to the topic must get no store. The next check of the topics stops the run.
            if partition < self._plan.topics.count and not self.is_stopping:
                self._assignments[partition] = Assignment(self._plan, partition, self._offsets, self._fail)

    async def let_go(self, partitions: list[int], is_lost: bool) -> None:
        leaving = [self._assignments[each] for each in partitions if each in self._assignments]
        for failure in await asyncio.gather(
            *[each.abandon() if is_lost else each.release() for each in leaving]
        ):
            if failure:
                warn(failure)
        for partition in partitions:
            self._assignments.pop(partition, None)

    def _fail(self, error: BaseException) -> None:
        self._failure = self._failure or error
        self.is_stopping = True

    def _renew_membership(self) -> None:
        self._membership = Membership(self._plan.kafka)
        self._offsets = Offsets(self._membership.consumer, self._plan.topics)
        self._has_joined = False

    async def _take_part(self) -> None:
        await self._plan.topics.check(self._membership.consumer)
        if self._plan.bounded:
            await self._plan.topics.find_ends(self._membership.consumer)
        while not self.is_stopping:
            try:
                await self._stay_in_group()
                return
            except KafkaError as error:
                if not is_unreleased(error):
                    raise
            instance = self._plan.kafka.get("group.instance.id")
            message = (
                f"The group.instance.id {instance!r} is still in use (UNRELEASED_INSTANCE_ID), so this "
                "member waits for that session to end. If it does not, two members have the same id."
            )
            warn(KafkaError("KAFKA_FAILED", message, Cause.UNRELEASED_INSTANCE_ID))
            await self.let_go(list(self._assignments), is_lost=True)
            # The library takes it as final, so only a new consumer can ask again.
            refused = self._membership
            self._renew_membership()
            await refused.leave()
            await asyncio.sleep(_REJOIN_PAUSE_S)

    async def _stay_in_group(self) -> None:
        topics, consumer = self._plan.topics, self._membership.consumer
        await self._membership.join(topics.lead, self, self._offsets)
        reported_at_s = time.monotonic()
        while not self.is_stopping:
            await self._membership.poll()
            finished = self._has_joined and all(each.is_finished for each in self._assignments.values())
            is_done = self._plan.bounded and finished
            if time.monotonic() - reported_at_s < (_FINISHED_REPORT_EVERY_S if is_done else _REPORT_EVERY_S):
                continue
            try:
                await self._offsets.send()
                await topics.check(consumer)
                # Leaving earlier would strand the partitions of a member that fails.
                if is_done and await self._offsets.are_all_marked(self._plan.mark):
                    return
            except KafkaError as error:
                tolerate(error)
            reported_at_s = time.monotonic()
