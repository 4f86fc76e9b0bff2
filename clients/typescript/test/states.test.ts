import * as ebb from '@ebbstore/client';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { collect, failsWith, useServer } from './fixture.js';

const { bytes, json, string, valueState, listState, mapState, reducingState } = ebb;
const it = useServer();

test('values expire, renew and obey conditions', async () => {
  const states = { city: valueState(string(), { ttl: '1s', renew: 'read-and-write' }) };
  const store = await it.client.open(it.name(), states, { manualClock: true });
  expect(await store.city.put('a', 'Oslo')).toBe('stored');
  expect(await store.city.put('a', 'Rome', { ifAbsent: true })).toBe('exists');
  await store.city.put('a', '', { namespace: 'n', ttl: '1m' });
  await store.city.put('b', 'Bern');
  await store.setClock(999);
  expect(await store.city.getEntry('a')).toEqual({ value: 'Oslo', timestampMs: 999, expiresAtMs: 1999 });
  expect(await store.city.get('b', { peek: true })).toBe('Bern');
  await store.setClock(1000);
  await store.city.expect('b', undefined);
  await failsWith(store.city.expect('a', 'Rome'), 'EXPECTATION_FAILED', {
    code: 'ABORTED',
    outcomeUnknown: false,
  });
  await store.city.clear('a');
  const all = await collect(store.city.scan({ pageSize: 1 }));
  expect(all.map((each) => [`${each.key}`, `${each.namespace}`, each.value])).toEqual([['a', 'n', '']]);
});

test('any key, value, time and integer makes the round trip', async () => {
  const store = await it.client.open(it.name(), {
    raw: valueState(bytes()),
    text: valueState(string(), { time: 'event' }),
    big: reducingState('max', { type: 'bigint' }),
    small: reducingState('min'),
  });
  const text = fc.string({ unit: 'binary', maxLength: 60, size: 'max' });
  const time = fc.integer({ min: -Number.MAX_SAFE_INTEGER + 1, max: 1e12 });
  const rows = fc.sample(
    fc.tuple(text, text, time, fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), fc.maxSafeInteger()),
    {
      seed: 1,
      numRuns: 500,
    },
  );
  const check = async ([key, value, eventTimeMs, big, small], index) => {
    const namespace = String(index);
    await store.text.put(key, value, { namespace, eventTimeMs });
    const entry = await store.text.getEntry(Buffer.from(key), { namespace });
    expect(entry).toEqual({ value, timestampMs: eventTimeMs });
    expect(await store.big.add(key, big, { namespace })).toBe(big);
    expect(await store.small.add(key, small, { namespace })).toBe(small);
  };
  await Promise.all(rows.map(check));
  for (const size of [0, 127, 128, 16_370, 16_383, 16_384, 2 ** 21, 3 * 2 ** 20]) {
    const value = Buffer.alloc(size, 'abc');
    const [, read] = await Promise.all([store.raw.put('', value), store.raw.get('')]);
    expect(value.equals(read)).toBe(true);
  }
});

test('lists and maps page, bound, reverse and count', async () => {
  const store = await it.client.open(it.name(), {
    recent: listState(json(), { maxLength: 3 }),
    long: listState(json()),
    pages: mapState(string(), json()),
  });
  await store.recent.appendAll('k', [1, 2, 3]);
  await store.recent.append('k', null);
  expect(await store.recent.values('k', { reverse: true })).toEqual([null, 3, 2]);
  const many = Array.from({ length: 9000 }, (_, index) => index);
  await store.long.replace('k', many);
  expect(await store.long.values('k')).toEqual(many);
  expect(await store.long.count('k')).toBe(9000);
  expect(await store.long.values('k', { limit: 5, pageSize: 2 })).toEqual([0, 1, 2, 3, 4]);
  await Promise.all(['', 'a', 'b', 'c', 'd'].map((mapKey, index) => store.pages.put('k', mapKey, index)));
  await store.pages.remove('k', 'b');
  await store.pages.expect('k', '', 0);
  const entries = await collect(store.pages.entries('k', { from: 'a', to: 'd', reverse: true, pageSize: 1 }));
  expect(entries.map(({ mapKey, value }) => [mapKey, value])).toEqual([
    ['c', 3],
    ['a', 1],
  ]);
  expect([await store.pages.get('k', 'd'), await store.pages.count('k', { from: 'c' })]).toEqual([4, 2]);
});

