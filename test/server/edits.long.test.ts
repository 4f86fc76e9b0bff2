import { arraySource, connect, createWorker, defineJob, reducingState, windowed } from '@ebbstore/client';
import { expect, onTestFinished, test } from 'vitest';
import { fallSilent, manifestIn, outage, peerOf, serverWithStore, take } from '../checkpoints/support.js';
import { bytes, put, reasonOf, valueAt } from '../support/contents.js';
import { InProcessServer, START_MS } from '../support/in-process.js';

const EVENT = 'TIME_DOMAIN_EVENT';
const edit = (client, request) => client.call('Edit', { store: 's', ...request });
const at = (state: string, rest = {}) => ({ state, key: bytes('k'), ...rest });
const putK = (value: string) => ({ put: { target: at('v'), value: bytes(value) } });
const describe = (client) => client.call('DescribeStore', { store: 's' });

async function claimAndLeave(client, request = {}) {
  const owner = await client.own({ claim: { store: 's' }, ...request });
  await owner.finish();
  return owner.claim;
}

async function claimedStore(states, options = undefined) {
  const server = await InProcessServer.start();
  await claimAndLeave(server.client, { claim: { store: 's', states, options } });
  return server;
}

test('no edit touches a store whose owner is connected, or disturbs that owner', async () => {
  const { client, clock } = await serverWithStore();
  const owner = await client.own({ claim: { store: 's' } });
  await owner.run(put('v', 'k', 'open'));
  const ticking = setInterval(() => clock.advance(200), 10);
  onTestFinished(() => clearInterval(ticking));
  const edits = [
    putK('x'),
    { release: {} },
    { ttl: { state: 'v', ttlMs: 1 } },
    { eraseKey: { key: bytes('k') } },
  ];
  for (const request of edits) expect(await reasonOf(edit(client, request))).toBe('STORE_OWNED');
  expect(await owner.run({ commit: {} })).toEqual([{}]);
  expect(await valueAt(client, 's', 'v', 'k')).toBe('open');
});

test('every kind of aggregate can be set, and adding goes on from there', async () => {
  const { client } = await claimedStore([
    { name: 'max', reducing: { reducer: 'REDUCER_MAX' } },
    { name: 'map', map: { reducing: { reducer: 'REDUCER_SUM' } }, ttl: { ttlMs: 50 }, expiresWhole: true },
    { name: 'stats', aggregating: { stats: {} } },
    { name: 'decay', aggregating: { decay: { halfLifeMs: 1000 } } },
  ]);
  const counter = async (target, rest) => (await edit(client, { counter: { target, ...rest } })).result.entry;
  await counter(at('max'), { int64Value: 900, add: true });
  await counter(at('max'), { int64Value: -7 });
  expect(await counter(at('max'), { int64Value: -9, add: true })).toMatchObject({ int64Value: '-7' });
  const inMap = at('map', { mapKey: bytes('a') });
  await counter(inMap, { int64Value: '9223372036854775806' });
  expect(await counter(inMap, { int64Value: 1, add: true })).toMatchObject({
    int64Value: '9223372036854775807',
    expiresAtMs: String(START_MS + 50),
  });
  await counter(at('stats'), { stats: { count: 2, sum: 4, min: 1, max: 3, mean: 2, variance: 1 } });
  expect((await counter(at('stats'), { doubleValue: 2, add: true })).stats).toMatchObject({
    sum: 6,
    variance: 2 / 3,
  });
  expect(await counter(at('decay'), { doubleValue: 8 })).toMatchObject({ doubleValue: 8 });
  expect(await reasonOf(counter(at('max'), { doubleValue: 1.5 }))).toBe('INVALID_OPERATION');
  expect(await reasonOf(counter(at('stats'), { stats: { count: 0 } }))).toBe('INVALID_OPERATION');
  expect((await client.execute('s', at('stats', { get: {} })))[0].entry.stats.count).toBe('3');
  expect(await client.call('Verify', { store: 's' })).toEqual({ problems: [] });
});

