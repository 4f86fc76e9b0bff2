"""One future for the results of many operations."""

from typing import Generic, TypeVar

from ebbstore.errors import EbbError
from ebbstore.unseen import Answer

T = TypeVar("T")


class Collector(Generic[T]):
    """Takes the place of each operation's own future. It relies on results coming in order."""

    def __init__(self, answer: Answer[list[T]], operations: list[bytes]) -> None:
        self.answer = answer
        self.operations = operations
        self.results: list[T] = []
        self.failures: dict[int, BaseException] = {}
        """By the index of the operation."""
        self.late_operation: bytes | None = None
        # Bound here, so that a result costs no call of Python code.
        self.set_result = self.results.append

    def set_exception(self, error: BaseException) -> None:
        self.failures[len(self.results) + len(self.failures)] = error

    def done(self) -> bool:
        return len(self.results) + len(self.failures) == len(self.operations)


def first_of(failures: dict[int, BaseException]) -> BaseException:
    """Returns one error for the failures of a call: the first, with its index and their number."""
    index, first = next(iter(failures.items()))
    if not isinstance(first, EbbError):
        return first
    metadata = {**first.metadata, "operation_index": str(index), "failed_operations": str(len(failures))}
    is_unknown = any(isinstance(each, EbbError) and each.outcome_unknown for each in failures.values())
    error = type(first)(first.code, first.reason, first.message, metadata, is_unknown)
    error.__cause__ = first.__cause__
    return error
