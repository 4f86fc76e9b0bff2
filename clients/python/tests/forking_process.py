"""Uses the client, forks, and prints what each call does in the child. Usage: ADDRESS STORE"""

import asyncio
import os
import signal
import sys

from ebbstore import Client, EbbError, ReducingState, blocking

PATIENCE_S = 30
total = ReducingState("total", "sum", int)


async def connect():
    client = Client(address)
    store = await client.open(name, [total])
    await store.key("k")[total].add(1)
    return client, store, await client.own(f"{name}-owned", [total])


async def try_all():
    for call in (
        lambda: Client(address).open(name, []),
        lambda: blocking.Client(address).open(name, []),
        lambda: store.key("k")[total].add(1),
        lambda: owner.key("k")[total].add(1),
        lambda: anext(store.watch_events()),
        lambda: owner.transaction().__aenter__(),
        client.admin.list_stores,
        store.flush,
        owner.commit,
        owner.ended,
        owner.release,
        client.close,
    ):
        try:
            await call()
            print("no error")
        except EbbError as error:
            print(error)


async def go_on():
    await owner.commit()
    print(await store.key("k")[total].add(1))
    await client.close()


address, name = sys.argv[1:]
loop = asyncio.new_event_loop()
client, store, owner = loop.run_until_complete(connect())
if os.fork() == 0:
    signal.alarm(PATIENCE_S)
    asyncio.run(try_all())
    sys.exit()
print(os.wait()[1])
loop.run_until_complete(go_on())
