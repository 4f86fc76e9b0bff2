// What an operation on a state does, as docs/guides/state-and-ttl.md says it.
import { pageOf } from './pages.js';
import { type Answer, type Descriptor, DONE, LATE, type Op, Refusal } from './vocabulary.js';
import { compare, fold, type Item, listOf, type World } from './world.js';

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
    this.address = { state: op.state, key: op.key, namespace: op.namespace };
    this.clockMs = world.clockOf(this.state);
    this.timeMs = world.timeOf(op);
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
    if (!this.isLate(old, item) && typeof sum === 'bigint' && BigInt.asIntN(64, sum) !== sum) {
      throw new Refusal('NUMBER_OVERFLOW');
    }
    return this.store(old, item) ? { type: 'entry', entry: this.world.entryOf(item, this.timeMs) } : LATE;
  }

  touch(): Answer {
    this.requireEventTime();
    const old = this.state.expiresWhole ? this.all()[0] : this.single();
    if (!old || !this.isLive(old)) return { type: 'absent' };
    this.renew(old, this.op.ttlMs);
    this.world.expire();
    return DONE;
  }

  append(): Answer {
    const { world, op } = this;
    this.requireEventTime();
    if (op.values.length === 0) return DONE;
    const item = this.created();
    if (world.isExpired(item)) return LATE;
    this.join(item);
    const list = listOf(this.address);
    const first = world.appended[list] ?? 0;
    world.items = world.items.concat(op.values.map((value, at) => ({ ...item, value, offset: first + at })));
    world.appended = { ...world.appended, [list]: first + op.values.length };
    world.remove(world.beyondCap(this.state), this.asOfMs);
    return DONE;
  }

  replace(): Answer {
    if (this.op.values.length === 0) return this.clear();
    this.requireEventTime();
    if (this.world.isExpired({ ...this.created(), renewedMs: undefined })) return LATE;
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
    const { from, to } = this.op;
    return pageOf(
      this.op,
      this.seen,
      this.all().filter((item) => this.isVisible(item) && !(item.mapKey < from) && !(item.mapKey >= to)),
      (a, b) => compare(a.mapKey ?? a.offset, b.mapKey ?? b.offset),
      (item) => this.read(item),
    );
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
    else if (!this.op.peek && this.state.ttl?.updateType === 'on-read-and-write') shown = this.renew(item);
    return world.entryOf(shown, this.timeMs);
  }

  /** When processing time has gone back, so do the terms, together. */
  private termsOf({ terms }: Item): Item['terms'] {
    if (this.state.timeDomain === 'event') return terms;
    const aheadMs = Math.max(0, ...terms.map(({ timeMs }) => timeMs - this.timeMs));
    return terms.map(({ term, timeMs }) => ({ term, timeMs: timeMs - aheadMs }));
  }

  private created(): Item {
    const { mapKey, ttlMs } = this.op;
    return { ...this.address, mapKey, timestampMs: this.timeMs, ttlMs, renewedMs: this.renewalByWrite() };
  }

  /** What a collection that expires whole counts from after this write. */
  private renewalByWrite(): number | undefined {
    if (!this.state.expiresWhole) return undefined;
    const live = this.all().find((item) => this.isLive(item));
    if (!live) return this.timeMs;
    return this.state.ttl?.updateType === 'on-create'
      ? live.renewedMs
      : Math.max(live.renewedMs, this.timeMs);
  }

  /** Makes a collection that expires whole ready for a new item. */
  private join({ renewedMs }: Item): void {
    if (renewedMs === undefined) return;
    this.world.remove(
      this.all().filter((item) => !this.isLive(item)),
      this.asOfMs,
    );
    this.change(this.all(), { renewedMs });
  }

  /** Gives the item as it is afterwards. */
  private renew(item: Item, ttlMs = item.ttlMs): Item {
    const { expiresWhole } = this.state;
    const fields = expiresWhole
      ? { renewedMs: Math.max(item.renewedMs, this.timeMs) }
      : { timestampMs: this.newTimestamp(item), ttlMs };
    this.change(expiresWhole ? this.all() : [item], fields);
    return { ...item, ...fields };
  }

  private change(items: Item[], fields: Partial<Item>): void {
    const changed = new Set(items);
    this.world.items = this.world.items.map((item) => (changed.has(item) ? { ...item, ...fields } : item));
  }

  private newTimestamp({ timestampMs }: Item): number {
    return this.state.timeDomain === 'event' ? Math.max(timestampMs, this.timeMs) : this.timeMs;
  }

  private rewritten(item: Item): Item {
    const { ttl, expiresWhole } = this.state;
    if (ttl?.updateType === 'on-create' && !expiresWhole && this.isLive(item)) return item;
    return { ...this.created(), timestampMs: this.newTimestamp(item) };
  }

  private isLate(old: Item | undefined, item: Item): boolean {
    return !(old && this.isLive(old)) && this.world.isExpired(item);
  }

  /** False if the write is late. */
  private store(old: Item | undefined, item: Item): boolean {
    const { world } = this;
    if (this.isLate(old, item)) return false;
    world.remove(old ? [old] : [], this.asOfMs);
    this.join(item);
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
