"""Which of a poll's events can be handled together, with the same result as one at a time."""

from ebbstore.descriptors import EVENT_TIME
from ebbstore.events import Event, Expiry, Timer


def pick_round(events: list[Event], notifies_in_event_time: bool) -> list[Event]:
    """The rest stay due, and the next poll shows them as this round's handlers leave them."""
    expiries = [event for event in events if isinstance(event, Expiry)]
    if expiries:
        # The store's own order depends on when cleanup ran.
        expiries.sort(key=lambda each: (each.expires_at_ms, each.state, each.namespace, each.encoded_entry))
        return [*expiries]

    timers = [event for event in events if isinstance(event, Timer)]
    first_of_key: dict[bytes, Event] = {}
    for timer in timers:
        # Entries that expire between two timers are found only once the first is acknowledged.
        if not (notifies_in_event_time and timer.time == EVENT_TIME and timer.time_ms != timers[0].time_ms):
            # One per key: its handler may delete the key's next timer, or set an earlier one.
            first_of_key.setdefault(timer.key, timer)
    return list(first_of_key.values())
