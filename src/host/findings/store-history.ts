import { OWN_PREFIX } from '../../base/names.js';
import type { StateStatistics, StoreMetadata } from '../../state/metadata.js';
import type { State } from '../../state/schema/descriptor.js';
import type { Store } from '../../store/store.js';
import { Growth } from './growth.js';

/** A lag, stall or hold shorter than this is normal for a worker, and is not reported. */
export const PATIENCE_MS = 60_000;
/** How long a state counts as being cleaned up after an entry of it was last removed by expiry. */
const CLEANUP_MEMORY_MS = 60 * 60_000;

/** A store's clocks and its number of timers, at one time. */
export interface Moment {
  readonly processingMs: number;
  readonly watermarkMs: number | undefined;
  readonly eventClockMs: number | undefined;
  readonly timers: number;
}

interface StateHistory {
  readonly growth: Growth;
  cleanedUpAtMs: number;
}

/**
 * What the findings need to know of a store's past. It is made by comparing the store's metadata from time to time,
 * so commits pay nothing for it, and an idle store costs one comparison. Its own times are monotonic.
 */
export class StoreHistory {
  private metadata: StoreMetadata;
  private comparedAtMs: number;
  private lastWriteMs: number | undefined;
  /** By state id. A state gets its history when it first changes. */
  private readonly states = new Map<number, StateHistory>();
  /** By state id: when each state was first seen. */
  private readonly declaredAtMs = new Map<number, number>();
  /** The moments of the last `PATIENCE_MS`, and the one before them. */
  private readonly moments: { readonly atMs: number; readonly moment: Moment }[] = [];
  /** The times of the first and last writes of entries since the watermark last moved. */
  private unmarked: { readonly firstMs: number; lastMs: number } | undefined;
  /** Since when a timer has kept the event clock where it is. */
  private heldSinceMs: number | undefined;
  /** Since when entries have needed a watermark, while the store has none. */
  private waitingSinceMs: number | undefined;

  constructor(private readonly store: Store) {
    this.metadata = store.metadata;
    this.lastWriteMs = store.lastCommit.lastWriteMs;
    this.comparedAtMs = store.context.clock.monotonicMs();
    this.noteClocks(true);
    this.noteStates(this.metadata);
  }

  /** The time of the last `update`, which the other members describe. */
  get nowMs(): number {
    return this.comparedAtMs;
  }

  /** How long writes have gone on while the watermark stood still. A source that is merely quiet adds nothing. */
  get watermarkStallMs(): number {
    return this.unmarked ? Math.max(0, this.unmarked.lastMs - this.unmarked.firstMs) : 0;
  }

  get eventClockHoldMs(): number {
    return this.nowMs - (this.heldSinceMs ?? this.nowMs);
  }

  get watermarkWaitMs(): number {
    return this.nowMs - (this.waitingSinceMs ?? this.nowMs);
  }

  growthOf({ id }: State): Growth | undefined {
    return this.states.get(id)?.growth;
  }

  wasCleanedUpLately({ id }: State): boolean {
    return this.nowMs - (this.states.get(id)?.cleanedUpAtMs ?? -Infinity) < CLEANUP_MEMORY_MS;
  }

  /** Returns the store as it was up to `PATIENCE_MS` ago, or undefined if it was not open then. */
  before(ageMs: number): Moment | undefined {
    const thenMs = this.nowMs - ageMs;
    const last = this.moments.findLast(({ atMs }) => atMs <= thenMs);
    if (!last || this.metadata.options.manualClock) return last?.moment;
    return { ...last.moment, processingMs: this.store.latest().nowMs - ageMs };
  }

