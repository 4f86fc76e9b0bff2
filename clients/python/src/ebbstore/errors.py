"""Errors, grouped by what the caller should do next."""

from collections.abc import Mapping

_INCONCLUSIVE_CODES = ("UNAVAILABLE", "INTERNAL", "UNKNOWN", "CANCELLED", "DEADLINE_EXCEEDED")


class EbbError(Exception):
    """Any failure. Branch on its class or its `reason`, which is stable; the message is for people."""

    def __init__(
        self,
        code: str,
        reason: str,
        message: str,
        metadata: Mapping[str, str] | None = None,
        outcome_unknown: bool = False,
    ) -> None:
        # All of them, so that the error can be pickled.
        super().__init__(code, reason, message, metadata, outcome_unknown)
        self.code = code
        """The name of a gRPC status code, such as `NOT_FOUND`."""
        self.reason = reason
        self.message = message
        self.metadata = metadata or {}
        self.outcome_unknown = outcome_unknown
        """The write may or may not have been stored. Read before you repeat an add or an append."""

    def __str__(self) -> str:
        doubt = " The write may or may not have been stored." if self.outcome_unknown else ""
        return f"{self.reason}: {self.message}{doubt}"


class InvalidError(EbbError, ValueError):
    """The request is wrong, and sending it again will not help."""


class NotFoundError(EbbError):
    """There is no such store, state or checkpoint."""


class ConflictError(EbbError):
    """An expectation, a position or a transaction failed. Read again, and decide anew."""


class FencedError(EbbError):
    """Another owner or server has the store. Stop working on it."""


class UnavailableError(EbbError):
    """The server is away or too slow. Look at `outcome_unknown` before you try again."""


_CLASSES: Mapping[str, type[EbbError]] = {
    "INVALID_ARGUMENT": InvalidError,
    "NOT_FOUND": NotFoundError,
    "ABORTED": ConflictError,
    "UNAVAILABLE": UnavailableError,
    "DEADLINE_EXCEEDED": UnavailableError,
}


def error_of(code: str, reason: str, message: str, metadata: Mapping[str, str] | None = None) -> EbbError:
    kind = FencedError if reason == "FENCED" else _CLASSES.get(code, EbbError)
    return kind(code, reason, message, metadata)


def invalid(message: str, reason: str = "INVALID_OPERATION") -> EbbError:
    return InvalidError("INVALID_ARGUMENT", reason, message)


def closed(message: str) -> EbbError:
    return EbbError("FAILED_PRECONDITION", "CLOSED", message)


def unavailable(message: str, code: str = "UNAVAILABLE") -> EbbError:
    return UnavailableError(code, code, message)


def copy_of(error: EbbError, *, outcome_unknown: bool = False) -> EbbError:
    """Each raise lengthens an error's traceback, so operations that fail together do not share one."""
    return type(error)(error.code, error.reason, error.message, error.metadata, outcome_unknown)


def for_write(error: EbbError) -> EbbError:
    """The error as a write that met it must report it."""
    is_unknown = error.code in _INCONCLUSIVE_CODES and error.reason != "SHUTTING_DOWN"
    return copy_of(error, outcome_unknown=is_unknown)
