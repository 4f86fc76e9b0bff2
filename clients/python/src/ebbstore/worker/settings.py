"""A worker's options, and the claim that tells them to the server."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from secrets import token_bytes
from typing import TypedDict

from typing_extensions import Never

from ebbstore.arguments import positive, to_ms
from ebbstore.errors import EbbError, invalid
from ebbstore.owner import Owner
from ebbstore.v1.job_service_pb2 import RunRequest
from ebbstore.worker.job import Job
from ebbstore.worker.source import Sink


class Tuning(TypedDict, total=False):
    side_sinks: Mapping[str, Sink[Never]]
    """A sink for each name that the handlers pass to `emit_to`."""
    concurrency: int
    """How many records and events may be in hand at once. Default: 1,024."""
    commit_every: timedelta
    """Default: 100 ms."""
    commit_records: int
    """Commit sooner, after this many records and events. Default: 50,000."""
    max_ahead: timedelta
    """A record dated further ahead of the clock is rejected. Default: 10 minutes."""
    handler_timeout: timedelta
    """The run fails once one handler has been the oldest under way for this long. Default: 1 minute."""
    update: bool
    """Apply declarations that differ from the stored ones."""
    renamed: Mapping[str, str]
    """Maps the old name of a state or an input to its new one."""
    retired: Sequence[str]
    """States and inputs that the job has dropped on purpose."""


@dataclass(frozen=True)
class Partitions:
    """A job that has the stores NAME-0, NAME-1 and so on, one for each partition of its source."""

    name: str
    count: int


class WorkerOptions(Tuning, total=False):
    partitions: Partitions
    """The claim fails with PARTITIONS_CHANGED if the stores were made for another count."""
    on_claim: Callable[[Owner], Awaitable[object] | None] | None
    """Called after each claim. Until it returns, the owner lets a runner keep positions of its own."""
    on_commit: Callable[[Mapping[str, int]], Awaitable[object] | None] | None
    """Called with the positions once a commit is on disk. The next commit waits for it."""
    on_retry: Callable[[EbbError], object] | None
    """Called with the cause each time that the worker is going to claim again and replay."""


def claim_of(store: str, job: Job[object], options: WorkerOptions) -> RunRequest:
    """Builds a run's first message. The server has the defaults."""
    job.check()
    if unknown := options.keys() - WorkerOptions.__optional_keys__:
        raise TypeError(f"A worker has no option {min(unknown)!r}.")
    if isinstance(options.get("retired"), str):
        raise invalid("Give retired as a list of names.")
    request = RunRequest(
        claim={
            "store": store,
            "states": [state.descriptor for state in job.states],
            "update": options.get("update"),
        },
        owner_id=token_bytes(16),
        job={
            "inputs": [input.declaration for input in job.inputs.values()],
            "handles_timers": job.timer_handler is not None,
            "handles_expiries": bool(job.expiry_handlers),
            "handles_windows": bool(job.window_handlers),
            "watermark_step_ms": job.watermark_step_ms,
            "renamed": options.get("renamed"),
            "retired": options.get("retired"),
        },
    )
    for count in ("concurrency", "commit_records"):
        if count in options:
            setattr(request.job, count, positive(options[count], count))
    for name in ("commit_every", "handler_timeout"):
        if name in options:
            setattr(request.job, f"{name}_ms", to_ms(options[name], name))
    if "max_ahead" in options:
        request.job.max_ahead_ms = to_ms(options["max_ahead"], "max_ahead", 0)
    if partitions := options.get("partitions"):
        request.job.partitions.name = partitions.name
        request.job.partitions.count = positive(partitions.count, "The count of partitions")
    return request
