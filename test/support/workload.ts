// A seeded stream of writes that reaches every kind of record in a snapshot.
import { bytes } from './contents.js';
import { seededRandom } from './seeded-random.js';

const renewedByReads = { ttlMs: 400, updateType: 'UPDATE_TYPE_ON_READ_AND_WRITE' };

export const MIXED_STATES = [
  { name: 'value', value: {}, ttl: renewedByReads, codec: 'string' },
  { name: 'notifying', map: {}, ttl: { ttlMs: 150 }, notifyOnExpiry: true },
  { name: 'kept', value: {}, ttl: { ttlMs: 100, cleanup: { keepExpiredInSnapshots: true } } },
  { name: 'capped', list: { maxLength: 4 }, ttl: renewedByReads },
  { name: 'list', list: {} },
  { name: 'sum', reducing: { reducer: 'REDUCER_SUM' }, ttl: { ttlMs: 300 }, timeDomain: 'TIME_DOMAIN_EVENT' },
  { name: 'stats', aggregating: { stats: {} } },
  { name: 'decay', aggregating: { decay: { halfLifeMs: 100 } } },
  { name: 'offsets', list: {}, scope: 'SCOPE_OPERATOR_SPLIT', ttl: renewedByReads },
  { name: 'rules', map: {}, scope: 'SCOPE_BROADCAST' },
];

export class Workload {
  readonly random: (below: number) => number;
  private nowMs = 0;
  private offset = 0;

  constructor(
    private readonly store: string,
    seed: number,
  ) {
    this.random = seededRandom(seed);
  }

  open(client) {
    return client.call('Open', { store: this.store, states: MIXED_STATES, options: { manualClock: true } });
  }

  async step(client, operations = 25): Promise<void> {
    const { random, store } = this;
    this.nowMs += random(60);
    const results = await client.execute(
      store,
      { setClock: { timeMs: this.nowMs } },
      ...Array.from({ length: operations }, () => this.operation()),
      { advanceWatermark: { timeMs: this.nowMs - 50 } },
      { setPosition: { source: 'topic', offset: ++this.offset } },
      { pollEvents: { limit: 1 + random(4) } },
    );
    await client.execute(store, {
      ackEvents: { tokens: results.at(-1).events.events.map(({ token }) => token) },
    });

    const rare = random(12);
    if (rare === 0) await client.call('Sweep', { store });
    if (rare === 1) await client.call('DropState', { store, state: this.pick(MIXED_STATES).name });
    if (rare === 1) await client.call('Open', { store, states: MIXED_STATES, update: true });
    if (rare === 2) {
      const capped = {
        name: 'capped',
        list: { maxLength: 1 + random(6) },
        ttl: { ...renewedByReads, ttlMs: 100 + random(600) },
      };
      await client.call('Open', { store, states: [capped], update: true });
    }
  }

  private pick<T>(items: T[]): T {
    return items[this.random(items.length)] as T;
  }

  private operation() {
    const { random } = this;
    const at = {
      key: this.pick([bytes(''), bytes('a'), bytes('b'), Buffer.of(0, 255)]),
      namespace: bytes(this.pick(['', '', 'n'])),
    };
    const value = Buffer.of(random(256), random(256));
    const mapKey = bytes(this.pick(['', 'x', 'y']));
    const ttlMs = this.pick([undefined, undefined, 50 + random(500)]);
    const timer = { timeDomain: 1 + random(2), timeMs: 100 * (Math.floor(this.nowMs / 100) + random(4)) };
    return this.pick([
      { ...at, state: this.pick(['value', 'kept']), put: { value }, ttlMs },
      { ...at, state: 'value', get: {} },
      { ...at, state: 'notifying', put: { mapKey, value }, ttlMs },
      { ...at, state: 'notifying', remove: { mapKey } },
      { ...at, state: 'capped', append: { values: Array(1 + random(3)).fill(value) }, ttlMs },
      { ...at, state: 'capped', range: { limit: 1 + random(3) } },
      { ...at, state: 'list', append: { values: Array(this.pick([1, 1, 40])).fill(value) } },
      { ...at, state: this.pick(['list', 'capped']), replace: { values: [value] } },
      { ...at, state: this.pick(['value', 'notifying', 'capped', 'list', 'stats']), clear: {} },
      {
        ...at,
        state: 'sum',
        add: { int64Value: String(2n ** 54n + 1n) },
        eventTimeMs: this.nowMs - random(40),
      },
      { ...at, state: this.pick(['stats', 'decay']), add: { doubleValue: random(1000) / 7 } },
      { state: 'offsets', ...this.pick([{ append: { values: [value] } }, { range: { limit: 1 } }]) },
      { state: 'rules', ...this.pick([{ put: { mapKey, value } }, { remove: { mapKey } }]) },
      { ...at, setTimer: timer },
      { ...at, deleteTimer: timer },
    ]);
  }
}
