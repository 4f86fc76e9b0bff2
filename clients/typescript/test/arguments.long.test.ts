// Each test changes what it passed, straight after the call.
import * as ebb from '@ebbstore/client';
import { expect, test } from 'vitest';
import { collect, failsWith, useServer } from './fixture.js';

const { bytes, json, mapState, valueState } = ebb;
const it = useServer();

class Order {
  constructor(readonly lines: Map<string, { cents: number }>) {}

  get cents(): number {
    return [...this.lines.values()].reduce((sum, { cents }) => sum + cents, 0);
  }
}

const adding = (measure) =>
  ebb.customAggregatingState(json<number>(), {
    create: () => 0,
    add: (sum, term) => sum + measure(term),
    result: (sum) => sum,
  });

test('a custom fold takes its term, key and options as they were', async () => {
  const owner = await it.client.own(it.name(), {
    reduced: ebb.customReducingState(json<{ n: number }>(), (a, b) => ({ n: a.n + b.n })),
    orders: adding((order) => order.cents),
    mixed: adding(({ at, raw, tags, self }) => at.getTime() + raw.readUInt8() + tags.size + self.list.length),
  });
  const [key, options, term, line] = [
    Buffer.from('k'),
    { namespace: Buffer.from('n') },
    { n: 1 },
    { cents: 5 },
  ];
  const mixed = { at: new Date(1), raw: Buffer.of(10), tags: new Set(), list: [0], self: {} };
  mixed.self = mixed;
  const results = Promise.all([
    owner.reduced.add(key, term, options),
    owner.reduced.add(key, term, options),
    owner.reduced.get(key, options),
    owner.orders.add(key, new Order(new Map([['a', line]]))),
    owner.mixed.add(key, mixed),
  ]);
  for (const buffer of [key, options.namespace, mixed.raw]) buffer.fill(0);
  term.n = line.cents = mixed.at.setTime(100);
  mixed.tags.add(mixed.list.pop());
  expect(await results).toEqual([{ n: 1 }, { n: 2 }, { n: 2 }, 5, 12]);
  expect(await owner.reduced.get('k', { namespace: 'n' })).toEqual({ n: 2 });
  await failsWith(owner.orders.add('k', { done: Promise.resolve() }), 'INVALID_OPERATION', {
    message: expect.stringContaining('Promise'),
  });
  await failsWith(owner.commit(), 'INVALID_OPERATION');
  await owner.release();
});

test('every page of a range or a scan uses the arguments as they were', async () => {
  const store = await it.client.open(it.name(), { m: mapState(bytes(), json()) });
  const numbers = Array.from({ length: 9000 }, (_, index) => index);
  const mapKeyOf = (index) => Buffer.from(String(index).padStart(4, '0'));
  await Promise.all(numbers.map((index) => store.m.put('k', mapKeyOf(index), index, { namespace: 'n' })));
  const key = Buffer.from('k');
  const options = { namespace: Buffer.from('n'), from: mapKeyOf(1), to: mapKeyOf(8999), pageSize: 4000 };
  const scanning = { keyPrefix: key };
  const [values, count] = [store.m.values(key, options), store.m.count(key, options)];
  const lazy = [store.m.entries(key, options), store.m.scan(scanning)];
  const described = it.client.admin.describeKey(store.name, key);
  const reuse = () => {
    for (const buffer of [key, options.namespace, options.from, options.to]) buffer.fill(0);
  };
  reuse();
  Object.assign(options, { reverse: true });
  expect([await values, await count]).toEqual([numbers.slice(1, -1), 8998]);
  expect([(await collect(lazy[0])).length, (await collect(lazy[1])).length]).toEqual([8998, 9000]);
  expect((await collect(described)).flatMap(({ entries }) => entries)).toHaveLength(9000);
  key.write('k');
  const erased = store.eraseKey(key);
  reuse();
  expect(await erased).toEqual({ entries: 9000, timers: 0 });
});

test('calls use their states, options and bytes as they were', async () => {
  const settings = { token: 'token' };
  const client = ebb.connect(it.server.address, settings);
  settings.token = 'not a token';
  const [states, ownerId] = [{ v: valueState(bytes()) }, Buffer.from('me')];
  const opening = [client.open(it.name(), states), client.own(it.name(), states, { ownerId })];
  states.v = valueState(json());
  ownerId.fill(0);
  const [store, owner] = await Promise.all(opening);
  expect(String(owner.ownerId)).toBe('me');
  await owner.transaction(() => owner.v.put('k', Buffer.of(1)));
  expect(await owner.v.get('k')).toEqual(Buffer.of(1));

  const [value, options] = [Buffer.of(7), {}];
  const writes = [store.v.put('a', value), store.batch((batch) => [batch.v.put('b', value)], options)];
  const snapshot = client.snapshot(store.name, options);
  const watch = store.watchEvents(options);
  value.fill(0);
  options.signal = AbortSignal.abort();
  await Promise.all([...writes, store.setTimer('k', 0, { time: 'processing' })]);
  expect((await watch.next()).done).toBe(false);

  const file = Buffer.concat(await collect(snapshot));
  const restoring = {};
  const restores = [client.restore('whole', file, restoring), client.restore('listed', [file], restoring)];
  file.fill(0);
  restoring.signal = AbortSignal.abort();
  await Promise.all(restores);
  const { v } = await client.open('listed', { v: valueState(bytes()) });
  expect([await v.get('a'), await v.get('b')]).toEqual([Buffer.of(7), Buffer.of(7)]);
  await client.close();
});
