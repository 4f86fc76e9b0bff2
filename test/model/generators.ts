// Few keys, short TTLs and small steps of time, so that most operations land on or beside a deadline.
import fc from 'fast-check';
import { stateOf } from './core.js';

const pick = fc.constantFrom;
const between = (min: number, max: number) => fc.noBias(fc.integer({ min, max }));
const weighted = (...choices) =>
  fc.oneof(...choices.map(([weight, arbitrary]) => ({ weight, arbitrary: asArbitrary(arbitrary) })));
const asArbitrary = (value) => (value instanceof fc.Arbitrary ? value : fc.constant(value));
const shape = (fields) =>
  fc.record(Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, asArbitrary(value)])), {
    noNullPrototype: true,
  });
const oneIn = (times: number, value, otherwise = undefined) => weighted([times - 1, otherwise], [1, value]);
const some = (item, minLength: number, maxLength: number) =>
  fc.noBias(fc.array(item, { minLength, maxLength, size: 'max' }));

const key = weighted([8, 'a'], [2, 'a\0'], [1, ''], [1, '\xff']);
const namespace = oneIn(8, '\0', '');
const mapKey = pick('', 'k', 'k\0', 'm1', '\xff');
const value = weighted([1, ''], [4, pick('x', 'y')], [4, between(0, 999).map(String)]);
const ttlMs = weighted([20, between(1, 9)], [1, 40], [1, Number.MAX_SAFE_INTEGER]);
/** Times are relative to the watermark or to the processing clock, when their operation runs. */
const offsetMs = weighted([5, between(0, 9)], [2, between(-8, 0)]);
const inputs = pick([''], [''], ['left', 'right'], ['', 'left']);
/** More than a clear removes at once, and at times more than a slice of cleanup does. */
const many = weighted([4, between(60, 140)], [1, between(380, 600)]);

const KINDS = {
  value: { type: 'value' },
  list: shape({ type: 'list', maxLength: weighted([3, 0], [5, between(1, 5)], [1, 100]) }),
  map: { type: 'map' },
  whole: shape({ type: 'reducing', reducer: pick('sum', 'sum', 'min', 'max'), numberType: 'int64' }),
  real: shape({ type: 'reducing', reducer: pick('sum', 'min', 'max'), numberType: 'double' }),
  stats: { type: 'stats' },
  decay: shape({ type: 'decay', halfLifeMs: between(2, 9) }),
};

function descriptor(name: string) {
  const ttl = shape({
    ttlMs,
    updateType: pick('on-create-and-write', 'on-read-and-write', 'on-create'),
    visibility: oneIn(3, 'return-expired', 'never-return-expired'),
    disableBackground: fc.boolean(),
    keepExpiredInSnapshots: fc.boolean(),
    incrementalEntries: oneIn(4, between(1, 3), 0),
  });
  return shape({
    kind: KINDS[name],
    ttl: weighted([7, ttl], [1, undefined]),
    timeDomain: pick('processing', 'event'),
    notifyOnExpiry: fc.boolean(),
  }).map((fields) => consistent({ name, ...fields }));
}

/** A state that returns expired entries cannot notify, and would show which ones incremental cleanup took. */
export function consistent({ name, ttl, ...fields }) {
  if (ttl?.visibility !== 'return-expired') return stateOf(name, { ...fields, ttl });
  const change = fields.notifyOnExpiry ? { visibility: 'never-return-expired' } : { incrementalEntries: 0 };
  return stateOf(name, { ...fields, ttl: { ...ttl, ...change } });
}

function rangeFields(state: string) {
  const bound = state === 'map' ? oneIn(4, mapKey) : undefined;
  const limit = weighted([2, 0], [3, between(1, 3)]);
  return { type: 'range', from: bound, to: bound, reverse: fc.boolean(), limit, countOnly: oneIn(6, true) };
}

function addressed(state: string, fields) {
  return shape({ state, key, namespace, offsetMs: weighted([3, offsetMs], [1, undefined]), ...fields });
}

