"""From the options that people write to the contract's StateDescriptor."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Generic, Literal

from typing_extensions import Never, TypedDict, TypeVar

from ebbstore.arguments import choose, to_ms
from ebbstore.errors import invalid
from ebbstore.v1 import state_descriptor_pb2 as pb

Late = TypeVar("Late", default=Never)
Late_co = TypeVar("Late_co", covariant=True)


@dataclass(frozen=True)
class TimeDomain(Generic[Late_co]):
    """A clock. Its parameter is what a late `add` gives, so only event-time code has to check for None."""

    name: Literal["processing", "event"]

    @property
    def number(self) -> pb.TimeDomain:
        return pb.TIME_DOMAIN_EVENT if self.name == "event" else pb.TIME_DOMAIN_PROCESSING


PROCESSING_TIME: TimeDomain[Never] = TimeDomain("processing")
EVENT_TIME: TimeDomain[None] = TimeDomain("event")


@dataclass(frozen=True)
class Ttl:
    """A TTL with other rules than the default ones."""

    duration: timedelta
    renew: Literal["write", "read-and-write", "never"] = "write"
    visibility: Literal["never-expired", "until-cleaned-up"] = "never-expired"
    background_cleanup: bool = True
    incremental_cleanup: int = 0
    """Also remove up to this many expired entries on each access."""
    keep_expired_in_snapshots: bool = False


class StateOptions(TypedDict, Generic[Late], total=False):
    ttl: timedelta | Ttl | None
    """Unset: entries live until they are removed."""
    time: TimeDomain[Late]
    """The clock that stamps and expires entries. Default: PROCESSING_TIME."""
    notify_on_expiry: bool
    """Queue an event, with the last value, for each entry that expires."""


_RENEWALS = {
    "write": pb.UPDATE_TYPE_ON_CREATE_AND_WRITE,
    "read-and-write": pb.UPDATE_TYPE_ON_READ_AND_WRITE,
    "never": pb.UPDATE_TYPE_ON_CREATE,
}
_VISIBILITIES = {
    "never-expired": pb.VISIBILITY_NEVER_RETURN_EXPIRED,
    "until-cleaned-up": pb.VISIBILITY_RETURN_EXPIRED_IF_NOT_CLEANED_UP,
}


def check_time_domain(time: TimeDomain[object]) -> TimeDomain[object]:
    if not isinstance(time, TimeDomain):
        raise invalid(f"time is {time!r}. Use EVENT_TIME or PROCESSING_TIME.", "INVALID_DESCRIPTOR")
    return time


def describe(
    *,
    ttl: timedelta | Ttl | None = None,
    time: TimeDomain[object] = PROCESSING_TIME,
    notify_on_expiry: bool = False,
) -> pb.StateDescriptor:
    return pb.StateDescriptor(
        ttl=None if ttl is None else _describe_ttl(ttl if isinstance(ttl, Ttl) else Ttl(ttl)),
        time_domain=check_time_domain(time).number,
        notify_on_expiry=notify_on_expiry,
        scope=pb.SCOPE_KEYED,
    )


def _describe_ttl(ttl: Ttl) -> pb.TtlConfig:
    return pb.TtlConfig(
        ttl_ms=to_ms(ttl.duration, "ttl"),
        update_type=choose(_RENEWALS, ttl.renew, "renew"),
        visibility=choose(_VISIBILITIES, ttl.visibility, "visibility"),
        cleanup=pb.Cleanup(
            disable_background=not ttl.background_cleanup,
            incremental_entries=ttl.incremental_cleanup,
            keep_expired_in_snapshots=ttl.keep_expired_in_snapshots,
        ),
    )
