import { readdirSync } from 'node:fs';
import { status } from '@grpc/grpc-js';
import { describe, expect, test } from 'vitest';
import { METHODS } from '../support/raw-client.js';
import { bytes, COMMIT, Fixture, field, get, put, summary } from './fixture.js';

const fixture = Fixture.shared();
const { INVALID_ARGUMENT, NOT_FOUND, ALREADY_EXISTS, FAILED_PRECONDITION, ABORTED, OUT_OF_RANGE } = status;
const refusal = (promise) =>
  promise.then(
    () => expect.unreachable('it was accepted'),
    (error) => error,
  );

describe('a refused operation', () => {
  const setUp = [
    put('k', 'before'),
    { state: 'sum', add: { int64Value: '9223372036854775807' } },
    { setPosition: { source: 's', offset: 7 } },
  ];

  test.each([
    ['INVALID_OPERATION', INVALID_ARGUMENT, {}],
    ['INVALID_OPERATION', INVALID_ARGUMENT, { ...put('k', 'v'), clear: {} }],
    ['INVALID_OPERATION', INVALID_ARGUMENT, { state: 'sum', add: { int64Value: 1, doubleValue: 1 } }],
    ['INVALID_OPERATION', INVALID_ARGUMENT, { advanceWatermark: { timeMs: 1, idle: {} } }],
    ['INVALID_OPERATION', INVALID_ARGUMENT, { setTimer: { timeDomain: 3 } }],
    ['INVALID_OPERATION', INVALID_ARGUMENT, { ...put('k', 'v'), ttlMs: 0 }],
    ['WRONG_KIND', INVALID_ARGUMENT, { state: 'list', get: {} }],
    ['EVENT_TIME_REQUIRED', INVALID_ARGUMENT, { state: 'timed', put: {} }],
    ['TIME_IN_FUTURE', INVALID_ARGUMENT, { state: 'timed', eventTimeMs: Date.now() * 1000, put: {} }],
    ['TOO_LARGE', INVALID_ARGUMENT, put('k'.repeat(1601), 'v')],
    ['STATE_NOT_FOUND', NOT_FOUND, { state: 'missing', get: {} }],
    ['EXPECTATION_FAILED', ABORTED, { state: 'value', key: bytes('k'), expect: {} }],
    ['NUMBER_OVERFLOW', OUT_OF_RANGE, { state: 'sum', add: { int64Value: 1 } }],
  ])('%s (case %#) undoes an Execute, and fails alone on Pipeline', async (reason, code, operation) => {
    const { client } = fixture;
    const store = await fixture.newStore();
    await client.execute(store, ...setUp);
    const error = await refusal(client.execute(store, put('k', 'after'), operation));
    expect(error).toMatchObject({ reason, code, info: { operation_index: '1' } });
    expect(error.metadata.get('grpc-status-details-bin')[0].toString()).toMatch(
      /google.rpc.ErrorInfo.*ebbstore/s,
    );
    const pipeline = client.stream('Pipeline').send({ store, operations: [operation, get('k')] });
    const results = await pipeline.take(2);
    expect(summary(results)).toEqual([reason, 'before']);
    expect(results[0].failure.code).toBe(code);
    await pipeline.finish();
  });

  test('POSITION_MISMATCH gives the stored offset', async () => {
    const store = await fixture.newStore();
    await fixture.client.execute(store, ...setUp);
    const error = await refusal(fixture.client.execute(store, put('k', 'after'), setUp[2]));
    expect(error).toMatchObject({ reason: 'POSITION_MISMATCH', code: ABORTED, info: { stored_offset: '7' } });
    expect(await fixture.read(store, 'k')).toEqual(['before']);
  });
});

