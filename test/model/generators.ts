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

export const KEYS = ['a', 'a\0', '', '\xff'];
const key = weighted([8, KEYS[0]], [2, KEYS[1]], [1, KEYS[2]], [1, KEYS[3]]);
const namespace = oneIn(8, '\0', '');
const mapKey = pick('', 'k', 'k\0', 'm1', '\xff');
const value = weighted([1, ''], [4, pick('x', 'y')], [4, between(0, 999).map(String)]);
const ttlMs = weighted([20, between(1, 9)], [1, 40], [1, Number.MAX_SAFE_INTEGER]);
/** Times are relative to the watermark or to the processing clock, when their operation runs. */
const offsetMs = weighted([5, between(0, 9)], [2, between(-8, 0)]);
const inputs = pick([''], [''], ['left', 'right'], ['', 'left']);
/** More than a clear removes at once, and at times more than a slice of cleanup does. */
const many = weighted([4, between(60, 140)], [1, between(380, 600)]);

const list = shape({ type: 'list', maxLength: weighted([3, 0], [5, between(1, 5)], [1, 100]) });
const whole = shape({ type: 'reducing', reducer: pick('sum', 'sum', 'min', 'max'), numberType: 'int64' });
const real = shape({ type: 'reducing', reducer: pick('sum', 'min', 'max'), numberType: 'double' });

/** By the state's name. Those that start with "joint" expire whole, and those with "window" have windows. */
const KINDS = {
  value: { type: 'value' },
  list,
  map: { type: 'map' },
  whole,
  real,
  stats: { type: 'stats' },
  decay: shape({ type: 'decay', halfLifeMs: between(2, 9) }),
  counters: shape({ type: 'map', reducing: whole }),
  'joint-list': list,
  'joint-map': { type: 'map' },
  'joint-counters': shape({ type: 'map', reducing: whole }),
  'window-list': { type: 'list', maxLength: 0 },
  'window-whole': whole,
  'window-real': weighted([1, real], [1, { type: 'stats' }]),
};
const isJoint = (name: string) => name.startsWith('joint');
const isWindowed = (name: string) => name.startsWith('window');
const kindOf = (name: string) => name.split('-').at(-1);

function windowedDescriptor(name: string) {
  return shape({
    kind: KINDS[name],
    timeDomain: pick('processing', 'event', 'event'),
    type: pick(
      'tumbling',
      'hopping',
      'hopping',
      'session',
      'session',
      ...(name === 'window-list' ? [] : ['rolling', 'rolling']),
    ),
    stepMs: between(1, 5),
    steps: oneIn(3, between(10, 14), between(1, 4)),
    moreMs: oneIn(3, between(1, 4), 0),
    offsetMs: oneIn(2, between(1, 4), 0),
    latenessMs: oneIn(2, between(1, 9), 0),
  }).map(({ kind, timeDomain, type, stepMs, steps, moreMs, offsetMs, latenessMs }) => {
    const sizeMs = {
      tumbling: stepMs,
      hopping: steps * stepMs + moreMs,
      session: stepMs,
      rolling: steps * stepMs,
    }[type];
    const window = {
      type,
      sizeMs,
      slideMs: type === 'hopping' || type === 'rolling' ? stepMs : 0,
      offsetMs: type === 'session' ? 0 : offsetMs % stepMs,
      allowedLatenessMs: timeDomain === 'event' && type !== 'rolling' ? latenessMs : 0,
    };
    return stateOf(name, { kind, timeDomain, window });
  });
}

function descriptor(name: string) {
  if (isWindowed(name)) return windowedDescriptor(name);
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
    expiresWhole: isJoint(name) || undefined,
  }).map((fields) => consistent({ name, ...fields }));
}

/** A state that returns expired entries cannot notify or expire whole, and would show which ones incremental cleanup took. */
export function consistent({ name, ttl, ...fields }) {
  if (ttl?.visibility !== 'return-expired') return stateOf(name, { ...fields, ttl });
  const change =
    fields.notifyOnExpiry || fields.expiresWhole
      ? { visibility: 'never-return-expired' }
      : { incrementalEntries: 0 };
  return stateOf(name, { ...fields, ttl: { ...ttl, ...change } });
}

function rangeFields(state: string) {
  const bound = kindOf(state) === 'list' ? undefined : oneIn(4, mapKey);
  const period = oneIn(4, fc.tuple(oneIn(2, between(-8, 4)), oneIn(2, between(-4, 8))));
  const limit = weighted([2, 0], [3, between(1, 3)]);
  return {
    type: 'range',
    from: bound,
    to: bound,
    period,
    reverse: fc.boolean(),
    limit,
    countOnly: oneIn(6, true),
  };
}

function addressed(state: string, fields) {
  return shape({ state, key, namespace, offsetMs: weighted([3, offsetMs], [1, undefined]), ...fields });
}

