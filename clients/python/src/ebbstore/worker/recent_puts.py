"""What was just put under one key, so that reading it back takes no round trip.

It needs no TTL logic, because a transaction reads processing time once: an entry that it has put stays live,
and a read has nothing to renew.
"""

from collections.abc import Iterable

from ebbstore.descriptors import PROCESSING_TIME
from ebbstore.states import State
from ebbstore.v1.operation_pb2 import Operation, Result

_MAX_ENTRIES = 16
_MAX_BYTES = 64 << 10


def recallable_among(states: Iterable[State[object, object]]) -> set[str]:
    """In event time a put can be late, and with incremental cleanup a read has work to do."""
    return {
        state.name
        for state in states
        if state.descriptor.time_domain == PROCESSING_TIME.number
        and not state.descriptor.ttl.cleanup.incremental_entries
    }


class RecentPuts:
    """It must see every operation on its key, and must not outlive a transaction."""

    def __init__(self, recallable: set[str]) -> None:
        self._recallable = recallable
        # By state, namespace and map key, the oldest first.
        self._values: dict[tuple[str, bytes, bytes | None], bytes] = {}

    def see(self, encoded: bytes) -> Result | None:
        """For a get whose value is known, it gives a result that holds the value alone."""
        operation = Operation.FromString(encoded)
        action = operation.WhichOneof("action")
        if action in ("remove", "clear", "erase_key"):
            self._values.clear()
        elif action in ("get", "put") and operation.state in self._recallable:
            access = operation.get if action == "get" else operation.put
            place = (
                operation.state,
                operation.namespace,
                access.map_key if access.HasField("map_key") else None,
            )
            if action == "get":
                return Result(entry={"value": self._values[place]}) if place in self._values else None
            self._values.pop(place, None)
            if not operation.put.if_absent and not operation.put.if_newer:
                self._values[place] = operation.put.value
            while len(self._values) > _MAX_ENTRIES or sum(map(len, self._values.values())) > _MAX_BYTES:
                del self._values[next(iter(self._values))]
        return None
