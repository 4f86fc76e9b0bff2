// What the compiler must accept and refuse. types.long.test.ts compiles it, and nothing runs it.
import * as ebb from '@ebbstore/client';

declare const client: ebb.Client;

const sum = ebb.reducingState('sum');
const states = {
  clicks: ebb.windowed(sum, { tumbling: '1m', offset: '5s', allowedLateness: '1s' }),
  pages: ebb.windowed(ebb.listState(ebb.string()), { session: '20s', time: 'processing' }),
  sizes: ebb.windowed(ebb.statsState(), { hopping: '7d', every: '1d' }),
  logins: ebb.rolling(sum, { last: '7d', every: '1h' }),
  timed: ebb.rolling(sum, { last: '7d', every: '1h', time: 'event' }),
  byHour: ebb.counterMapState(ebb.int64(), 'max', { ttl: '1d', expiresWhole: true }),
  name: ebb.valueState(ebb.string(), { ttl: '1h', notifyOnExpiry: true }),
};

// @ts-expect-error A value has no windows.
ebb.windowed(states.name, { tumbling: '1m' });
// @ts-expect-error Nor has a sum that decays.
ebb.windowed(ebb.decayState('1m'), { tumbling: '1m' });
// @ts-expect-error A state has one window.
ebb.windowed(states.logins, { tumbling: '1m' });
// @ts-expect-error A window has one type.
ebb.windowed(sum, { tumbling: '1m', session: '1m' });
// @ts-expect-error It needs its slide.
ebb.windowed(sum, { hopping: '1m' });
// @ts-expect-error A session starts at a write.
ebb.windowed(sum, { session: '1m', offset: '1s' });
// @ts-expect-error A list does not roll.
ebb.rolling(ebb.listState(ebb.string()), { last: '1m', every: '1s' });
// @ts-expect-error Only a collection expires whole.
ebb.valueState(ebb.string(), { ttl: '1m', expiresWhole: true });

const store = await client.open('s', states);
(await store.clicks.add('k', 1)) satisfies ebb.Outcome;
(await store.logins.add('k', 1)) satisfies number;
(await store.byHour.add('k', 23, 1)) satisfies number;
// @ts-expect-error In event time it can be late.
(await store.timed.add('k', 1)) satisfies number;
// @ts-expect-error A window's entries have no TTL.
store.clicks.add('k', 1, { ttl: '1m' });
// @ts-expect-error Nor have a list's.
store.pages.append('k', 'a', { ttl: '1m' });
// @ts-expect-error Nor have a rolling aggregate's.
store.logins.touch('k');
// @ts-expect-error A window is only appended to.
store.pages.replace('k', []);
// @ts-expect-error A counter is only added to.
store.byHour.put('k', 23, 1);

ebb
  .defineJob(states)
  .input('clicks', {
    decode: ({ value }: ebb.SourceRecord<{ user: string }>) => value,
    key: ({ user }) => user,
    ordered: ebb.json(),
    onRecord: (_click, { state }) => state.clicks.add(1),
    onLate: ({ user }, { state }) => state.pages.append(user),
  })
  .onExpiry(({ entry }) => entry.timestampMs)
  .onWindow((window) => {
    if (window.state === 'clicks') window.value satisfies number;
    else if (window.state === 'pages') window.value satisfies string[];
    else window.value satisfies ebb.Stats;
  });

const readOnly = await client.openReadOnly('s', states);
(await readOnly.states.name.get('k')) satisfies string | undefined;
// @ts-expect-error It has no writes.
readOnly.logins.add('k', 1);

const reader = ebb.createReader(client, states, { stores: ['s'] });
(await reader.logins.getMany(['k'])) satisfies ebb.Answer<number>[];
(await reader.byHour.getMany([['k', 23]])) satisfies ebb.Answer<number>[];
// @ts-expect-error A map's entry needs its map key.
reader.byHour.getMany(['k']);
// @ts-expect-error A list has no get.
reader.pages;
