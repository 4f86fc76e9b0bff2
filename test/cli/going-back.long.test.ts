import { expect, test } from 'vitest';
import { fallSilent, idsOf, peerOf, STATES, serverWithStore, take } from '../checkpoints/support.js';
import { put, valueAt } from '../support/contents.js';
import { commandsFor } from './support.js';

const MINUTE_MS = 60_000;
/** The server's default retention. Only the test takes checkpoints. */
const HISTORY = { retention: { keep: undefined, maxAgeMs: undefined }, intervalMs: 2 ** 30 };

/** The store `s`, whose value and position are n in the checkpoint of minute n. The clock stands at the last. */
async function serverWithHistory(minutes: number) {
  const server = await serverWithStore(HISTORY);
  for (let minute = 1; minute <= minutes; minute++) {
    server.clock.advance(MINUTE_MS);
    const offset = String(minute);
    await server.client.execute('s', put('v', 'k', offset), { setPosition: { source: 't', offset } });
    await take(server.client);
  }
  return { server, client: server.client, ...commandsFor(server) };
}

test('--at undoes a bad deploy after twenty minutes, and the restore can itself be undone', async () => {
  const { server, client, run, json } = await serverWithHistory(60);
  const listed = await json('checkpoints', 'list', 's');
  const wanted = listed.findLast(({ createdAtMs }) => createdAtMs <= server.clock.nowMs() - 20 * MINUTE_MS);
  const minute = wanted.positions[0].offset;
  expect(Number(minute)).toBeGreaterThanOrEqual(60 - 45);
  const taken = new Date(wanted.createdAtMs).toISOString().replace(/T(.*)\.000/, ' $1');

  server.clock.advance(1000);
  expect((await run('checkpoints', 'restore', 's', '--at', '20m ago', '--replace')).stdout).toBe(
    `Restored 1 entry into s from s@${wanted.id} of ${taken}. It resumes at t=${minute}.\n`,
  );
  expect(await valueAt(client, 's', 'v', 'k')).toBe(minute);

  for (let round = 0; round < 30; round++) {
    server.clock.advance(10 * MINUTE_MS);
    await take(client);
  }
  expect(
    await json('checkpoints', 'restore', 'before', 's', '--at', '2023-11-15 00:13:20+01:00'),
  ).toMatchObject({
    store: 'before',
    sources: [{ store: 's', id: listed.at(-1).id, positions: [{ source: 't', offset: '60' }] }],
  });
  expect(await valueAt(client, 'before', 'v', 'k')).toBe('60');
});

test('--at brings back a store that was dropped and opened again and again', async () => {
  const { server, client, run } = await serverWithHistory(5);
  for (let round = 0; round < 20; round++) {
    server.clock.advance(MINUTE_MS);
    await client.call('DropStore', { store: 's' });
    await client.call('Open', { store: 's', states: STATES });
    await take(client);
  }
  await run('checkpoints', 'restore', 's', '--at', '19m 30s ago', '--replace');
  expect(await valueAt(client, 's', 'v', 'k')).toBe('5');
});

test('a time with no checkpoint, no zone or a fixed id changes nothing', async () => {
  const { client, run } = await serverWithHistory(2);
  const refusal = async (...args: string[]) => {
    const { code, stderr } = await run('checkpoints', 'restore', '--replace', ...args);
    return `${code} ${stderr}`;
  };
  const ids = await idsOf(client);
  expect(await refusal('s', '--at', '1h ago')).toMatch(
    /^3 error: s has no checkpoint from 2023-11-14 21:15:20Z or before. Its oldest is s@1 of 2023-11-14 22:1/,
  );
  expect(await refusal('none', '--at', '1m ago')).toBe('3 error: none has no checkpoint.\n');
  expect(await refusal('s', '--at', '2023-11-14 22:14')).toMatch(/^2 .*time zone/);
  expect(await refusal('s', '--at', '2023-11-14 23:14Z')).toMatch(/^2 .*in the future/);
  expect(await refusal('s', 's@1', '--at', '1m ago')).toMatch(/^2 .*without an id/);
  expect(await idsOf(client)).toEqual(ids);
});

test('--at picks a savepoint, but never a rescued one', async () => {
  const { server, client } = await serverWithHistory(1);
  await client.execute('s', put('v', 'k', 'saved'));
  const savepoint = await take(client, true);
  await client.execute('s', put('v', 'k', 'rescued'));
  const peer = await peerOf(server);
  fallSilent(server);
  await peer.client.call('Open', { store: 's', states: STATES });
  await peer.client.execute('s', put('v', 'k', 'later'));
  await expect(take(client)).rejects.toThrow();
  server.clock.advance(MINUTE_MS);
  await take(peer.client);

  const { run, json } = commandsFor(peer);
  expect((await run('checkpoints', 'list')).stdout).toContain('rescued savepoint');
  await run('checkpoints', 'restore', 'copy', 's', '--at', '1s ago');
  expect(await valueAt(peer.client, 'copy', 'v', 'k')).toBe('saved');
  for (const { id } of await json('checkpoints', 'list', 's')) {
    if (Number(id) <= Number(savepoint.id)) await run('checkpoints', 'delete', `s@${id}`);
  }
  expect(await run('checkpoints', 'restore', 'other', 's', '--at', '1s ago')).toMatchObject({ code: 3 });
});

test('prune applies the history by default, and a count or an age if one is given', async () => {
  const { client, json } = await serverWithHistory(30);
  const ids = await idsOf(client);
  const doomed = async (...args: string[]) =>
    (await json('checkpoints', 'prune', '--dry-run', ...args)).pruned.map(({ id }) => id);
  expect(ids.length).toBeGreaterThan(5);
  expect(await doomed()).toEqual([]);
  expect(await doomed('--keep', '2')).toEqual(ids.slice(0, -2));
  expect(await doomed('--max-age', '29m')).toEqual(ids.slice(0, 1));
});