  update(): void {
    const before = this.metadata;
    const { metadata, lastCommit, clock, context } = this.store;
    this.comparedAtMs = context.clock.monotonicMs();
    // Setting a manual clock changes no metadata.
    const isClockSet = clock.isManual && clock.lastMs !== this.moments.at(-1)?.moment.processingMs;
    if (metadata === before && !isClockSet) return;
    this.metadata = metadata;
    const { lastWriteMs } = lastCommit;
    if (metadata.progress.watermarkMs !== before.progress.watermarkMs) this.unmarked = undefined;
    else if (
      lastWriteMs !== undefined &&
      lastWriteMs !== this.lastWriteMs &&
      wereEntriesWritten(before, metadata)
    ) {
      this.unmarked ??= { firstMs: lastWriteMs, lastMs: lastWriteMs };
      this.unmarked.lastMs = lastWriteMs;
    }
    this.lastWriteMs = lastWriteMs;
    this.noteClocks(metadata.progress.eventClockMs !== before.progress.eventClockMs);
    if (metadata.statistics !== before.statistics || metadata.states !== before.states)
      this.noteStates(before);
  }

  private noteClocks(hasEventClockMoved: boolean): void {
    const { nowMs, moments } = this;
    const { progress, counters } = this.metadata;
    const { watermarkMs, eventClockMs } = progress;
    if (eventClockMs === watermarkMs) this.heldSinceMs = undefined;
    else if (hasEventClockMoved || this.heldSinceMs === undefined) this.heldSinceMs = nowMs;
    if (watermarkMs !== undefined) this.waitingSinceMs = undefined;
    const processingMs = this.store.clock.lastMs;
    moments.push({
      atMs: nowMs,
      moment: { processingMs, watermarkMs, eventClockMs, timers: counters.timers },
    });
    moments.splice(
      0,
      moments.findLastIndex(({ atMs }) => atMs <= nowMs - PATIENCE_MS),
    );
  }

  private noteStates(before: StoreMetadata): void {
    const { nowMs, metadata } = this;
    for (const known of [this.states, this.declaredAtMs])
      for (const id of known.keys()) if (!metadata.statistics.has(id)) known.delete(id);
    for (const [id, counts] of metadata.statistics) {
      if (!this.declaredAtMs.has(id)) this.declaredAtMs.set(id, nowMs);
      const earlier = before.statistics.get(id);
      if (earlier && earlier !== counts) this.noteCounts(id, earlier, counts);
    }
    if (entriesAwaitingWatermark(metadata) === 0) this.waitingSinceMs = undefined;
    else this.waitingSinceMs ??= nowMs;
  }

  private noteCounts(id: number, earlier: StateStatistics, counts: StateStatistics): void {
    const history = this.states.get(id) ?? {
      growth: new Growth(this.declaredAtMs.get(id) as number, earlier),
      cleanedUpAtMs: -Infinity,
    };
    this.states.set(id, history);
    if (counts.cleanedUp !== earlier.cleanedUp) history.cleanedUpAtMs = this.nowMs;
    if (counts.entries !== earlier.entries || counts.sizeBytes !== earlier.sizeBytes)
      history.growth.add(this.nowMs, counts);
  }
}

/** Whether some state's counts have changed in a way that cleanup does not explain. */
function wereEntriesWritten(before: StoreMetadata, after: StoreMetadata): boolean {
  return [...after.statistics].some(([id, counts]) => {
    const earlier = before.statistics.get(id);
    if (!earlier || earlier === counts) return false;
    const cleanedUp = counts.cleanedUp - earlier.cleanedUp;
    return cleanedUp === 0 || counts.entries !== earlier.entries - cleanedUp;
  });
}

/** Counts the entries that only a watermark can remove, in a store that has never had one. */
export function entriesAwaitingWatermark({ progress, states, statistics }: StoreMetadata): number {
  if (progress.watermarkMs !== undefined) return 0;
  return [...states.values()]
    .filter(shrinksInEventTime)
    .reduce((sum, { id }) => sum + (statistics.get(id)?.entries ?? 0), 0);
}

/** Whether all of the state's entries go in time: by its TTL, with their windows, or when a job handles its own. */
export function shrinksInTime({ name, ttl, window }: State): boolean {
  return ttl !== undefined || window !== undefined || name.startsWith(OWN_PREFIX);
}

export function shrinksInEventTime(state: State): boolean {
  return state.timeDomain === 'event' && shrinksInTime(state);
}

export function usesEventTime({ progress, states }: StoreMetadata): boolean {
  return (
    progress.watermarkMs !== undefined ||
    [...states.values()].some(({ timeDomain }) => timeDomain === 'event')
  );
}