function stateOp(state: string) {
  const kind = kindOf(state);
  const op = (fields) => addressed(state, fields);
  const read = (fields) => op({ peek: oneIn(5, true), ...fields });
  const ownTtlMs = isJoint(state) || isWindowed(state) ? undefined : oneIn(4, ttlMs);
  const write = (fields) => op({ offsetMs: oneIn(60, undefined, offsetMs), ttlMs: ownTtlMs, ...fields });
  const at = kind === 'map' || kind === 'counters' ? { mapKey } : {};
  const small = between(-9, 9);
  const int64 = oneIn(8, pick(2n ** 63n - 1n, -(2n ** 63n)), small.map(BigInt));
  const double = oneIn(
    4,
    small.map(BigInt),
    small.map((n) => n / 4),
  );
  const add = (term) => write({ type: 'add', term, ...at });
  const append = (values) => write({ type: 'append', values });
  const clear = [1, op({ type: 'clear' })];
  const range = [6, read(rangeFields(state))];
  const get = [5, read({ type: 'get', ...at })];
  if (state === 'window-list') return weighted(clear, range, [20, append(some(value, 1, 3))]);
  if (isWindowed(state))
    return weighted(clear, get, [20, add(kind === 'whole' ? small.map(BigInt) : double)]);

  const touch = [2, write({ type: 'touch', ...(isJoint(state) ? {} : at) })];
  if (kind === 'list') {
    return weighted(
      clear,
      range,
      [9, append(weighted([12, some(value, 1, 3)], [1, []]))],
      [1, write({ type: 'replace', values: some(value, 0, 3) })],
      ...(isJoint(state) ? [touch] : []),
    );
  }
  const ofMap = at.mapKey ? [range, [1, op({ type: 'remove', mapKey })]] : [];
  const writes =
    kind === 'value' || kind === 'map'
      ? [
          [8, write({ type: 'put', value, ifAbsent: oneIn(6, true), ifNewer: oneIn(6, true), ...at })],
          [1, op({ type: 'expect', value: oneIn(2, value), ...at })],
        ]
      : [[8, add(kind === 'whole' || kind === 'counters' ? int64 : double)]];
  return weighted(clear, get, touch, ...ofMap, ...writes);
}

const timer = { key, namespace, timeDomain: pick('processing', 'event'), offsetMs };
const offset = between(-1, 6).map(BigInt);
const storeOp = weighted(
  [8, shape({ type: 'advanceWatermark', input: between(0, 1), offsetMs: oneIn(6, 'idle', between(-2, 6)) })],
  [3, shape({ type: 'setTimer', ...timer })],
  [1, shape({ type: 'deleteTimer', ...timer })],
  [4, shape({ type: 'pollEvents', limit: oneIn(3, between(1, 2), 0) })],
  [4, shape({ type: 'ackEvents', last: between(1, 8) })],
  [1, shape({ type: 'eraseKey', key: pick('a', '', '\xff') })],
  [1, shape({ type: 'setPosition', source: pick('s', 't'), offset, expectedOffset: oneIn(3, offset) })],
);

function step(names: string[], mayClaim: boolean) {
  const ops = some(weighted([5, fc.oneof(...names.map(stateOp))], [2, storeOp]), 1, 5);
  const state = fc.oneof(...names.map(descriptor));
  const rescale = shape({ do: 'rescale', count: between(2, 3), aheadMs: oneIn(4, 0, between(1, 12)) });
  const collections = names.filter((name) => ['list', 'map'].includes(kindOf(name)));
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
    [1, names.some(isWindowed) ? rescale : oneIn(5, rescale, { do: 'flush' })],
    // The model forgets a window that is gone, so its clock cannot go back over one.
    [
      names.some(isWindowed) ? 0 : 1,
      shape({ do: 'stepBack', byMs: pick(3, 8, 600_000, 600_001), restarts: oneIn(3, true) }),
    ],
    [3, shape({ do: 'change', state })],
    [1, oneIn(2, shape({ do: 'setInputs', inputs }), shape({ do: 'redeclare', state }))],
    ...collections.flatMap((name) => [
      [2, shape({ do: 'pageThrough', op: addressed(name, rangeFields(name)) })],
      [
        2,
        shape({
          do: 'fill',
          count: many,
          op: addressed(name, { offsetMs, ttlMs: name === kindOf(name) ? oneIn(3, ttlMs) : undefined }),
        }),
      ],
    ]),
    ...names.filter(isWindowed).map((name) => {
      const write =
        name === 'window-list' ? { type: 'append', values: some(value, 1, 1) } : { type: 'add', term: 1n };
      return [
        2,
        shape({ do: 'spread', op: addressed(name, write), times: between(9, 16), everyMs: between(1, 5) }),
      ];
    }),
    ...(mayClaim
      ? [
          [3, { do: 'claim' }],
          [5, shape({ do: 'runAsOutsider', ops, via: pick('execute', 'pipeline') })],
        ]
      : []),
  );
}

/** Histories of one to three of these states. */
function historiesOf(choices: string[]) {
  return fc.tuple(some(pick(...choices), 1, 3), fc.boolean()).chain(([picked, mayClaim]) => {
    const names = [...new Set(picked)];
    return shape({
      inputs,
      states: fc.tuple(...names.map(descriptor)),
      steps: some(step(names, mayClaim), 0, 160),
    });
  });
}

const NAMES = Object.keys(KINDS);
export const ttlHistories = historiesOf([
  'value',
  'list',
  'list',
  'map',
  'map',
  ...NAMES.filter((name) => !isWindowed(name)),
]);
export const windowHistories = historiesOf([
  ...NAMES.filter(isWindowed),
  ...NAMES.filter(isWindowed),
  'value',
]);
