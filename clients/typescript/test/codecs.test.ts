import { readFileSync } from 'node:fs';
import { runInNewContext } from 'node:vm';
import * as ebb from '@ebbstore/client';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { collect, failsWith, useServer } from './fixture.js';

const { bytes, int64, json, mapState, string, timestamp, valueState } = ebb;
const vectors = JSON.parse(
  readFileSync(new URL('../../../test/vectors/codecs.json', import.meta.url), 'utf8'),
);
const it = useServer();
const saying = (text) => ({ message: expect.stringContaining(text) });

/** One value state, through the codec and as bytes. */
async function stateWith(codec) {
  const store = await it.client.open(it.name(), { v: valueState(codec) });
  const raw = await it.client.open(store.name, { v: valueState(bytes()) });
  return { typed: store.v, raw: raw.v };
}

class Point {
  x = 1;
}
const loop: Record<string, unknown> = {};
loop.next = [loop];

test.each([
  ['a Set', json(), { tags: new Set([1]) }, '$.tags is an instance of Set'],
  ['a Map', json(), [0, new Map()], '$[1] is an instance of Map'],
  ['a Date', json(), { at: new Date(0) }, 'timestamp()'],
  ['an instance', json(), { 'a b': new Point() }, '$["a b"] is an instance of Point'],
  ['a Buffer', json(), { b: Buffer.of(1) }, '$.b is an instance of Buffer'],
  ['a boxed number', json(), [Object(1)], '$[0]'],
  ['inherited fields', json(), Object.create({ x: 1 }), '$ '],
  ['NaN', json(), { a: [{ b: Number.NaN }] }, '$.a[0].b is NaN'],
  ['infinity', json(), -Infinity, '$ is -Infinity'],
  ['a bigint', json(), { n: 1n }, '$.n is a bigint'],
  ['a function', json(), { toJSON: () => 1 }, '$.toJSON is a function'],
  ['a symbol as a key', json(), { a: { [Symbol('s')]: 1 } }, '$.a has a symbol'],
  ['undefined', json(), undefined, '$ is undefined'],
  ['a hole', json(), Array(1), '$[0] is undefined'],
  ['an array with properties', json(), { m: /a/.exec('a') }, '$.m is an array with'],
  ['a cycle', json(), loop, '$.next[0] contains itself'],
  ['a lone surrogate', json(), { s: '\ud800' }, '$.s has half a surrogate pair'],
  ['a lone surrogate in a name', json(), { '\udc00': 1 }, '$["\\udc00"] has half'],
  ['a lone surrogate as text', string(), 'a\ud800', 'surrogate'],
  ['bytes as text', string(), Buffer.of(0xff), 'Expected a string'],
  ['text as bytes', bytes(), 'a', 'Expected a Uint8Array'],
  ['a fraction', int64(), 0.5, 'whole number'],
  ['an unsafe number', int64(), 2 ** 53, 'bigint'],
  ['a bigint past 64 bits', int64({ type: 'bigint' }), 2n ** 63n, '64 bits'],
  ['a number as a bigint', int64({ type: 'bigint' }), 1, 'Expected a bigint'],
  ['an invalid Date', timestamp(), new Date(Number.NaN), 'valid Date'],
  ['a number as a Date', timestamp(), 5, 'valid Date'],
])('writing %s is refused', async (_name, codec, value, message) => {
  const { typed, raw } = await stateWith(codec);
  await failsWith(typed.put('k', value), 'CODEC_FAILED', saying(message));
  expect(await raw.get('k')).toBeUndefined();
});

test.each([
  ['a rounded integer', json(), '9007199254740993', '$ is 9007199254740993'],
  ['a nested one', json(), '{"s":"],\\"","a" :[[],{},{"id":-9007199254740993.0}]}', '$.a[2].id'],
  ['an overflow', json(), '[0, 1e999]', '$[1] is 1e999'],
  ['an underflow', json(), '{"x":1.5E-999}', '$.x'],
  ['JSON that is not UTF-8', json(), Buffer.of(0x22, 0xff, 0x22), 'utf-8'],
  ['text that is not UTF-8', string(), Buffer.of(0xed, 0xa0, 0x80), 'utf-8'],
  ['an unsafe integer', int64(), Buffer.from('8020000000000001', 'hex'), 'bigint'],
  ['too many bytes', int64(), Buffer.alloc(9), '8 bytes'],
  ['a time that no Date holds', timestamp(), Buffer.alloc(8), 'Date'],
])('reading %s is refused', async (_name, codec, stored, message) => {
  const { typed, raw } = await stateWith(codec);
  await raw.put('k', Buffer.from(stored));
  await failsWith(typed.get('k'), 'CODEC_FAILED', saying(message));
});

test('plain data is written as JSON.stringify writes it, and comes back', async () => {
  const { typed, raw } = await stateWith(json());
  const shared = { a: 1 };
  const values = [
    ...fc.sample(fc.jsonValue(), { seed: 1, numRuns: 300 }),
    [2 ** 53, 2 ** 60, -1e21, Number.MAX_VALUE, Number.MIN_VALUE, ' 9007199254740993 1e999 '],
    { unset: undefined, twice: [shared, shared], bare: Object.create(null) },
    runInNewContext('({ from: ["another realm"] })'),
  ];
  const check = async (value, index) => {
    await typed.put(`${index}`, value);
    expect(String(await raw.get(`${index}`))).toBe(JSON.stringify(value));
    expect(await typed.get(`${index}`)).toEqual(JSON.parse(JSON.stringify(value)));
  };
  await Promise.all(values.map(check));
  await raw.put('k', Buffer.from('["\\ud800", 1152921504606846976, 0e999]'));
  expect(await typed.get('k')).toEqual(['\ud800', 2 ** 60, 0]);
});

