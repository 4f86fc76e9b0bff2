import { arraySource, connect, createWorker, defineJob, SKIP } from '@ebbstore/client';
import { bytes } from '../server/fixture.js';

export const EVENT = 'TIME_DOMAIN_EVENT';
export const SECRET_KEY = 'secret-key';
export const SECRET_VALUE = 'secret-value';

const lazily = { ttlMs: 1000, cleanup: { disableBackground: true } };

const STATES = [
  { name: 'kept', value: {} },
  { name: 'lazy', value: {}, ttl: lazily },
  { name: 'brief', value: {}, ttl: { ttlMs: 1000 } },
  { name: 'told', value: {}, ttl: lazily, notifyOnExpiry: true },
  { name: 'timed', value: {}, ttl: { ttlMs: 10_000 }, timeDomain: EVENT },
  { name: 'windowed', list: {}, window: { type: 'WINDOW_TYPE_TUMBLING', sizeMs: 2000 } },
];

export function puts(state: string, count: number, more = {}, from = 0) {
  const put = { value: bytes(SECRET_VALUE) };
  return Array.from({ length: count }, (_, n) => ({
    state,
    key: bytes(`${SECRET_KEY}-${from + n}`),
    put,
    ...more,
  }));
}

export const timer = (timeDomain, timeMs, key = SECRET_KEY) => ({
  key: bytes(key),
  setTimer: { timeDomain, timeMs },
});

/** Gives a store something for each metric to count. */
export async function exercise(client, store: string): Promise<void> {
  await client.call('Open', { store, states: STATES, options: { manualClock: true } });
  const run = (...operations) => client.execute(store, ...operations);
  await run(...puts('kept', 7), ...puts('lazy', 5), ...puts('brief', 11), ...puts('told', 3));
  await run({ state: 'windowed', append: { values: [bytes(SECRET_VALUE)] } });
  await run(
    timer(EVENT, 50_001),
    timer(EVENT, 55_000),
    timer(EVENT, 999_000),
    timer('TIME_DOMAIN_PROCESSING', 5),
  );
  await run({ setClock: { timeMs: 100_000 } }, { advanceWatermark: { timeMs: 60_000 } });
  // The first timer holds the event clock at 50 s.
  await run(...puts('timed', 2, { eventTimeMs: 47_000 }), ...puts('timed', 1, { eventTimeMs: 20_000 }, 2));
  await run({ state: 'lazy', key: bytes(`${SECRET_KEY}-0`), get: {} }, { pollEvents: {} });
}

/** Handles two records, skips one, and rejects three as late and one as unreadable. The newest is at 9 s. */
export async function runJob(address: string, store: string): Promise<void> {
  const job = defineJob({})
    .input('clicks', {
      decode: ({ value }) => value,
      key: () => 'k',
      time: (timeMs) => timeMs,
      onRecord() {},
    })
    .onRejected(() => {});
  const client = connect(address);
  const clicks = arraySource([5000, SKIP, 9000, 1, 2, 3, 'soon']);
  await createWorker(client, job, { store, sources: { clicks } }).run();
  await client.close();
}
