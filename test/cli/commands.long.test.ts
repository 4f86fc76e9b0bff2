import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { ebbstore } from '../support/command.js';
import { bytes, put, storeContents, valueAt } from '../support/contents.js';
import { START_MS } from '../support/in-process.js';
import { cleanEnvironment, EBBSTORE } from '../support/server.js';
import { commandLine, STATES } from './support.js';

test('any bytes go in and come out exactly', async () => {
  const { client, env, jsonLines } = await commandLine();
  const value = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
  const stored = await ebbstore(['put', 's', 'v', '0x00FF', '--encoding=hex', '--value-file=-', '--ttl=1h'], {
    env,
    input: value,
  });
  expect(stored.stdout).toBe('Stored 256 B.\n');
  const raw = await promisify(execFile)(
    process.execPath,
    [EBBSTORE, 'get', 's', 'v', 'AP8=', '--encoding=base64', '--raw'],
    { env: { ...cleanEnvironment(), ...env }, encoding: 'buffer' },
  );
  expect(raw.stdout).toEqual(value);
  expect(await jsonLines('scan', 's', 'v')).toEqual([
    {
      key: { base64: 'AP8=' },
      value: { base64: value.toString('base64') },
      timestampMs: START_MS,
      expiresAtMs: START_MS + 3_600_000,
    },
  ]);
  const { entry } = await client.call('GetValue', { store: 's', state: 'v', key: Buffer.of(0, 255) });
  expect(entry.value).toEqual(value);
});

test('reading renews no TTL, and stored bytes reach no terminal as they are', async () => {
  const { client, clock, run } = await commandLine();
  const hostile = 'a\u001b[2J\u009b\u202e\r\n';
  const key = bytes(hostile);
  await client.execute(
    's',
    put('v', hostile, hostile),
    { state: 'm', key, namespace: key, put: { mapKey: key, value: key } },
    { key, namespace: key, setTimer: { timeMs: START_MS + 60_000 } },
  );
  clock.advance(5000);
  const before = await storeContents(client, 's');
  const reads = [
    ['get', 's', 'v', hostile],
    ['get', 's', 'm', hostile, '--namespace', hostile, '--json'],
    ['scan', 's', 'm'],
    ['key', 'show', 's', hostile],
    ['top', 's'],
  ];
  for (const { stdout, code } of await Promise.all(reads.map((args) => run(...args)))) {
    expect(code).toBe(0);
    expect(stdout).toContain('a\\u001b[2J\\u009b\\u202e');
    expect(stdout.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
  }
  expect(await storeContents(client, 's')).toEqual(before);
});

test('stores and describe show what is there', async () => {
  const { client, run } = await commandLine();
  await client.execute('s', put('v', 'k', '1'), { setPosition: { source: 't', offset: '9007199254740993' } });
  await client.own({ claim: { store: 'claimed' } });
  const [stores, described] = await Promise.all([run('stores'), run('describe', 's')]);
  expect(stores.stdout).toMatch(/^STORE .*OWNER\nclaimed +0 +0 +0 .* connected\ns +4 +1 +0 .* none\n$/);
  expect(described.stdout).toContain('t=9007199254740993');
  expect(described.stdout).toMatch(/^v +value +10s +1 +\d+ B +0 +renew: read-and-write$/m);
});

test('a key is erased from all states, also in a claimed store, but not beside its owner', async () => {
  const { client, clock, run } = await commandLine(STATES.map((state) => ({ ...state, ttl: undefined })));
  const fill = () =>
    client.execute('s', put('v', 'k', '1'), put('v', 'other', '2'), {
      state: 'l',
      key: bytes('k'),
      append: { values: [bytes('a')] },
    });
  await fill();
  expect((await run('key', 'erase', 's', 'k')).stdout).toMatch(/^Erased 2 entries and 0 timers/);
  expect((await storeContents(client, 's')).flatMap(({ key }) => key ?? [])).toEqual(['other']);

  await fill();
  const owner = await client.own({ claim: { store: 's' } });
  // The server waits a moment for the owner to leave, on the clock.
  const ticking = setInterval(() => clock.advance(100), 50);
  expect(await run('key', 'erase', 's', 'k').finally(() => clearInterval(ticking))).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/connected owner. Stop the worker/),
  });
  expect(await owner.run({ commit: {} })).toEqual([{}]);
  await owner.finish();
  expect((await run('key', 'erase', 's', 'k')).stdout).toMatch(/^Erased 2 entries/);
  expect(await valueAt(client, 's', 'v', 'k')).toBeUndefined();
});

test('with no terminal, drop needs --yes, and takes a state or a store', async () => {
  const { client, env, run } = await commandLine();
  expect(await ebbstore(['drop', 's'], { env, input: 'y\n' })).toMatchObject({ code: 2 });
  expect((await run('drop', 's', 'v', '--yes')).stdout).toBe('Dropped the state v of s.\n');
  const { states } = await client.call('DescribeStore', { store: 's' });
  expect(states.map(({ state }) => state.name)).toEqual(['m', 'l', 'n']);
  await run('drop', 's', '--yes');
  expect((await client.call('ListStores')).stores).toEqual([]);
});