function stateOp(state: string) {
  const op = (fields) => addressed(state, fields);
  const read = (fields) => op({ peek: oneIn(5, true), ...fields });
  const write = (fields) =>
    op({ offsetMs: oneIn(60, undefined, offsetMs), ttlMs: oneIn(4, ttlMs), ...fields });
  const clear = [1, op({ type: 'clear' })];
  const range = [6, read(rangeFields(state))];
  const single = (at) => [
    [5, read({ type: 'get', ...at })],
    [8, write({ type: 'put', value, ifAbsent: oneIn(6, true), ifNewer: oneIn(6, true), ...at })],
    [1, op({ type: 'expect', value: oneIn(2, value), ...at })],
  ];
  if (state === 'value') return weighted(clear, ...single({}));
  if (state === 'map')
    return weighted(clear, range, ...single({ mapKey }), [1, op({ type: 'remove', mapKey })]);
  if (state === 'list') {
    const append = write({ type: 'append', values: weighted([12, some(value, 1, 3)], [1, []]) });
    return weighted(clear, range, [9, append], [1, write({ type: 'replace', values: some(value, 0, 3) })]);
  }
  const small = between(-9, 9);
  const term =
    state === 'whole'
      ? oneIn(8, pick(2n ** 63n - 1n, -(2n ** 63n)), small.map(BigInt))
      : oneIn(
          4,
          small.map(BigInt),
          small.map((n) => n / 4),
        );
  return weighted(clear, [4, read({ type: 'get' })], [7, write({ type: 'add', term })]);
}

const timer = { key, namespace, timeDomain: pick('processing', 'event'), offsetMs };
const offset = between(-1, 6).map(BigInt);
const storeOp = weighted(
  [8, shape({ type: 'advanceWatermark', input: between(0, 1), offsetMs: oneIn(6, 'idle', between(-2, 6)) })],
  [3, shape({ type: 'setTimer', ...timer })],
  [1, shape({ type: 'deleteTimer', ...timer })],
  [4, shape({ type: 'pollEvents', limit: oneIn(3, between(1, 2), 0) })],
  [4, shape({ type: 'ackEvents', last: between(1, 8) })],
  [1, shape({ type: 'setPosition', source: pick('s', 't'), offset, expectedOffset: oneIn(3, offset) })],
);

function step(names: string[], mayClaim: boolean) {
  const ops = some(weighted([5, fc.oneof(...names.map(stateOp))], [2, storeOp]), 1, 5);
  const state = fc.oneof(...names.map(descriptor));
  const collections = names.filter((name) => name === 'list' || name === 'map');
  return weighted(
    [
      40,
      shape({
        do: 'run',
        ops,
        via: pick('execute', 'pipeline'),
        end: pick('commit', 'commit', 'rollback', 'stay', 'stay'),
      }),
    ],
    [16, shape({ do: 'pass', byMs: between(1, 5) })],
    [4, shape({ do: 'handleEvents', limit: weighted([1, 0], [1, between(1, 3)]) })],
    [
      3,
      shape({
        do: 'scan',
        state: pick(...names),
        prefix: pick('', 'a', 'a\0', '\xff'),
        limit: between(0, 3),
      }),
    ],
    [3, shape({ do: 'slice', work: between(1, 6) })],
    [2, { do: 'background' }],
    [1, { do: 'sweep' }],
    [2, { do: 'flush' }],
    [1, { do: 'restart' }],
    [1, { do: 'snapshot' }],
    [1, shape({ do: 'restore', isFresh: fc.boolean() })],
    [1, shape({ do: 'stepBack', byMs: pick(3, 8, 600_000, 600_001), restarts: oneIn(3, true) })],
    [3, shape({ do: 'change', state })],
    [1, oneIn(2, shape({ do: 'setInputs', inputs }), shape({ do: 'redeclare', state }))],
    ...collections.flatMap((name) => [
      [2, shape({ do: 'pageThrough', op: addressed(name, rangeFields(name)) })],
      [2, shape({ do: 'fill', count: many, op: addressed(name, { offsetMs, ttlMs: oneIn(3, ttlMs) }) })],
    ]),
    ...(mayClaim
      ? [
          [3, { do: 'claim' }],
          [5, shape({ do: 'runAsOutsider', ops, via: pick('execute', 'pipeline') })],
        ]
      : []),
  );
}

const stateNames = some(pick('value', 'list', 'list', 'map', 'map', ...Object.keys(KINDS)), 1, 3);

export const histories = fc.tuple(stateNames, fc.boolean()).chain(([picked, mayClaim]) => {
  const names = [...new Set(picked)];
  return shape({
    inputs,
    states: fc.tuple(...names.map(descriptor)),
    steps: some(step(names, mayClaim), 0, 160),
  });
});
