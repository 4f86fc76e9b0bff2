// What an operation on a state does, as docs/state-and-ttl.md says it.
import assert from 'node:assert/strict';
import { type Answer, type Descriptor, DONE, type Op, Refusal } from './vocabulary.js';
import { fold, type Item, listOf, type World } from './world.js';

const LATE: Answer = { type: 'late' };

/** Where the page that gave each token ended. */
const cursors = new Map<string, Item | undefined>();

export class StateOperation {
  private readonly state: Descriptor;
  private readonly address: Pick<Item, 'state' | 'key' | 'namespace'>;
  private readonly clockMs: number;
  /** What a write is stamped with. */
  private readonly timeMs: number;
  /** When expiry is judged. */
  private readonly asOfMs: number;

  /** `seen` is the real answer, from which the model takes only where a page ends. */
  constructor(
    private readonly world: World,
    private readonly op: Op,
    private readonly seen?: Answer,
  ) {
    this.state = world.states[op.state];
    if (!this.state) throw new Refusal('STATE_NOT_FOUND');
    this.address = { state: op.state, key: op.key, namespace: op.namespace };
    this.clockMs = world.clockOf(this.state);
    this.timeMs = this.state.timeDomain === 'event' ? (op.eventTimeMs ?? this.clockMs) : this.clockMs;
    this.asOfMs = Math.max(this.timeMs, this.clockMs);
  }

  get(): Answer {
    const item = this.single();
    return item && this.isVisible(item) ? { type: 'entry', entry: this.read(item) } : DONE;
  }

  expect(): Answer {
    const item = this.single();
    if ((item && this.isLive(item) ? item.value : undefined) === this.op.value) return DONE;
    throw new Refusal('EXPECTATION_FAILED');
  }

  put(): Answer {
    const { ifAbsent, ifNewer, value } = this.op;
    if (ifNewer && this.state.timeDomain !== 'event') throw new Refusal('INVALID_OPERATION');
    this.requireEventTime();
    const old = this.single();
    const isLive = old && this.isLive(old);
    if (isLive && (ifAbsent || (ifNewer && old.timestampMs > this.timeMs))) return { type: 'exists' };
    const item = { ...(isLive ? this.rewritten(old) : this.created()), value };
    return this.store(old, item) ? DONE : LATE;
  }

  add(): Answer {
    this.requireEventTime();
    const old = this.single();
    const goesOn = old && this.isVisible(old);
    const terms = [...(goesOn ? this.termsOf(old) : []), { term: this.op.term, timeMs: this.timeMs }];
    const item = { ...(goesOn ? this.rewritten(old) : this.created()), terms };
    const sum = fold(this.state, terms, this.timeMs);
    const isRefusedAsLate = !(old && this.isLive(old)) && this.world.isExpired(item);
    if (!isRefusedAsLate && typeof sum === 'bigint' && BigInt.asIntN(64, sum) !== sum) {
      throw new Refusal('NUMBER_OVERFLOW');
    }
    return this.store(old, item) ? { type: 'entry', entry: this.world.entryOf(item, this.timeMs) } : LATE;
  }

  append(): Answer {
    const { world, op } = this;
    this.requireEventTime();
    if (op.values.length === 0) return DONE;
    if (world.isExpired(this.created())) return LATE;
    const list = listOf(this.address);
    const first = world.appended[list] ?? 0;
    world.items = world.items.concat(
      op.values.map((value, at) => ({ ...this.created(), value, offset: first + at })),
    );
    world.appended = { ...world.appended, [list]: first + op.values.length };
    world.remove(world.beyondCap(this.state), this.asOfMs);
    return DONE;
  }

  replace(): Answer {
    if (this.op.values.length === 0) return this.clear();
    this.requireEventTime();
    if (this.world.isExpired(this.created())) return LATE;
    this.clear();
    return this.append();
  }

