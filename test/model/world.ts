// The model's data: one flat array of entries, which expire the moment that their clock says so.
// It shares no code with the server, and has no index, no laziness and no storage.
import type { Descriptor, Entry, Event, TimeDomain } from './vocabulary.js';

export interface Item {
  readonly state: string;
  readonly key: string;
  readonly namespace: string;
  readonly mapKey?: string;
  /** A list element's number among all that were ever appended. */
  readonly offset?: number;
  readonly value?: string;
  readonly terms?: readonly { term: bigint | number; timeMs: number }[];
  readonly timestampMs: number;
  readonly ttlMs?: number;
}

export interface Timer extends Event {
  readonly timer: { timeDomain: TimeDomain; timeMs: number };
}

export class World {
  states: Record<string, Descriptor> = {};
  items: Item[] = [];
  appended: Record<string, number> = {};
  timers: Timer[] = [];
  expiries: Event[] = [];
  positions: Record<string, bigint> = {};
  inputs: Record<string, { timeMs?: number; isIdle?: boolean }> = {};
  watermarkMs: number | undefined;
  eventClockMs: number | undefined;
  nowMs = 0;

  /** Fields are replaced and never changed in place, so a shallow copy is a snapshot. */
  copy(): World {
    return Object.assign(new World(), this);
  }

  clockOf(state: Descriptor): number {
    return state.timeDomain === 'event' ? (this.eventClockMs ?? -Infinity) : this.nowMs;
  }

  deadlineOf(item: Item): number {
    const ttlMs = item.ttlMs ?? this.states[item.state].ttl?.ttlMs;
    return ttlMs === undefined ? Infinity : Math.min(item.timestampMs + ttlMs, Number.MAX_SAFE_INTEGER);
  }

  isExpired(item: Item): boolean {
    return this.deadlineOf(item) <= this.clockOf(this.states[item.state]);
  }

  /** Removes items. Those that had expired by `asOfMs` are told of. */
  remove(items: Item[], asOfMs: number): void {
    if (items.length === 0) return;
    const gone = new Set(items);
    this.items = this.items.filter((item) => !gone.has(item));
    const told = items.filter(
      (item) => this.states[item.state].notifyOnExpiry && this.deadlineOf(item) <= asOfMs,
    );
    this.expiries = this.expiries.concat(
      told.map((item) => ({
        key: item.key,
        namespace: item.namespace,
        expiry: { state: item.state, entry: this.entryOf(item, this.deadlineOf(item)) },
      })),
    );
  }

  cleanUp(isCleaned: (state: Descriptor) => boolean): void {
    this.remove(
      this.items.filter((item) => isCleaned(this.states[item.state]) && this.isExpired(item)),
      Infinity,
    );
  }

  /** Only a state that returns expired entries can tell when cleanup runs. */
  expire(): void {
    this.cleanUp((state) => state.ttl?.visibility !== 'return-expired');
  }

  setTime(nowMs: number): void {
    this.nowMs = nowMs;
    this.expire();
  }

  moveWatermark(): void {
    const inputs = Object.values(this.inputs);
    const active = inputs.filter(({ isIdle }) => !isIdle).map(({ timeMs }) => timeMs);
    const reported = inputs.flatMap(({ timeMs }) => timeMs ?? []);
    if (reported.length === 0 || active.includes(undefined)) return;
    const timeMs = active.length > 0 ? Math.min(...active) : Math.max(...reported);
    this.watermarkMs = Math.max(this.watermarkMs ?? -Infinity, timeMs);
  }

  moveEventClock(): void {
    if (this.watermarkMs === undefined) return;
    const stops = this.timers
      .filter(({ timer }) => timer.timeDomain === 'event')
      .map(({ timer }) => timer.timeMs - 1);
    this.eventClockMs = Math.max(this.eventClockMs ?? -Infinity, Math.min(this.watermarkMs, ...stops));
    this.expire();
  }

  dueEvents(): Event[] {
    const clocks = { event: this.watermarkMs ?? -Infinity, processing: this.nowMs };
    return [...this.timers.filter(({ timer }) => timer.timeMs <= clocks[timer.timeDomain]), ...this.expiries];
  }

  declare(state: Descriptor): void {
    this.cleanUp(({ name }) => name === state.name);
    this.states = { ...this.states, [state.name]: state };
    this.remove(this.beyondCap(state), -Infinity);
    this.expire();
  }

  drop(name: string): void {
    const { [name]: _dropped, ...others } = this.states;
    this.items = this.items.filter(({ state }) => state !== name);
    this.expiries = this.expiries.filter(({ expiry }) => expiry.state !== name);
    this.states = others;
  }

  setInputs(names: string[]): void {
    this.inputs = Object.fromEntries(names.map((name) => [name, this.inputs[name] ?? {}]));
    this.moveWatermark();
    this.moveEventClock();
  }

  beyondCap({ name, kind }: Descriptor): Item[] {
    if (kind.type !== 'list' || kind.maxLength === 0) return [];
    return this.items.filter(
      (item) => item.state === name && item.offset < this.appended[listOf(item)] - kind.maxLength,
    );
  }

  entryOf(item: Item, readAtMs: number): Entry {
    const deadlineMs = this.deadlineOf(item);
    return {
      content: item.value ?? fold(this.states[item.state], item.terms, readAtMs),
      mapKey: item.mapKey,
      timestampMs: item.timestampMs,
      expiresAtMs: deadlineMs === Infinity ? undefined : deadlineMs,
    };
  }
}

export function listOf({ state, key, namespace }: Pick<Item, 'state' | 'key' | 'namespace'>): string {
  return JSON.stringify([state, key, namespace]);
}

export function fold({ kind }: Descriptor, terms: Item['terms'], readAtMs: number): Entry['content'] {
  const total = (numbers) => numbers.reduce((a, b) => a + b);
  if (kind.type === 'decay') {
    const asOfMs = Math.max(readAtMs, ...terms.map(({ timeMs }) => timeMs));
    return total(terms.map(({ term, timeMs }) => Number(term) / 2 ** ((asOfMs - timeMs) / kind.halfLifeMs)));
  }
  const isWhole = kind.type === 'reducing' && kind.numberType === 'int64';
  const numbers = terms.map(({ term }) => (isWhole ? term : Number(term)));
  const sum = total(numbers);
  const sorted = numbers.toSorted((a, b) => Number(a - b));
  const [min, max] = [sorted[0], sorted.at(-1)];
  if (kind.type === 'reducing') return { sum, min, max }[kind.reducer];
  const count = numbers.length;
  const mean = sum / count;
  return { count, sum, min, max, mean, variance: total(numbers.map((n) => (n - mean) ** 2)) / count };
}
