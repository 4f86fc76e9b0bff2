import { type Reader, type Writer, withPrefix } from '../storage/key-value.js';
import { type Counts, loadCounts, newCounts, saveCounts } from './encoding/counts.js';
import { BUCKETS, metaKey } from './encoding/keys.js';
import { DEFAULT_OPTIONS, type State, type StoreOptions } from './schema/descriptor.js';

export interface Ownership {
  /** 0 while the store is shared: until the first claim, and after a release. */
  readonly epoch: number;
  /** The owner id of the last claim, in hexadecimal. */
  readonly ownerId: string;
  /** The epoch that the store had when it was released. */
  readonly releasedEpoch?: number;
}

/** Returns the highest epoch that an owner has had, which the next claim must exceed. */
export function lastEpoch({ epoch, releasedEpoch = 0 }: Ownership): number {
  return Math.max(epoch, releasedEpoch);
}

export interface Input {
  readonly name: string;
  readonly timeMs?: number;
  readonly isIdle: boolean;
}

/** The watermarks of stores that were merged. A job holds each key to that of the store that it came from. */
export interface Floor {
  /** How keys were spread over those stores. If that is not known, there is one watermark for all keys. */
  readonly partitioner?: 'murmur2' | 'crc32';
  readonly watermarksMs: readonly number[];
}

export interface Progress {
  /** The watermark inputs that have reported. */
  readonly inputs: readonly Input[];
  readonly watermarkMs?: number;
  readonly eventClockMs?: number;
  /** A job's own watermark, while events before it are still to be handled. `watermarkMs` stops short of those. */
  readonly reachedMs?: number;
  /** Kept until the watermark has passed them. */
  readonly floors?: readonly Floor[];
}

export interface Counters {
  /** The next number for a collection's generation or a queued expiry. Numbers are never reused. */
  nextSerial: number;
  nextStateId: number;
  timers: number;
  positions: number;
  garbage: number;
}

/**
 * What found an expired entry first. `poll` is a search for events, and `sweep` is the Sweep call or a change
 * of a descriptor or of the clock.
 */
export type CleanupCause = 'access' | 'incremental' | 'background' | 'poll' | 'sweep';

/** A state's stored counts, plus cleanup bookkeeping that is kept only in memory. */
export interface StateStatistics extends Counts {
  /** How many entries each cause has cleaned up since the store was opened. */
  readonly cleanedUpBy: Record<CleanupCause, number>;
  /** For each bucket of the index, a time before which nothing is indexed. */
  readonly earliestMs: number[];
  /** The index bucket at which the next sweep resumes. */
  nextBucket: number;
}

/** The part of a store that is small enough to stay in memory. A commit replaces it, and never mutates it. */
export interface StoreMetadata {
  /** Changes with each restore, which lays the keys out anew. Page tokens are valid for one build id only. */
  readonly buildId: string;
  readonly options: StoreOptions;
  readonly ownership: Ownership;
  readonly progress: Progress;
  readonly counters: Readonly<Counters>;
  readonly states: ReadonlyMap<string, State>;
  readonly statistics: ReadonlyMap<number, Readonly<StateStatistics>>;
}

/** A stored state that names no codec for map keys may lack the `mapKeyCodec` field. */
type StoredState = Omit<State, 'mapKeyCodec'> & Partial<State>;

const SECTIONS = ['buildId', 'options', 'ownership', 'progress', 'counters'] as const;

export function newStatistics(earliestMs: number): StateStatistics {
  return {
    ...newCounts(),
    cleanedUpBy: { access: 0, incremental: 0, background: 0, poll: 0, sweep: 0 },
    earliestMs: new Array<number>(BUCKETS).fill(earliestMs),
    nextBucket: 0,
  };
}

export function countEntries(
  statistics: StateStatistics,
  shard: number,
  entries: number,
  sizeBytes: number,
): void {
  statistics.entries += entries;
  statistics.shardEntries[shard] = (statistics.shardEntries[shard] as number) + entries;
  statistics.sizeBytes += sizeBytes;
}

export function loadMetadata(reader: Reader): StoreMetadata {
  const states = [...reader.range(withPrefix(metaKey('state/')))]
    .map(([, record]) => JSON.parse(record.toString()) as StoredState)
    .map((state) => ({ mapKeyCodec: '', ...state }))
    .sort((a, b) => a.id - b.id);
  return {
    buildId: readJson<string>(reader, 'buildId') ?? '',
    options: readJson<StoreOptions>(reader, 'options') ?? DEFAULT_OPTIONS,
    ownership: readJson<Ownership>(reader, 'ownership') ?? { epoch: 0, ownerId: '' },
    progress: readJson<Progress>(reader, 'progress') ?? { inputs: [] },
    counters: readJson<Counters>(reader, 'counters') ?? {
      nextSerial: 1,
      nextStateId: 1,
      timers: 0,
      positions: 0,
      garbage: 0,
    },
    states: new Map(states.map((state) => [state.name, state])),
    statistics: new Map(states.map(({ id }) => [id, loadStatistics(reader, id)])),
  };
}

function loadStatistics(reader: Reader, stateId: number): StateStatistics {
  const counts = loadCounts(reader, stateId);
  // How early the entries are indexed is not stored, so the first sweep has to look.
  return { ...newStatistics(counts.entries === 0 ? Infinity : -Infinity), ...counts };
}

/** Writes the parts of `after` that differ from `before`. Unchanged parts are the same objects in both. */
export function saveMetadata(writer: Writer, before: StoreMetadata, after: StoreMetadata): void {
  for (const section of SECTIONS) {
    if (after[section] !== before[section]) writeJson(writer, section, after[section]);
  }
  if (after.states !== before.states) {
    for (const { id } of before.states.values()) {
      if (after.statistics.has(id)) continue;
      writer.delete(metaKey(`state/${id}`));
      saveCounts(writer, id, before.statistics.get(id) as Counts, newCounts());
    }
    for (const [name, state] of after.states) {
      if (state !== before.states.get(name)) writeJson(writer, `state/${state.id}`, state);
    }
  }
  if (after.statistics === before.statistics) return;
  for (const [id, statistics] of after.statistics) {
    const old = before.statistics.get(id);
    if (statistics !== old) saveCounts(writer, id, old ?? newCounts(), statistics);
  }
}

export function readJson<T>(reader: Reader, name: string): T | undefined {
  const record = reader.get(metaKey(name));
  return record && (JSON.parse(record.toString()) as T);
}

export function writeJson(writer: Writer, name: string, value: unknown): void {
  writer.put(metaKey(name), Buffer.from(JSON.stringify(value)));
}