  remove(): Answer {
    const item = this.single();
    this.world.remove(item ? [item] : [], this.asOfMs);
    return DONE;
  }

  clear(): Answer {
    this.world.remove(this.all(), this.asOfMs);
    return DONE;
  }

  range(): Answer {
    const { from, to, reverse, limit, countOnly, pageToken } = this.op;
    const order = (a: Item, b: Item) => {
      const [x, y] = [a.mapKey ?? a.offset, b.mapKey ?? b.offset];
      return (x < y ? -1 : x > y ? 1 : 0) * (reverse ? -1 : 1);
    };
    const cursor = cursors.get(pageToken);
    const rest = this.all()
      .filter((item) => this.isVisible(item) && !(item.mapKey < from) && !(item.mapKey >= to))
      .filter((item) => !cursor || order(cursor, item) < 0)
      .sort(order);
    // A page may be short, but then it must have a next one.
    const nextPageToken = this.seen?.nextPageToken ?? '';
    const page = rest.slice(0, nextPageToken ? this.seen.count : this.seen ? Infinity : limit || Infinity);
    assert(!limit || page.length <= limit, 'A range ended early, or a page is over its limit');
    if (nextPageToken) cursors.set(nextPageToken, page.at(-1) ?? cursor);
    const entries = countOnly ? [] : page.map((item) => this.read(item));
    return { type: 'page', entries, count: page.length, nextPageToken };
  }

  private all(): Item[] {
    const { state, key, namespace } = this.address;
    return this.world.items.filter(
      (item) => item.state === state && item.key === key && item.namespace === namespace,
    );
  }

  private single(): Item | undefined {
    return this.all().find(({ mapKey }) => mapKey === this.op.mapKey);
  }

  private isLive(item: Item): boolean {
    return this.world.deadlineOf(item) > this.asOfMs;
  }

  /** The world holds entries that are expired on its clocks only where reads may return them. */
  private isVisible(item: Item): boolean {
    return this.isLive(item) || this.world.isExpired(item);
  }

  private read(item: Item) {
    const { world } = this;
    let shown = item;
    if (!this.op.peek && !this.isLive(item)) world.remove([item], this.asOfMs);
    else if (!this.op.peek && this.state.ttl?.updateType === 'on-read-and-write') {
      shown = this.renewed(item);
      world.items = world.items.map((other) => (other === item ? shown : other));
    }
    return world.entryOf(shown, this.timeMs);
  }

  /** When processing time has gone back, so do the terms, together. */
  private termsOf({ terms }: Item): Item['terms'] {
    if (this.state.timeDomain === 'event') return terms;
    const aheadMs = Math.max(0, ...terms.map(({ timeMs }) => timeMs - this.timeMs));
    return terms.map(({ term, timeMs }) => ({ term, timeMs: timeMs - aheadMs }));
  }

  private created(): Item {
    return { ...this.address, mapKey: this.op.mapKey, timestampMs: this.timeMs, ttlMs: this.op.ttlMs };
  }

  private renewed(item: Item): Item {
    const floorMs = this.state.timeDomain === 'event' ? item.timestampMs : -Infinity;
    return { ...item, timestampMs: Math.max(floorMs, this.timeMs) };
  }

  private rewritten(item: Item): Item {
    if (this.state.ttl?.updateType === 'on-create' && this.isLive(item)) return item;
    return { ...this.renewed(item), ttlMs: this.op.ttlMs };
  }

  /** False if the write is late. */
  private store(old: Item | undefined, item: Item): boolean {
    const { world } = this;
    if (!(old && this.isLive(old)) && world.isExpired(item)) return false;
    world.remove(old ? [old] : [], this.asOfMs);
    world.items = [...world.items, item];
    world.expire();
    return true;
  }

  private requireEventTime(): void {
    if (this.state.timeDomain === 'event' && this.op.eventTimeMs === undefined) {
      throw new Refusal('EVENT_TIME_REQUIRED');
    }
  }
}