test('a longer TTL, or none, brings back nothing that has expired', async () => {
  const ttl = { ttlMs: 1000, updateType: 'UPDATE_TYPE_ON_CREATE', cleanup: { disableBackground: true } };
  const { client, clock } = await claimedStore([{ name: 'v', value: {}, ttl }]);
  await edit(client, putK('old'));
  clock.advance(1000);
  await edit(client, { ttl: { state: 'v', ttlMs: 9000 } });
  expect(await valueAt(client, 's', 'v', 'k')).toBeUndefined();
  expect((await describe(client)).states[0].state.ttl).toMatchObject({ ...ttl, ttlMs: '9000' });
  const claim = { store: 's', states: [{ name: 'v', value: {}, ttl }] };
  expect(await reasonOf(client.own({ claim }))).toBe('DESCRIPTOR_MISMATCH');

  await edit(client, { ttl: { state: 'v' } });
  await edit(client, putK('new'));
  clock.advance(10_000);
  expect(await valueAt(client, 's', 'v', 'k')).toBe('new');
  await edit(client, { ttl: { state: 'v', ttlMs: 10_000 } });
  expect(await valueAt(client, 's', 'v', 'k')).toBeUndefined();
});

test('timers are listed in pages, across both clocks', async () => {
  const { client } = await serverWithStore();
  const timers = [EVENT, 'TIME_DOMAIN_PROCESSING'].flatMap((timeDomain) =>
    [5, 6, START_MS + 1].map((timeMs) => ({ timeDomain, timeMs: String(timeMs) })),
  );
  await client.execute('s', ...timers.map((setTimer) => ({ setTimer })), { advanceWatermark: { timeMs: 5 } });
  const list = async (due: boolean) => {
    const found = [];
    let pageToken: Buffer | undefined;
    do {
      const page = await client.call('ListTimers', { store: 's', due, limit: 2, pageToken });
      expect(page.timers.length).toBeLessThanOrEqual(2);
      found.push(...page.timers.map(({ timer }) => timer));
      pageToken = page.nextPageToken;
    } while (pageToken?.length);
    return found;
  };
  expect(await list(false)).toEqual(timers);
  expect(await list(true)).toEqual([timers[0], timers[3], timers[4]]);
});

test('a watermark moves by input or as a whole, and never back', async () => {
  const { client } = await claimedStore([], { watermarkInputs: ['a', 'b'] });
  const move = async (watermark) => (await edit(client, { watermark })).result.clocks.watermarkMs;
  expect(await move({ input: 'a', timeMs: 50 })).toBeUndefined();
  expect(await move({ timeMs: 20 })).toBe('20');
  expect(await move({ input: 'b', idle: {} })).toBe('50');
  expect(await reasonOf(move({ timeMs: 49 }))).toBe('INVALID_OPERATION');
  expect(await reasonOf(move({ input: 'c', timeMs: 60 }))).toBe('INVALID_OPERATION');
  expect(await reasonOf(move({ timeMs: START_MS * 1000 }))).toBe('TIME_IN_FUTURE');
});

test('a job honours a new position and watermark, and still notices another log', async () => {
  const { address, client } = await InProcessServer.start();
  const job = defineJob({ clicks: windowed(reducingState('sum'), { tumbling: '1m' }) })
    .emits<string>()
    .input('in', {
      decode: ({ value }) => value,
      key: () => 'k',
      time: (timeMs) => timeMs,
      onRecord: (_record, { state }) => state.clicks.add(1),
    })
    .onWindow(({ value }, { emit }) => emit(`count ${value}`))
    .onRejected(({ reason }, { emit }) => emit(reason));
  const typed = connect(address);
  onTestFinished(() => typed.close());
  const run = async (times: number[], id = 'topic-1') => {
    const outputs = [];
    const records = arraySource(times);
    const source = {
      async *read(...args) {
        for await (const batch of records.read(...args))
          yield batch.map((record) => ({ ...record, log: { id, epoch: 4 } }));
      },
    };
    const sink = { write: (batch) => void outputs.push(...batch.map(({ value }) => value)) };
    await createWorker(typed, job, { store: 's', sources: { in: source }, sink }).run();
    return outputs;
  };

  expect(await run([1000])).toEqual([]);
  await edit(client, { position: { source: 'in', offset: 2 } });
  expect((await describe(client)).positions).toEqual([{ source: 'in', offset: '2', logId: 'topic-1' }]);
  expect(await run([1000, 2000, 3000])).toEqual([]);

  expect(await edit(client, { watermark: { timeMs: 90_000 } })).toMatchObject({
    pendingWatermarkMs: '90000',
  });
  expect(await client.call('Verify', { store: 's' })).toEqual({ problems: [] });
  expect(await run([1000, 2000, 3000])).toEqual(['count 2']);
  expect((await describe(client)).watermarkMs).toBe('90000');

  // With no event left to handle, the watermark moves at once.
  expect((await edit(client, { watermark: { timeMs: 95_000 } })).result.clocks.watermarkMs).toBe('95000');
  expect(await reasonOf(run([1, 2, 3, 4], 'topic-2'))).toBe('POSITION_LOST');
  await edit(client, { position: { source: 'in', offset: 0, newLog: true } });
  expect(await run([4000], 'topic-2')).toEqual(['late']);

  for (const refused of [
    { position: { source: 'typo' } },
    { delete: { target: { state: 'ebbstore.worker' } } },
  ])
    expect(await reasonOf(edit(client, refused))).toBe('INVALID_OPERATION');
});

