// The model's data: one flat array of entries, which expire the moment that their clock says so.
// It shares no code with the server, and has no index, no laziness and no storage.
import type { Descriptor, Entry, Event, Op, TimeDomain } from './vocabulary.js';
import { type Bounds, type Change, pass, type Rule, type Window, type Write, writesAt } from './windows.js';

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
  /** In a collection that expires whole: its last renewal. */
  readonly renewedMs?: number;
}

export interface Timer extends Event {
  readonly timer: { timeDomain: TimeDomain; timeMs: number };
}

export class World {
  states: Record<string, Descriptor> = {};
  items: Item[] = [];
  appended: Record<string, number> = {};
  timers: Timer[] = [];
  windows: Window[] = [];
  /** Expiries and closed windows, oldest first. */
  queued: Event[] = [];
  positions: Record<string, bigint> = {};
  inputs: Record<string, { timeMs?: number; isIdle?: boolean }> = {};
  watermarkMs: number | undefined;
  eventClockMs: number | undefined;
  /** The watermarks that keys have brought through a merge. */
  floors: Record<string, number> = {};
  nowMs = 0;

  /** Fields are replaced and never changed in place, so a shallow copy is a snapshot. */
  copy(): World {
    return Object.assign(new World(), this);
  }

  clockOf(state: Descriptor): number {
    return state.timeDomain === 'event' ? (this.eventClockMs ?? -Infinity) : this.nowMs;
  }

  windowClockOf({ state, key }: { state: string; key: string }): number {
    const floorMs = this.states[state].timeDomain === 'event' ? this.floors[key] : undefined;
    return Math.max(this.clockOf(this.states[state]), floorMs ?? -Infinity);
  }

  /** What a write is stamped with. */
  timeOf({ state, eventTimeMs }: Op): number {
    const clockMs = this.clockOf(this.states[state]);
    return this.states[state].timeDomain === 'event' ? (eventTimeMs ?? clockMs) : clockMs;
  }

  deadlineOf(item: Item): number {
    const ttlMs = item.ttlMs ?? this.states[item.state].ttl?.ttlMs;
    return ttlMs === undefined
      ? Infinity
      : Math.min((item.renewedMs ?? item.timestampMs) + ttlMs, Number.MAX_SAFE_INTEGER);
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
    this.queued = this.queued.concat(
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
    this.changeWindows(pass(this.windows, (window) => this.windowClockOf(window)));
  }

  /** These keys come from a store whose watermark and event clock were at this time. */
  moveAhead(keys: string[], timeMs: number): void {
    for (const key of keys)
      this.floors = { ...this.floors, [key]: Math.max(this.floors[key] ?? timeMs, timeMs) };
    const isAhead = ({ key, state }: Item) => keys.includes(key) && this.states[state].timeDomain === 'event';
    this.remove(
      this.items.filter((item) => isAhead(item) && this.deadlineOf(item) <= timeMs),
      Infinity,
    );
    this.expire();
  }

  changeWindows({ windows, fired }: Change): void {
    this.windows = windows;
    this.queued = this.queued.concat(
      fired.map(({ state, key, namespace, startMs, endMs, writes, isLate }) => {
        const entries =
          this.states[state].kind.type === 'list'
            ? writes.map(elementOf)
            : [aggregateOf(this.states[state], { startMs, endMs }, writes)];
        return { key, namespace, window: { state, startMs, endMs, entries, isLate } };
      }),
    );
  }

  /** What a scan shows, in order for each key and namespace. */
  stored(name: string): { key: string; namespace: string; entry: Entry }[] {
    const state = this.states[name];
    if (!state.window) {
      return this.items
        .filter((item) => item.state === name)
        .sort((a, b) => a.offset - b.offset || compare(a.mapKey, b.mapKey))
        .map((item) => ({
          key: item.key,
          namespace: item.namespace,
          entry: this.entryOf(item, this.clockOf(state)),
        }));
    }
    const ours = this.windows.filter((window) => window.state === name);
    return [...new Set(ours.map(listOf))].flatMap((list) => {
      const windows = ours.filter((window) => listOf(window) === list);
      const [{ key, namespace }] = windows;
      return storedEntries(state, windows).map((entry) => ({ key, namespace, entry }));
    });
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
    return [...this.timers.filter(({ timer }) => timer.timeMs <= clocks[timer.timeDomain]), ...this.queued];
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
    this.windows = this.windows.filter(({ state }) => state !== name);
    this.queued = this.queued.filter(({ expiry, window }) => (expiry ?? window).state !== name);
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

export function compare(a: string | number = '', b: string | number = ''): number {
  return a < b ? -1 : Number(a > b);
}

export function ruleOf({ window, timeDomain }: Descriptor): Rule {
  return { ...window, latenessMs: window.allowedLatenessMs, isEventTime: timeDomain === 'event' };
}

export function elementOf({ content, timeMs }: Write): Entry {
  return { content, mapKey: undefined, timestampMs: timeMs, expiresAtMs: undefined };
}

export function aggregateOf(state: Descriptor, { startMs, endMs }: Bounds, writes: readonly Write[]): Entry {
  const terms = writes.map(({ content, timeMs }) => ({ term: content as bigint | number, timeMs }));
  return { ...elementOf({ content: fold(state, terms, 0), timeMs: startMs }), window: { startMs, endMs } };
}

/** Of one key and namespace: a list's elements, or an aggregate for each session or pane. */
function storedEntries(state: Descriptor, windows: Window[]): Entry[] {
  const writes = writesAt(windows, windows[0]);
  if (state.kind.type === 'list') return writes.map(elementOf);
  const { type, sizeMs, slideMs, offsetMs } = state.window;
  let paneMs = sizeMs;
  while (sizeMs % paneMs !== 0 || slideMs % paneMs !== 0) paneMs--;
  const starts = new Set(
    writes.map(({ timeMs }) => Math.floor((timeMs - offsetMs) / paneMs) * paneMs + offsetMs),
  );
  const parts =
    type === 'session'
      ? windows.toSorted((a, b) => a.startMs - b.startMs)
      : [...starts].map((startMs) => ({ startMs, endMs: startMs + paneMs }));
  return parts.map((part) =>
    aggregateOf(
      state,
      part,
      writes.filter(({ timeMs }) => part.startMs <= timeMs && timeMs < part.endMs),
    ),
  );
}

export function fold(state: Descriptor, terms: Item['terms'], readAtMs: number): Entry['content'] {
  const kind = state.kind.type === 'map' ? state.kind.reducing : state.kind;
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
