import { EMPTY_SLICE, type Slice } from '../base/slices/slice.js';
import { type AnyKey, HashedKey, type Key } from '../storage/key-value.js';
import { elementKey, elementPrefix, shardIn } from './encoding/keys.js';
import {
  type CollectionHeader,
  decodeCollectionHeader,
  decodeEntry,
  putCollectionHeader,
  putEntry,
  type Stamp,
  type StoredEntry,
} from './encoding/records.js';
import { type CleanupCause, countEntries } from './metadata.js';
import { isCollection, type State } from './schema/descriptor.js';
import type { Session } from './session.js';
import { addToIndex, canExpire, canStayIndexed, removeFromIndex } from './ttl/expiry-index.js';
import { queueExpiry } from './ttl/expiry-queue.js';
import { discard } from './ttl/garbage.js';
import { deadlineOf } from './ttl/ttl.js';

/** The sub-key of the only entry of a value, reducing or aggregating state. */
export const POINT: Slice = EMPTY_SLICE;

/**
 * All that a state holds under one key and namespace. Operations change entries only through a Cell, which
 * keeps the expiry index, the collection's header and the state's statistics in step with them.
 */
export class Cell {
  private readonly isCollection: boolean;
  readonly key: HashedKey;
  header: CollectionHeader | undefined;
  /** The element key that was built last, since a write follows a read of the same element. */
  private lastSub: Slice | undefined;
  private lastElementKey: HashedKey | undefined;

  constructor(
    readonly session: Session,
    readonly state: State,
    key: AnyKey,
  ) {
    this.key = HashedKey.of(key);
    this.isCollection = isCollection(state);
    const record = this.isCollection ? session.kv.find(this.key) : undefined;
    this.header = record && decodeCollectionHeader(record);
  }

  /** The key prefix of the collection's elements, or undefined if it has none. */
  get prefix(): Key | undefined {
    return this.header && elementPrefix(this.key.text, this.header.generation);
  }

  /** Returns the entry as it is stored, expired or not. */
  load(sub: Slice): StoredEntry | undefined {
    const record = this.isCollection && !this.header ? undefined : this.session.kv.find(this.dataKey(sub));
    this.session.spend(record?.length);
    return record && decodeEntry(record, this.header);
  }

  /** Writes an entry over `previous`, which must be what `load` currently returns for `sub`. */
  store(sub: Slice, previous: StoredEntry | undefined, stamp: Stamp, payload: Slice): void {
    const { session, state } = this;
    if (this.isCollection) this.openHeader();
    if (stamp.renewedMs !== undefined) this.renewWhole(stamp.renewedMs);
    const dataKey = this.dataKey(sub);
    let indexedAtMs = previous?.indexedAtMs;
    if (!previous || !canStayIndexed(previous, stamp)) {
      if (previous) removeFromIndex(session, dataKey, previous);
      indexedAtMs = canExpire(state, stamp) ? addToIndex(session, state, dataKey, stamp) : undefined;
    }
    // The header is written before its element, so that a restore's writes are in key order.
    if (previous) this.count(0, payload.length - previous.payload.length);
    else this.count(1, dataKey.bytes.length + payload.length);
    putEntry(session.kv, dataKey, stamp, indexedAtMs, payload, !previous);
    session.spend(payload.length);
  }

  /** Removes an entry without queuing an expiry event. */
  remove(sub: Slice, entry: StoredEntry): void {
    const dataKey = this.dataKey(sub);
    this.session.kv.delete(dataKey);
    removeFromIndex(this.session, dataKey, entry);
    this.count(-1, -(dataKey.bytes.length + entry.payload.length));
  }

  /** Removes an entry that has expired. */
  expire(sub: Slice, entry: StoredEntry, cause: CleanupCause = 'access'): void {
    const { kv } = this.session;
    this.reportExpiry(sub, entry, cause);
    const bytesBefore = kv.sizeBytes;
    this.remove(sub, entry);
    this.session.cleanupBytes += Math.max(0, kv.sizeBytes - bytesBefore);
  }

  /**
   * Counts an expired entry as cleaned up, and queues its event if the state notifies on expiry. The caller
   * removes or overwrites the entry.
   */
  reportExpiry(sub: Slice, entry: StoredEntry, cause: CleanupCause = 'access'): void {
    const { session, state } = this;
    session.countCleanup(state, cause);
    if (!state.notifyOnExpiry) return;
    const bytesBefore = session.kv.sizeBytes;
    queueExpiry(session, state, {
      dataKey: this.dataKey(sub).text,
      timestampMs: entry.timestampMs,
      expiresAtMs: deadlineOf(state, entry),
      payload: entry.payload.asBuffer(),
    });
    session.cleanupBytes += session.kv.sizeBytes - bytesBefore;
  }

  /** Indexes the entry at its current time, in place of any earlier index record. */
  reindex(sub: Slice, entry: StoredEntry): void {
    const dataKey = this.dataKey(sub);
    removeFromIndex(this.session, dataKey, entry);
    const indexedAtMs = addToIndex(this.session, this.state, dataKey, entry);
    putEntry(this.session.kv, dataKey, entry, indexedAtMs, entry.payload);
  }

  /** Renews a collection that expires whole. Cleanup moves its index records when it meets them. */
  renewWhole(renewedMs: number): void {
    const header = this.openHeader();
    if (renewedMs <= (header.renewedMs ?? -Infinity)) return;
    header.renewedMs = renewedMs;
    if (header.count > 0) putCollectionHeader(this.session.kv, this.key, header);
  }

  /** Empties the collection in constant time, and leaves its elements to be reclaimed. */
  abandon(): void {
    const { header, prefix } = this;
    if (!header || !prefix) return;
    discard(this.session, prefix);
    this.count(-header.count, -header.sizeBytes);
  }

  /** Returns the header, and creates it if there is none. It is stored with the collection's next change. */
  openHeader(): CollectionHeader {
    this.header ??= {
      generation: this.session.takeSerial(),
      count: 0,
      sizeBytes: 0,
      appended: 0,
      renewedMs: undefined,
    };
    return this.header;
  }

  dataKey(sub: Slice): HashedKey {
    if (!this.header) return this.key;
    if (sub !== this.lastSub) this.lastElementKey = elementKey(this.key, this.header.generation, sub);
    this.lastSub = sub;
    return this.lastElementKey as HashedKey;
  }

  private count(entries: number, sizeBytes: number): void {
    if (entries === 0 && sizeBytes === 0) return;
    countEntries(this.session.changeStatistics(this.state), shardIn(this.key), entries, sizeBytes);
    if (!this.header) return;
    const isNew = this.header.count === 0;
    this.header.count += entries;
    this.header.sizeBytes += sizeBytes;
    if (this.header.count > 0) putCollectionHeader(this.session.kv, this.key, this.header, isNew);
    else {
      this.session.kv.delete(this.key);
      this.header = this.lastSub = undefined;
    }
  }
}
