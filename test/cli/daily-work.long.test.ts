import { readdirSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ebbstore } from '../support/command.js';
import { bytes, put, storeContents } from '../support/contents.js';
import { START_MS } from '../support/in-process.js';
import { commandLine, STATES } from './support.js';

test('listings go over several pages, and a table says where it stopped', async () => {
  const { client, run, json, jsonLines } = await commandLine();
  const values = Array.from({ length: 9000 }, (_, index) => `${index}`);
  await client.execute('s', { state: 'l', key: bytes('k'), append: { values: values.map(bytes) } });
  for (const args of [
    ['get', 's', 'l', 'k'],
    ['scan', 's', 'l'],
    ['key', 'show', 's', 'k'],
  ]) {
    expect((await jsonLines(...args)).map(({ value }) => value)).toEqual(values);
  }
  expect(await jsonLines('scan', 's', 'l', '--limit=4097')).toHaveLength(4097);
  expect((await run('scan', 's', 'l')).stdout).toMatch(/\nk +99 .*\nStopped after 100 entries/);
  expect((await run('scan', 's', 'l', '--limit=9000')).stdout).toMatch(/\nk +8999 .*\n$/);
  expect((await run('scan', 's', 'l', '--prefix=x')).stdout).toBe('No entries.\n');
  expect(await json('top', 's', 'l')).toMatchObject([{ largestCollections: [{ key: 'k', entries: 9000 }] }]);
  expect(await json('key', 'erase', 's', 'k')).toEqual({ store: 's', entries: 9000, timers: 0 });
  expect(await run('key', 'show', 's', 'k')).toMatchObject({ code: 3, stdout: '' });
});

test('numbers are exact, and operator state needs no key', async () => {
  const { client, run, json } = await commandLine([
    ...STATES,
    { name: 'stats', aggregating: { stats: {} } },
    { name: 'rules', map: {}, scope: 'SCOPE_BROADCAST' },
  ]);
  await client.execute(
    's',
    { state: 'n', key: bytes('k'), add: { int64Value: '9223372036854775807' } },
    { state: 'stats', key: bytes('k'), add: { doubleValue: 1.5 } },
  );
  expect((await json('get', 's', 'n', 'k')).value).toBe('9223372036854775807');
  expect((await json('get', 's', 'stats', 'k')).value).toMatchObject({ count: 1, mean: 1.5, variance: 0 });
  await run('put', 's', 'rules', '', '--map-key=a', '--', '-V');
  expect((await run('get', 's', 'rules', '--map-key=a', '--raw')).stdout).toBe('-V');
});

test('a refused command names its cause, has its exit code, and changes nothing', async () => {
  const { client, env } = await commandLine([
    ...STATES,
    { name: 'e', value: {}, timeDomain: 'TIME_DOMAIN_EVENT', ttl: { ttlMs: 1 } },
  ]);
  await client.execute('s', put('v', 'k', '1'), { advanceWatermark: { timeMs: START_MS } });
  const before = await storeContents(client, 's');
  const input = Buffer.alloc(4 << 20);
  for (const [command, code, cause] of [
    ['get s v absent', 3, 'no live entry for "absent"'],
    ['get s none k', 3, 'no state "none"'],
    ['get none v k', 3, 'STORE_NOT_FOUND'],
    ['get s v', 2, 'Name a key'],
    ['get s l k --raw', 2, 'holds many'],
    ['put s v k', 2, 'Give either'],
    ['put s m k 1', 2, 'Give --map-key'],
    ['put s n k 1', 2, 'neither a value nor a map'],
    ['put s v k 2 --if-absent', 1, 'a live entry is there'],
    ['put s v k --value-file=-', 1, 'at most 3 MiB'],
    ['put s e k 1', 2, 'Give --event-time'],
    ['put s e k 1 --event-time=5', 1, 'expired already'],
    ['put s e k 1 --event-time=1700000000', 2, 'looks like seconds'],
    ['put s v k 1 --ttl=5', 2, 'with a unit'],
    // With the empty name that an unset variable gives.
    ['drop s  --yes', 3, 'STATE_NOT_FOUND'],
    ['checkpoints prune ', 2, 'empty'],
    ['stores --server=nowhere', 2, 'not an address'],
    ['stores --timeout=5', 2, 'with a unit'],
    ['stores --token-file=/dev/null', 2, 'must hold one token'],
    ['snapshot s none/s.ebb', 3, 'no directory "none"'],
  ]) {
    expect(await ebbstore(command.split(' '), { env, input }), command).toMatchObject({
      code,
      stdout: '',
      stderr: expect.stringContaining(cause),
    });
  }
  expect(await storeContents(client, 's')).toEqual(before);
});

test('sweep and compact give space back, and a damaged store hides no other', async () => {
  const ttl = { ttlMs: 1000, cleanup: { disableBackground: true } };
  const { server, client, clock, run, json } = await commandLine([{ name: 'v', value: {}, ttl }]);
  await client.execute('s', ...Array.from({ length: 500 }, (_, key) => put('v', `${key}`, 'x'.repeat(8000))));
  await client.call('Open', { store: 't' });
  await server.restart();
  clock.advance(1000);
  expect((await run('sweep', 's')).stdout).toBe('Removed 500 expired entries from s.\n');
  const { diskBytesBefore, diskBytesAfter } = await json('compact', 's');
  expect(diskBytesAfter).toBeLessThan(diskBytesBefore / 4);
  expect(await run('verify')).toMatchObject({ code: 0, stdout: 's: sound\nt: sound\n' });

  await server.stop();
  const stores = join(server.dataDirectory, 'stores');
  const file = readdirSync(stores, { recursive: true }).find((path) => /^s\..*data\.mdb$/.test(path));
  truncateSync(join(stores, file), 100);
  await server.start();
  expect(await run('verify')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/CORRUPT.*\nt: sound/),
  });
  expect(await json('stores')).toMatchObject([{ store: 's', problem: 'CORRUPT_STORE' }, { entries: 0 }]);
});
