import asyncio
import json
import os
import random
import subprocess
import sys

import pytest
from servers import CLIENT, DATA, ENVIRONMENT, Server, needs_data, run_typescript
from visit_logs import made_up_log, published_visits, visits_in_batch, without_repeats
from visits import job
from web_requests import read_rows

from ebbstore import Client
from ebbstore.worker import ListSource, Worker


async def visits_of(client, store, rows, batch_size=1024, is_drained=True, **options):
    outputs = []
    sources = {"requests": ListSource(rows, batch_size)}
    worker = Worker(client, job, store=store, sources=sources, sink=outputs.extend, **options)
    await (worker.drain() if is_drained else worker.run())
    return [(output.id.partition("/")[2], output.value) for output in outputs]


@needs_data
@pytest.mark.parametrize(("batch_size", "commit_records"), [(7, 100), (10_000, 50_000)])
async def test_real_requests_give_the_published_visits(client, name, batch_size, commit_records):
    rows = read_rows(DATA / "web-requests.csv")
    outputs = await visits_of(client, name, rows, batch_size, commit_records=commit_records)
    assert len(outputs) == 3679
    assert without_repeats(outputs) == published_visits() == visits_in_batch(rows)


async def test_outputs_and_ids_do_not_depend_on_batch_sizes(client, name):
    rows = made_up_log(seed=1, count=600)
    runs = [
        await visits_of(client, f"{name}-{size}", rows, size, concurrency=size, commit_records=3 * size)
        for size in (1, 13, 1024)
    ]
    assert sorted(runs[0]) == sorted(runs[1]) == sorted(runs[2])
    assert without_repeats(runs[0]) == visits_in_batch(rows)


TYPESCRIPT_WORKER = """
import { readFileSync } from 'node:fs';
import { arraySource, connect, createWorker } from '@ebbstore/client';
import { visits } from './examples/visits/job.ts';
const client = connect(process.argv[1]);
const write = (outputs) => outputs.forEach(({ id, value }) => console.log(JSON.stringify([id, value])));
const rowOf = (fields) => ({ header: Object.keys(fields), cells: Object.values(fields) });
const sources = { requests: arraySource(JSON.parse(readFileSync(0, 'utf8')).map(rowOf)) };
await createWorker(client, visits, { store: process.argv[2], sources, sink: { write } }).run();
await client.close();
"""


async def test_it_hands_over_to_the_typescript_worker_and_back_with_the_same_ids(server, client, name):
    rows = made_up_log(seed=2, count=1500)
    first = await visits_of(client, name, rows[:600], is_drained=False)
    printed = await run_typescript(TYPESCRIPT_WORKER, server.address, name, input=json.dumps(rows[:1100]))
    second = [(id.partition("/")[2], visit) for id, visit in map(json.loads, printed.splitlines())]
    last = await visits_of(client, name, rows)
    assert second
    assert sorted(first + second + last) == sorted(await visits_of(client, f"{name}-alone", rows))


@pytest.mark.timeout(600)
async def test_seeded_kills_of_worker_and_server_change_nothing():
    seed, kill_count = 3, int(os.environ.get("KILLS", 8))
    count = 300 * kill_count
    chance = random.Random(seed)
    victims = chance.sample(["worker", "server"] * (kill_count // 2), kill_count)
    moments = sorted(chance.sample(range(count * 3 // 4), kill_count))
    environment = {**ENVIRONMENT, "PYTHONPATH": os.pathsep.join([str(CLIENT / "examples"), *sys.path])}
    outputs = []
    with Server() as server:
        command = [
            sys.executable,
            CLIENT / "tests" / "visits_process.py",
            server.address,
            "visits",
            str(seed),
            str(count),
        ]
        for _ in range(kill_count + 1):
            worker = await asyncio.create_subprocess_exec(
                *command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
            )
            is_killed = False
            async for line in worker.stdout:
                kind, content = json.loads(line) if line.endswith(b"\n") else ("outputs", [])
                outputs += content if kind == "outputs" else []
                if kind == "position" and not is_killed:
                    worker.stdin.write(b"\n")
                if kind == "position" and moments and content >= moments[0] and not is_killed:
                    moments.pop(0)
                    await asyncio.sleep(chance.random() * 0.01)
                    if is_killed := victims.pop() == "worker" and worker.returncode is None:
                        worker.kill()
                    else:
                        await server.restart()
            if await worker.wait() == 0:
                break
        assert (worker.returncode, moments) == (0, [])
        assert without_repeats(outputs) == visits_in_batch(made_up_log(seed, count))
        async with Client(server.address) as client:
            info = await client.admin.describe_store("visits")
            assert (info.positions, info.states["visit"].entries, info.timers) == ({"requests": count}, 0, 0)
            assert await client.admin.verify("visits") == []