test('the shared strings come back as text, as JSON and as keys', async () => {
  const store = await it.client.open(it.name(), { m: mapState(string(), json()), s: valueState(string()) });
  for (const text of vectors.strings) {
    await Promise.all([store.m.put(text, text, { [text]: text }), store.s.put(text, text)]);
    expect(await collect(store.m.entries(text))).toMatchObject([{ mapKey: text, value: { [text]: text } }]);
    expect(await store.s.get(text)).toBe(text);
  }
  await failsWith(collect(store.s.scan({ keyPrefix: '\ud800' })), 'INVALID_OPERATION');
  await failsWith(it.client.open(it.name(), {}, { watermarkInputs: ['\ud800'] }), 'INVALID_OPERATION');
});

test.each([
  ['int64', int64({ type: 'bigint' }), BigInt, vectors.int64],
  ['int64', int64(), Number, vectors.int64.filter(({ value }) => Number.isSafeInteger(Number(value)))],
  ['timestamp', timestamp(), (text) => new Date(text), vectors.timestamp],
])('%s writes the shared bytes, and keeps order', async (name, codec, parse, rows) => {
  expect(codec.name).toBe(name);
  const { m } = await it.client.open(it.name(), { m: mapState(codec, codec) });
  const values = rows.map(({ value }) => parse(value));
  expect(values.map((value) => Buffer.from(codec.encode(value)).toString('hex'))).toEqual(
    rows.map(({ hex }) => hex),
  );
  await Promise.all(values.toReversed().map((value) => m.put('k', value, value)));
  expect((await collect(m.entries('k'))).map(({ mapKey }) => mapKey)).toEqual(values);
  expect(await m.values('k', { from: values[1], to: values.at(-1) })).toEqual(values.slice(1, -1));
});

test('bounds are refused on a codec that keeps no order', async () => {
  const own = { encode: String, decode: String };
  const store = await it.client.open(it.name(), {
    m: mapState(json(), json()),
    own: mapState(own, json()),
    unordered: mapState({ ...own, ordered: false }, json()),
  });
  await Promise.all([store.m.put('k', 9, 1), store.own.put('k', 'b', 1)]);
  const reads = [
    () => store.m.values('k', { from: 2, to: 11 }),
    () => store.m.count('k', { from: 2 }),
    () => store.m.page('k', { to: 11 }),
    () => collect(store.m.entries('k', { to: 11 })),
    () => store.unordered.values('k', { from: 'a' }),
  ];
  for (const read of reads) await failsWith(read(), 'INVALID_OPERATION', saying('int64()'));
  expect([await store.m.values('k'), await store.own.values('k', { from: 'a' })]).toEqual([[1], [1]]);
});

test.each([mapState, ebb.broadcastState])(
  'a map is refused under another key codec until it is relabelled',
  async (define) => {
    const store = await it.client.open(it.name(), { m: define(string(), json()) });
    await store.m.put(...(define === mapState ? ['k'] : []), '1', 2);
    const reopen = (options) => it.client.open(store.name, { m: define(json(), json()) }, options);
    await failsWith(reopen({}), 'DESCRIPTOR_MISMATCH');
    await failsWith(reopen({ update: true }), 'DESCRIPTOR_MISMATCH');
    await it.client.admin.relabelState(store.name, 'm', { mapKeyCodec: 'json' });
    await reopen({});
    const { states } = await it.client.admin.describeStore(store.name);
    expect(states[0].state).toMatchObject({ codec: 'json', mapKeyCodec: 'json' });
  },
);

test.each([valueState, ebb.listState])(
  'a reader is refused once its store is restored with another codec',
  async (define) => {
    const { client } = it;
    const statesIn = (name) => ({ v: define({ ...json(), name }, { ttl: 10, notifyOnExpiry: true }) });
    const open = (codec) => client.open(it.name(), statesIn(codec), { manualClock: true });
    const [reader, other] = [await open('euros'), await open('cents')];
    await (other.v.put ?? other.v.append).call(other.v, 'k', 500);
    expect(await reader.batch((batch) => [batch.pollEvents()])).toEqual([await reader.pollEvents()]);
    await client.restore(reader.name, client.snapshot(other.name), { replace: true });
    await reader.setClock(10);
    const read = ({ v }) => (v.get ?? v.values).call(v, 'k');
    const uses = [
      () => read(reader),
      () => reader.v.clear('k'),
      () => reader.batch((batch) => [read(batch)]),
      () => collect(reader.v.scan()),
      () => reader.pollEvents(),
      () => reader.batch((batch) => [batch.pollEvents()]),
    ];
    for (const use of uses) await failsWith(use(), 'DESCRIPTOR_MISMATCH');
  },
);

test("an owner's scan is refused once the state has another codec", async () => {
  const owner = await it.client.own(it.name(), { v: valueState(json()) });
  await (await it.client.own(owner.name, { v: valueState(string()) }, { update: true })).release();
  await failsWith(collect(owner.v.scan()), 'DESCRIPTOR_MISMATCH');
});
