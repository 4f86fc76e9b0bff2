"""Sinks that get each output exactly once, through the store's outbox."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from ebbstore.errors import EbbError, UnavailableError
from ebbstore.worker.source import Output

Out_contra = TypeVar("Out_contra", contravariant=True)


@dataclass(slots=True)
class OutboxMessage:
    """An encoded output. Another worker may publish it, also one in another language."""

    id: str
    destination: str
    """Where it goes, such as a topic."""
    key: bytes | None
    value: bytes | None
    time_ms: int | None = None
    headers: Sequence[tuple[str, bytes | None]] = ()


class SinkUnavailableError(UnavailableError):
    """A sink raises it for a failure that may pass. The worker claims again, for as long as it takes."""

    def __init__(self, message: str) -> None:
        super().__init__("UNAVAILABLE", "SINK_UNAVAILABLE", message)
        self.args = (message,)


class Publisher(ABC):
    marker: str
    """The last one that was stored for this store when it was opened. Empty if there is none."""

    @abstractmethod
    async def publish(self, messages: Sequence[OutboxMessage], marker: str) -> None:
        """Stores the messages and the marker, all or nothing. It is not called again after it has raised."""

    @abstractmethod
    async def close(self) -> None:
        """Called when the claim is over. A publication under way has been cancelled."""


class TransactionalSink(ABC, Generic[Out_contra]):
    is_transactional = True
    """A sink that is also an ordinary one unsets it to be called as such."""

    @abstractmethod
    def encode(self, output: Output[Out_contra]) -> OutboxMessage:
        """Called before the commit."""

    @abstractmethod
    async def open(self, store: str) -> Publisher:
        """Called after each claim. First fence the store's earlier publishers, and then read the marker."""

    async def undeliverable(self, message: OutboxMessage, error: EbbError) -> None:
        """Gets a message that is too large for the outbox. If it returns, the job goes on without that."""
        raise error
