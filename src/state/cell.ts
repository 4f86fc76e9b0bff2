import type { Key } from '../storage/key-value.js';
import { elementPrefix, shardIn } from './encoding/keys.js';
import {
  decodeEntry,
  decodeHead,
  encodeEntry,
  encodeHead,
  type Head,
  type Stamp,
  type StoredEntry,
} from './encoding/records.js';
import { type CleanupCause, countEntries } from './metadata.js';
import { isCollection, type State } from './schema/descriptor.js';
import type { Session } from './session.js';
import { canStayFiled, file, unfile } from './ttl/expiry-index.js';
import { queueExpiry } from './ttl/expiry-queue.js';
import { discard } from './ttl/garbage.js';
import { deadlineOf } from './ttl/ttl.js';

/** The sub-key of the only entry of a value, reducing or aggregating state. */
export const POINT: Key = '';

/**
 * All that a state holds under one key and namespace. Every change to an entry goes through here,
 * which keeps the index, the collection's head and the state's tally in step with it.
 */
export class Cell {
  private readonly isCollection: boolean;
  head: Head | undefined;

  constructor(
    readonly session: Session,
    readonly state: State,
    readonly key: Key,
  ) {
    this.isCollection = isCollection(state);
    const record = this.isCollection ? session.kv.get(key) : undefined;
    this.head = record && decodeHead(record);
  }

  /** What the keys of the collection's elements start with, if it has any. */
  get prefix(): Key | undefined {
    return this.head && elementPrefix(this.key, this.head.generation);
  }

  /** The entry as it is stored, expired or not. */
  load(sub: Key): StoredEntry | undefined {
    const record = this.isCollection && !this.head ? undefined : this.session.kv.get(this.dataKey(sub));
    this.session.spend(record?.length);
    return record && decodeEntry(record);
  }

  /** Writes an entry over `previous`, which must be what `load` gives. */
  store(sub: Key, previous: StoredEntry | undefined, stamp: Stamp, payload: Uint8Array): void {
    const { session, state } = this;
    if (this.isCollection) this.openHead();
    const dataKey = this.dataKey(sub);
    const isFiled = previous !== undefined && canStayFiled(previous, stamp);
    if (previous && !isFiled) unfile(session, dataKey, previous);
    const filedAtMs = isFiled ? previous.filedAtMs : file(session, state, dataKey, stamp);
    session.kv.put(dataKey, encodeEntry(stamp, filedAtMs, payload));
    session.spend(payload.length);
    if (previous) this.count(0, payload.length - previous.payload.length);
    else this.count(1, dataKey.length + payload.length);
  }

  /** Removes an entry with no event. */
  remove(sub: Key, entry: StoredEntry): void {
    const dataKey = this.dataKey(sub);
    this.session.kv.delete(dataKey);
    unfile(this.session, dataKey, entry);
    this.count(-1, -(dataKey.length + entry.payload.length));
  }

  /** Removes an entry that has expired. */
  expire(sub: Key, entry: StoredEntry, cause: CleanupCause = 'access'): void {
    const { kv } = this.session;
    this.reportExpiry(sub, entry, cause);
    const bytesBefore = kv.sizeBytes;
    this.remove(sub, entry);
    this.session.cleanupBytes += Math.max(0, kv.sizeBytes - bytesBefore);
  }

  /** Counts the end of an expired entry and queues its event. The caller removes or overwrites it. */
  reportExpiry(sub: Key, entry: StoredEntry, cause: CleanupCause = 'access'): void {
    const { session, state } = this;
    const tally = session.changeTally(state);
    tally.cleanedUp++;
    tally.cleanedUpBy[cause]++;
    if (!state.notifyOnExpiry) return;
    const bytesBefore = session.kv.sizeBytes;
    const { timestampMs, payload } = entry;
    queueExpiry(session, state, {
      dataKey: this.dataKey(sub),
      timestampMs,
      expiresAtMs: deadlineOf(state, entry),
      payload,
    });
    session.cleanupBytes += session.kv.sizeBytes - bytesBefore;
  }

  /** Files a renewed entry where it belongs now. */
  refile(sub: Key, entry: StoredEntry): void {
    const dataKey = this.dataKey(sub);
    unfile(this.session, dataKey, entry);
    const filedAtMs = file(this.session, this.state, dataKey, entry);
    this.session.kv.put(dataKey, encodeEntry(entry, filedAtMs, entry.payload));
  }

  /** Empties the collection in constant time, and leaves its elements to be reclaimed. */
  abandon(): void {
    const { head, prefix } = this;
    if (!head || !prefix) return;
    discard(this.session, prefix);
    this.count(-head.count, -head.sizeBytes);
  }

  /** The head, which is stored with the collection's next change. */
  openHead(): Head {
    this.head ??= { generation: this.session.takeSerial(), count: 0, sizeBytes: 0, appended: 0 };
    return this.head;
  }

  dataKey(sub: Key): Key {
    return this.head ? elementPrefix(this.key, this.head.generation) + sub : this.key;
  }

  private count(entries: number, sizeBytes: number): void {
    if (entries === 0 && sizeBytes === 0) return;
    countEntries(this.session.changeTally(this.state), shardIn(this.key), entries, sizeBytes);
    if (!this.head) return;
    this.head.count += entries;
    this.head.sizeBytes += sizeBytes;
    if (this.head.count > 0) this.session.kv.put(this.key, encodeHead(this.head));
    else {
      this.session.kv.delete(this.key);
      this.head = undefined;
    }
  }
}