test('numbers fold, and are never rounded', async () => {
  const states = {
    sum: reducingState('sum'),
    real: reducingState('sum', { type: 'double' }),
    stats: ebb.statsState(),
    heat: ebb.decayState('1s'),
  };
  const store = await it.client.open(it.name(), states, { manualClock: true });
  await store.sum.add('k', Number.MAX_SAFE_INTEGER);
  await failsWith(store.sum.add('k', 2), 'UNSAFE_INTEGER', { metadata: { value: '9007199254740993' } });
  for (const term of [0.5, 2 ** 53, 2n ** 63n])
    await failsWith(store.sum.add('k', term), 'INVALID_OPERATION');
  expect(await store.real.add('k', 0.5)).toBe(0.5);
  await Promise.all([store.stats.add('k', 1), store.heat.add('k', 8), store.setClock(2000)]);
  expect(await store.stats.add('k', 3)).toEqual({ count: 2, sum: 4, min: 1, max: 3, mean: 2, variance: 1 });
  expect(await store.heat.get('k')).toBe(2);
});

test('bad input fails alone, and names its cause', async () => {
  expect(() => valueState(json(), { tll: '1h' })).toThrow(/tll/);
  expect(() => valueState(json(), { ttl: '1h', renew: 'read' })).toThrow(/read-and-write/);
  expect(() => valueState(json(), { ttl: 0 })).toThrow(/ttl/);
  const store = await it.client.open(it.name(), { v: valueState(json()), batch: valueState(bytes()) });
  const results = await Promise.allSettled([
    store.v.put('a', 1),
    store.v.put('a', 2n),
    store.v.put(undefined, 3),
    store.v.put('\ud800', 4),
    store.v.put('a', 5, { ttl: '60' }),
    store.v.put('x'.repeat(2000), 6),
    store.states.batch.put('a', Buffer.alloc(17 << 20)),
    store.v.get('a'),
  ]);
  expect(results.map((result) => result.reason?.reason ?? result.value)).toEqual([
    ...['stored', 'CODEC_FAILED', 'INVALID_OPERATION', 'INVALID_OPERATION', 'INVALID_DURATION'],
    ...['TOO_LARGE', 'TOO_LARGE', 1],
  ]);
  await failsWith(it.client.open(store.name, { v: valueState(string()) }), 'DESCRIPTOR_MISMATCH');
  const raw = await it.client.open(store.name, { v: valueState(bytes()) });
  await raw.v.put('a', Buffer.from('{'));
  await failsWith(store.v.get('a'), 'CODEC_FAILED');
});

test.each([0, 0.5, '0.5ms', -1])('a duration of %s is refused', async (duration) => {
  expect(() => valueState(json(), { ttl: duration })).toThrow(/ttl/);
  expect(() => ebb.decayState(duration)).toThrow(/half-life/);
  const store = await it.client.open(it.name(), { v: valueState(json()) });
  await failsWith(store.v.put('k', 1, { ttl: duration }), 'INVALID_DURATION');
  await failsWith(it.client.checkpoints.prune(store.name, { maxAge: duration }), 'INVALID_DURATION');
});

test('a batch is all or nothing', async () => {
  const store = await it.client.open(it.name(), { sum: reducingState('sum'), list: listState(json()) });
  const step = (batch) => [
    batch.sum.add('k', 1),
    batch.list.values('k').then((values) => values.length),
    batch.setPosition('s', 2n ** 62n + 1n, { expected: 0 }),
  ];
  void store.sum.add('k', 10);
  expect(await store.batch(step)).toEqual([11, 0, undefined]);
  const metadata = { operation_index: '2', stored_offset: '4611686018427387905' };
  await failsWith(store.batch(step), 'POSITION_MISMATCH', { metadata });
  await failsWith(
    store.batch((batch) => [batch.sum.add('k', 1), batch.sum.add('k', 0.5)]),
    'INVALID_OPERATION',
  );
  await expect(store.batch(async (batch) => await batch.sum.add('k', 1))).rejects.toThrow(/no await/);
  expect(await store.sum.get('k')).toBe(11);
  expect(await store.positions()).toEqual(new Map([['s', 2n ** 62n + 1n]]));
});

test('watermarks bring timers and expiries, and a watch hears of them', async () => {
  const states = { seen: mapState(string(), json(), { ttl: 10, time: 'event', notifyOnExpiry: true }) };
  const store = await it.client.open(it.name(), states, { watermarkInputs: ['a', 'b'] });
  await store.seen.put('k', 'm', 1, { eventTimeMs: 5 });
  expect(await store.seen.put('k', 'm', 0, { eventTimeMs: 4, ifNewer: true })).toBe('exists');
  await Promise.all([
    store.setTimer('k', 20, { namespace: 'n' }),
    store.setTimer('k', 21),
    store.deleteTimer('k', 21),
  ]);
  const stop = new AbortController();
  const watch = store.watchEvents({ signal: stop.signal });
  const notice = watch.next();
  await store.advanceWatermark('idle', 'b');
  expect(await store.advanceWatermark(30, 'a')).toEqual({
    watermarkMs: 30,
    eventClockMs: 19,
    eventsDue: true,
  });
  expect((await notice).done).toBe(false);
  const { events } = await store.pollEvents();
  expect(events).toMatchObject([
    { type: 'expiry', state: 'seen', entry: { mapKey: 'm', value: 1, expiresAtMs: 15 } },
    { type: 'timer', time: 'event', timeMs: 20, key: Buffer.from('k'), namespace: Buffer.from('n') },
  ]);
  await store.ackEvents(events);
  expect(await store.pollEvents(1)).toEqual({ events: [], more: false });
  expect(await store.seen.put('k', 'm', 1, { eventTimeMs: 5 })).toBe('late');
  stop.abort();
  await collect(watch);
});