test('an edit reaches a claim on another server, and the old copy then refuses edits', async () => {
  const server = await serverWithStore();
  await claimAndLeave(server.client);
  await edit(server.client, putK('corrected'));
  await edit(server.client, { ttl: { state: 'v', ttlMs: 5000 } });
  const peer = await peerOf(server);
  const owner = await peer.client.own({ claim: { store: 's' } });
  expect((await owner.run(at('v', { get: {} })))[0].entry).toMatchObject({
    value: bytes('corrected'),
    expiresAtMs: String(START_MS + 5000),
  });
  for (const request of [putK('lost'), { release: {} }])
    expect(await reasonOf(edit(server.client, request))).toBe('FENCED');
  expect(await owner.run({ commit: {} })).toEqual([{}]);
});

test.each([
  putK('corrected'),
  { ttl: { state: 'v', ttlMs: 5000 } },
  { position: { source: 't', offset: 9 } },
])('an edit whose checkpoint fails says so, and a takeover keeps it in a savepoint (%#)', async (request) => {
  const server = await serverWithStore();
  const owner = await server.client.own({ claim: { store: 's' } });
  await owner.run({ setPosition: { source: 't', offset: 1 } }, { commit: {} });
  await owner.finish();
  await take(server.client);
  server.repository.intercept = outage;
  expect((await edit(server.client, request)).checkpointFailure.reason).toBe('REPOSITORY_UNAVAILABLE');
  await claimAndLeave((await peerOf(server)).client);
  server.repository.intercept = async () => {};
  expect(await reasonOf(take(server.client))).toBe('FENCED');
  expect(manifestIn(server.options.repository).checkpoints[0]).toMatchObject({
    isSavepoint: true,
    history: 0,
  });
});

test.each([false, true])(
  'a released store is shared, and its epoch never falls (repository: %s)',
  async (has) => {
    const server = await serverWithStore(has ? {} : { repository: undefined });
    const ownerId = bytes('first');
    const { epoch } = await claimAndLeave(server.client, { ownerId });
    await edit(server.client, { release: {} });
    await server.restart();
    const { client } = server;
    await client.execute('s', put('v', 'k', 'shared'));
    await client.restore({ store: 's', replace: true }, await client.snapshot('s'));
    await client.execute('s', put('v', 'k', 'still shared'));
    expect(await reasonOf(claimAndLeave(client, { ownerId, resume: true }))).toBe('FENCED');
    expect(Number((await claimAndLeave(client)).epoch)).toBeGreaterThan(Number(epoch));
    expect(await reasonOf(client.execute('s', put('v', 'k', 'refused')))).toBe('STORE_OWNED');
  },
);

test('a released store moves to another server as any shared store does', async () => {
  const server = await serverWithStore();
  await claimAndLeave(server.client);
  await edit(server.client, { release: {} });
  const { client } = await peerOf(server);
  expect(await reasonOf(client.call('Open', { store: 's' }))).toBe('STORE_OWNED');
  fallSilent(server);
  await client.call('Open', { store: 's' });
  await client.execute('s', put('v', 'k', 'moved'));
  expect(await valueAt(client, 's', 'v', 'k')).toBe('moved');
});
