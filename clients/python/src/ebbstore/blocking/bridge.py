"""Runs the asyncio client for callers that block."""

from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager, contextmanager
from inspect import isawaitable
from typing import Any, ClassVar, TypeVar

from ebbstore.loop_thread import wait
from ebbstore.transactions import Blocks, entered_blocks

T = TypeVar("T")


def _iterate(items: AsyncIterator[T]) -> Iterator[T]:
    """One that is left half-way is closed by the event loop, once nothing refers to it."""
    while True:
        try:
            yield wait(items.__anext__)
        except StopAsyncIteration:
            return


@contextmanager
def _enter(block: AbstractAsyncContextManager[T]) -> Iterator[T]:
    """Each call runs in a copy of this thread's context, so the block that was entered is recorded there."""

    async def enter() -> tuple[T, Blocks]:
        return await block.__aenter__(), entered_blocks.get()

    value, blocks = wait(enter)
    outer = entered_blocks.set(blocks)
    try:
        yield value
    except BaseException as error:
        details = (type(error), error, error.__traceback__)
        wait(lambda: block.__aexit__(*details))
        raise
    else:
        wait(lambda: block.__aexit__(None, None, None))
    finally:
        entered_blocks.reset(outer)


class Blocking:
    """Stands for an asyncio object of the same class name. The generated subclasses hold the types."""

    _classes: ClassVar[dict[str, type["Blocking"]]] = {}
    _inner: Any

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if cls.__module__.startswith("ebbstore."):
            Blocking._classes[cls.__name__] = cls

    def _inner_of_each(self, wrappers: Sequence["Blocking"]) -> Any:
        """What is no list is passed on, for the asyncio class to refuse."""
        return [each._inner for each in wrappers] if isinstance(wrappers, Sequence) else wrappers

    def _at_once(self, result: object) -> Any:
        """For what touches no stream, and so needs no trip to the loop."""
        kind = Blocking._classes.get(type(result).__name__)
        if result is self._inner:
            return self
        if kind is None or not type(result).__module__.startswith("ebbstore."):
            return result
        wrapper = object.__new__(kind)
        wrapper._inner = result
        return wrapper

    def _in_loop(self, start: Callable[[], object]) -> Any:
        async def finish() -> object:
            started = start()
            return await started if isawaitable(started) else started

        return self._at_once(wait(finish))

    def _iterate(self, items: AsyncIterator[T]) -> Iterator[T]:
        return _iterate(items)

    def _enter(self, block: AbstractAsyncContextManager[T]) -> AbstractContextManager[T]:
        return _enter(block)
