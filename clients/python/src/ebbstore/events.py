"""Timers, expiries and closed windows, as a poll gives them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias, TypeVar

from ebbstore.descriptors import EVENT_TIME, PROCESSING_TIME, TimeDomain
from ebbstore.errors import invalid
from ebbstore.states import State
from ebbstore.v1 import operation_pb2 as pb
from ebbstore.v1.state_descriptor_pb2 import TIME_DOMAIN_EVENT
from ebbstore.windowed_states import WindowedState
from ebbstore.wire import Reader, Unfinished

E = TypeVar("E")
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Timer:
    token: bytes = field(repr=False)
    key: bytes
    namespace: bytes
    time: TimeDomain[object]
    time_ms: int


@dataclass(frozen=True, slots=True)
class Expiry:
    token: bytes = field(repr=False)
    key: bytes
    namespace: bytes
    state: str
    """The name of the state."""
    expires_at_ms: int
    encoded_entry: bytes = field(repr=False)

    def entry(self, state: State[object, E]) -> E:
        """Its last content. It is decoded only now, so that one bad value cannot block a poll."""
        _check_state("entry", self.state, state)
        return state.entry_of(pb.Entry.FromString(self.encoded_entry))


@dataclass(frozen=True, slots=True)
class ClosedWindow:
    token: bytes = field(repr=False)
    key: bytes
    namespace: bytes
    state: str
    """The name of the state."""
    start_ms: int
    end_ms: int
    """Not included."""
    late: bool
    """A write within the allowed lateness has fired it. It replaces earlier events for this time."""
    encoded_window: bytes = field(repr=False)

    def value(self, state: WindowedState[object, object, T]) -> T:
        """Its aggregate, or a list's values in time order. As with an expiry, it is decoded only now."""
        _check_state("window", self.state, state)
        return state.content_of(pb.ClosedWindow.FromString(self.encoded_window).entries)


def _check_state(what: str, name: str, state: State[object, object]) -> None:
    if state.name != name:
        raise invalid(f"The {what} is of state {name!r}, and not of {state.name!r}.")


Event: TypeAlias = Timer | Expiry | ClosedWindow


@dataclass(frozen=True, slots=True)
class Events:
    events: list[Event]
    more: bool
    """Poll again after acknowledging these."""


def event_of(event: pb.Event) -> Event:
    if event.HasField("timer"):
        timer = event.timer
        time = EVENT_TIME if timer.time_domain == TIME_DOMAIN_EVENT else PROCESSING_TIME
        return Timer(event.token, event.key, event.namespace, time, timer.time_ms)
    if event.HasField("window"):
        window, bounds = event.window, event.window.bounds
        place = event.token, event.key, event.namespace, window.state
        return ClosedWindow(*place, bounds.start_ms, bounds.end_ms, window.late, window.SerializeToString())
    state, entry = event.expiry.state, event.expiry.entry
    return Expiry(
        event.token, event.key, event.namespace, state, entry.expires_at_ms, entry.SerializeToString()
    )


def read_events(result: pb.Result) -> Events:
    return Events([event_of(event) for event in result.events.events], result.events.more)


def probing_reader(probes: Mapping[str, bytes]) -> Reader[Events]:
    """A poll names no codecs, so the states of its events are probed before it is answered."""
    polled: Events | None = None
    unprobed: set[str] = set()

    def read(result: pb.Result) -> Events:
        nonlocal polled
        if polled is None:
            polled = read_events(result)
            unprobed.update(each.state for each in polled.events if not isinstance(each, Timer))
            unprobed.intersection_update(probes)
        if unprobed:
            raise Unfinished(probes[unprobed.pop()])
        return polled

    return read