describe('a refused call changes nothing', () => {
  const sound = { name: 'new', value: {} };
  const opening = (state) => (store) => fixture.client.call('Open', { store, states: [sound, state] });

  test.each([
    ['INVALID_DESCRIPTOR', INVALID_ARGUMENT, opening({ name: 'x' })],
    ['INVALID_DESCRIPTOR', INVALID_ARGUMENT, opening(sound)],
    ['INVALID_DESCRIPTOR', INVALID_ARGUMENT, opening({ name: 'x', value: {}, map: {} })],
    ['INVALID_DESCRIPTOR', INVALID_ARGUMENT, opening({ name: 'x', value: {}, aggregating: {} })],
    ['INVALID_DESCRIPTOR', INVALID_ARGUMENT, opening({ name: 'x', value: {}, scope: 9 })],
    ['INVALID_DESCRIPTOR', INVALID_ARGUMENT, opening({ name: 'x', value: {}, timeDomain: -1 })],
    ['INVALID_DESCRIPTOR', INVALID_ARGUMENT, opening({ name: 'x', value: {}, ttl: {} })],
    ['INVALID_NAME', INVALID_ARGUMENT, opening({ name: '', value: {} })],
    ['DESCRIPTOR_MISMATCH', FAILED_PRECONDITION, opening({ name: 'value', map: {} })],
    ['WRONG_KIND', INVALID_ARGUMENT, (store) => fixture.client.call('ClearValue', { store, state: 'map' })],
    ['STATE_NOT_FOUND', NOT_FOUND, (store) => fixture.client.call('DropState', { store, state: 'x' })],
    ['NO_REPOSITORY', FAILED_PRECONDITION, (store) => fixture.client.call('TakeCheckpoint', { store })],
    ['STORE_EXISTS', ALREADY_EXISTS, (store) => fixture.client.restore({ store })],
    [
      'CORRUPT_SNAPSHOT',
      status.DATA_LOSS,
      (store) => fixture.client.restore({ store, replace: true }, bytes('no')),
    ],
    [
      'SOURCES_CONFLICT',
      FAILED_PRECONDITION,
      async (store) => {
        const snapshot = await fixture.client.snapshot(store);
        return fixture.client.restore({ store, replace: true }, snapshot, snapshot);
      },
    ],
  ])('%s (case %#)', async (reason, code, call) => {
    const store = await fixture.newStore();
    await fixture.client.execute(store, put('k', 'v'));
    const states = async () => (await fixture.client.call('DescribeStore', { store })).states;
    const before = await states();
    expect(await refusal(call(store))).toMatchObject({ reason, code });
    expect(await states()).toEqual(before);
  });
});

function callAnyhow(rpc, request) {
  return fixture.client.stream(rpc).send(request).finish();
}

const ON_A_STORE =
  'GetValue PutValue ClearValue Execute Scan WatchEvents DescribeStore DropStore DropState Sweep Verify ListTimers';

test.each(ON_A_STORE.split(' '))('%s on a missing store is STORE_NOT_FOUND', async (rpc) => {
  const error = await refusal(callAnyhow(rpc, { store: 'missing', state: 'value' }));
  expect(error).toMatchObject({ reason: 'STORE_NOT_FOUND', code: NOT_FOUND });
});

describe('malformed protobuf', () => {
  const INVALID = { reason: 'INVALID_OPERATION', code: INVALID_ARGUMENT };

  test.each(Object.keys(METHODS))('is refused by %s', async (rpc) => {
    for (const request of [[0xff], [0x0a, 9, 0x61], [0, 0], [0x0f]]) {
      expect(await refusal(callAnyhow(rpc, Buffer.from(request)))).toMatchObject(INVALID);
    }
  });

  test('is refused inside a claim, and as a wrong type or bad text', async () => {
    for (const [rpc, request] of [
      ['Own', field(1, [0x0a, 9])],
      ['Open', Buffer.from([0x08, 1, 0x61])],
      ['Open', Buffer.concat([field(1, 'text'), field(3, field(1, [0xff]))])],
    ]) {
      expect(await refusal(callAnyhow(rpc, request))).toMatchObject(INVALID);
    }
  });

  test('fails one operation in its place, so that a broken Commit commits nothing', async () => {
    const store = await fixture.newStore();
    const owner = await fixture.client.own({ claim: { store } });
    for (const broken of [field(23, [0xff]), field(22, field(1, [0xff]))]) {
      await owner.run({ rollback: {} }, put('k', 'v'));
      const results = await owner
        .send(field(2, broken))
        .send({ operations: [COMMIT] })
        .take(2);
      expect(summary(results)).toEqual(['INVALID_OPERATION', 'TRANSACTION_FAILED']);
    }
    expect(await fixture.read(store, 'k')).toEqual(['done']);
  });
});

test.each([
  ['empty', ''],
  ['dots', '..'],
  ['a path', '../../outside'],
  ['a final newline', 'name\n'],
  ['control characters', '\x1b[2J\0\r\n\x7f\x9b'],
  ['beyond ASCII', `${'x'.repeat(219)}😀\u202e`],
  ['percent signs', '%s%zz%'],
  ['a megabyte', '\x01'.repeat(1 << 20)],
])('a hostile name (%s) is echoed short and printable', async (_what, name) => {
  const { client } = fixture;
  const store = await fixture.newStore();
  const listing = () => readdirSync(`${fixture.server.dataDirectory}/stores`);
  const before = listing();
  for (const [reason, call] of [
    ['INVALID_NAME', () => client.call('Open', { store: name })],
    ['INVALID_NAME', () => client.call('DropStore', { store: name })],
    ['INVALID_NAME', () => client.own({ claim: { store: name } })],
    ['INVALID_NAME', () => client.call('Open', { store, states: [{ name, value: {} }] })],
    ['STATE_NOT_FOUND', () => client.execute(store, { state: name, get: {} })],
    [
      'INVALID_OPERATION',
      () => client.execute(store, { advanceWatermark: { input: `${name}?`, timeMs: 1 } }),
    ],
  ]) {
    expect(await refusal(call())).toMatchObject({
      reason,
      details: expect.stringMatching(/^[ -~]{20,2000}$/),
    });
  }
  expect(listing()).toEqual(before);
});