test('an owner commits all or nothing, folds in order, and is fenced', async () => {
  const states = {
    sum: reducingState('sum'),
    word: ebb.customReducingState(string(), (a, b) => a + b),
    rules: ebb.broadcastState(string(), json()),
    spare: ebb.operatorListState('split', json()),
  };
  const owner = await it.client.own(it.name(), states);
  const reader = await it.client.open(owner.name, states);
  await owner.transaction(async () => {
    owner.rules.put('limit', 5);
    owner.spare.append(1);
    owner.setPosition('s', 7);
    expect(await Promise.all([...'abc'].map((letter) => owner.word.add('k', letter)))).toEqual([
      'a',
      'ab',
      'abc',
    ]);
    expect(await reader.word.get('k')).toBeUndefined();
  });
  expect([await reader.word.get('k'), await reader.rules.get('limit'), await reader.spare.values()]).toEqual([
    'abc',
    5,
    [1],
  ]);
  await expect(reader.word.add('k', 'd')).rejects.toThrow(/transaction/);
  await failsWith(reader.sum.add('k', 1), 'STORE_OWNED');
  const failures = [
    [() => owner.sum.add('k', 0.5), /whole number/],
    [() => owner.sum.add('x'.repeat(2000), 1), /limit is 1600/],
    [() => owner.word.add('k', 'd'), /Await/],
  ];
  for (const [fail, message] of failures) {
    await expect(owner.transaction(() => void [owner.sum.add('k', 1), fail()])).rejects.toThrow(message);
  }
  await owner.commit();
  expect([await owner.sum.get('k'), await owner.word.get('k')]).toEqual([undefined, 'abc']);
  const next = await it.client.own(owner.name, states);
  expect([next.epoch, next.positions.get('s')]).toEqual([owner.epoch + 1n, 7n]);
  expect((await owner.ended).reason).toBe('FENCED');
  await failsWith(owner.commit(), 'FENCED');
  await failsWith(it.client.own(owner.name, states, { ownerId: owner.ownerId, resume: true }), 'FENCED');
  await next.release();
  expect((await it.client.admin.describeStore(owner.name)).owned).toBe(false);
});

test('snapshots stream into restores, whole or by partition', async () => {
  const { client } = it;
  const store = await client.open(it.name(), { v: valueState(json()) });
  await store.batch((batch) => {
    for (let key = 0; key < 100; key++) batch.v.put(String(key), key);
    batch.setPosition('s', 9);
  });
  expect(await client.restore('copy', client.snapshot(store.name))).toEqual({
    entries: 100n,
    positions: new Map([['s', 9n]]),
  });
  const file = Buffer.concat(await collect(client.snapshot(store.name)));
  const share = (index) =>
    client.restore(`part-${index}`, file, {
      partition: { index, count: 2, partitioner: 'crc32' },
      positions: { s: index },
    });
  const [first, second] = [await share(0), await share(1)];
  expect([first.entries + second.entries, second.positions.get('s')]).toEqual([100n, 1n]);
  await failsWith(client.restore('copy', file), 'STORE_EXISTS');
  await failsWith(client.restore('cut', file.subarray(0, -5)), 'CORRUPT_SNAPSHOT');
  await failsWith(collect(client.snapshot('missing')), 'STORE_NOT_FOUND');
  await failsWith(client.restore('cut', client.snapshot('missing')), 'STORE_NOT_FOUND');
  expect([await client.admin.verify('copy'), await client.admin.sweep('copy')]).toEqual([[], 0n]);
  await client.admin.dropState('copy', 'v');
  expect((await client.admin.describeStore('copy')).states).toEqual([]);
  await client.admin.dropStore('copy');
  expect((await client.admin.listStores()).filter((name) => !name.startsWith('store'))).toEqual([
    'part-0',
    'part-1',
  ]);
});

test('an operation does not overtake a batch that nobody awaited', async () => {
  const store = await it.client.open(it.name(), { v: valueState(json()) });
  await store.v.put('k', 'first');
  const batch = store.batch((each) => [each.v.put('k', 'batch')]);
  const [seen] = await Promise.all([store.v.get('k'), store.v.put('k', 'last'), batch]);
  expect([seen, await store.v.get('k')]).toEqual(['batch', 'last']);
});
