import { rmSync } from 'node:fs';
import { connect, reducingState } from '@ebbstore/client';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { systemClock } from '../../../dist/base/clock.js';
import { repositoryAt } from '../../../dist/checkpoint/repository/repository-url.js';
import { Host } from '../../../dist/host/host.js';
import { formatAddress, parseAddress } from '../../../dist/server/listen.js';
import { GrpcServer } from '../../../dist/server/server.js';
import { temporaryDirectory } from '../../../test/support/server.js';
import { collect } from './fixture.js';

test('checkpoints are taken, listed, restored, pruned, purged and deleted', async () => {
  const directory = temporaryDirectory();
  const url = `file:${directory}/repository`;
  const log = pino({ enabled: false });
  const host = await Host.start({
    dataDirectory: `${directory}/data`,
    clock: systemClock,
    log,
    checkpoints: {
      repository: await repositoryAt(url),
      url,
      intervalMs: 3_600_000,
      retention: { keep: 3 },
      deleteOnDrop: false,
    },
  });
  const server = new GrpcServer(host, log);
  const client = connect(formatAddress(await server.listen(parseAddress('127.0.0.1:0'))));
  onTestFinished(async () => {
    await client.close();
    await server.drain();
    await host.stop();
    rmSync(directory, { recursive: true });
  });
  const { checkpoints } = client;
  const states = { sum: reducingState('sum') };
  const store = await client.open('a', states);
  const taken = [];
  for (const savepoint of [true, false, false]) {
    await store.sum.add('k', 1);
    taken.push(await checkpoints.take('a', { savepoint }));
  }
  const [savepoint, older, newest] = taken;
  expect(await checkpoints.verify(savepoint)).toBe(1n);
  await checkpoints.restore('b', [older]);
  expect(await (await client.open('b', states)).sum.get('k')).toBe(2);
  await checkpoints.verify(newest);
  expect((await checkpoints.prune('a', { keep: 1 })).ids).toEqual([older.id]);
  expect(await checkpoints.purge('a')).toEqual({
    ids: [newest.id],
    freedBytes: newest.totalBytes,
    savepointIds: [savepoint.id],
  });
  await checkpoints.delete(savepoint);
  expect((await collect(checkpoints.list('a'))).map(({ id }) => id)).toEqual([`${Number(newest.id) + 1}`]);
});
