import asyncio
from collections.abc import Callable


class Bell:
    """Wakes those who wait for a change. Ringing costs next to nothing while nobody waits."""

    def __init__(self) -> None:
        self.waiters: list[asyncio.Future[None]] = []

    def ring(self) -> None:
        while self.waiters:
            waiter = self.waiters.pop()
            if not waiter.done():
                waiter.set_result(None)

    def wait(self) -> asyncio.Future[None]:
        waiter = asyncio.get_running_loop().create_future()
        self.waiters.append(waiter)
        return waiter

    async def until(self, is_ready: Callable[[], object]) -> None:
        while not is_ready():
            await self.wait()
