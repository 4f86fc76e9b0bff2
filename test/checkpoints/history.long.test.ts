import { describe, expect, test } from 'vitest';
import {
  absentManifest,
  type Manifest,
  withCheckpoint,
  withNewHistory,
  withoutCheckpoints,
} from '../../src/checkpoint/manifest/manifest.js';
import { beyondRetention, nextDeletionMs, type Retention } from '../../src/checkpoint/manifest/retention.js';
import { START_MS } from '../support/in-process.js';
import { seededRandom } from '../support/seeded-random.js';

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const DEFAULT: Retention = { keep: undefined, maxAgeMs: undefined };

/** One store's manifest over time. Retention runs at each checkpoint, and otherwise only when it says that it is due. */
class Timeline {
  manifest: Manifest & { provenId?: string } = absentManifest('s');
  nowMs = START_MS;
  /** The time of each checkpoint that was ever taken. */
  readonly takenMs: number[] = [];

  constructor(readonly retention = DEFAULT) {
    this.reopen();
  }

  get ids(): string[] {
    return this.manifest.checkpoints.map(({ id }) => id);
  }

  /** Returns the id of the last checkpoint. */
  take(count = 1, everyMs = 0, isSavepoint = false): string {
    for (let taken = 0; taken < count; taken++) {
      this.nowMs += everyMs;
      const checkpoint = { isSavepoint, createdAtMs: this.nowMs, files: [], positions: [] };
      this.manifest = withCheckpoint(this.manifest, checkpoint);
      this.takenMs.push(this.nowMs);
      this.prune();
    }
    return String(this.manifest.lastId);
  }

  idle(forMs: number): void {
    const untilMs = this.nowMs + forMs;
    for (;;) {
      const dueMs = nextDeletionMs(this.manifest, this.retention, this.nowMs) ?? Infinity;
      const quietMs = Math.min(dueMs - 1, untilMs);
      expect(beyondRetention(this.manifest, this.retention, quietMs)).toEqual([]);
      this.nowMs = Math.min(dueMs, untilMs);
      if (dueMs > untilMs) return;
      expect(this.prune()).toBeGreaterThan(0);
    }
  }

  reopen(): void {
    this.manifest = withNewHistory(this.manifest, 1, { copy: '', revision: 0 });
  }

  idAt(ageMs: number): string | undefined {
    return this.manifest.checkpoints.findLast(({ createdAtMs }) => createdAtMs <= this.nowMs - ageMs)?.id;
  }

  /**
   * Checks that for each age from 2 s to a day, the last kept checkpoint of at least that age is at most 2.25 times as
   * old, or is the very one that was the newest then. The worst age in each gap is the one at its newer end.
   */
  checkReach(): void {
    const keptMs = this.manifest.checkpoints.map(({ createdAtMs }) => createdAtMs);
    const agesMs = [2 * SECOND, DAY, ...keptMs.map((timeMs) => this.nowMs - timeMs + 1)];
    for (const ageMs of agesMs.filter((ms) => ms >= 2 * SECOND && ms <= DAY)) {
      const foundMs = keptMs.findLast((timeMs) => timeMs <= this.nowMs - ageMs) ?? -Infinity;
      if (this.nowMs - foundMs <= 2.25 * ageMs) continue;
      const bestMs = this.takenMs.findLast((timeMs) => timeMs <= this.nowMs - ageMs) ?? -Infinity;
      expect(foundMs, `the checkpoint for ${ageMs} ms ago`).toBe(bestMs);
    }
  }

  private prune(): number {
    const gone = beyondRetention(this.manifest, this.retention, this.nowMs);
    this.manifest = withoutCheckpoints(this.manifest, gone);
    return gone.length;
  }
}

describe('by default', () => {
  test.each([
    { intervalMs: SECOND, least: 17, most: 28 },
    { intervalMs: 10 * SECOND, least: 14, most: 23 },
    { intervalMs: HOUR, least: 6, most: 10 },
  ])('a checkpoint every $intervalMs ms leaves $least to $most, which reach back a day', (row) => {
    const random = seededRandom(row.intervalMs);
    const store = new Timeline();
    while (store.nowMs < START_MS + 3 * DAY) {
      const last = Number(
        store.take(1 + random(HOUR / row.intervalMs / 20 + 1), row.intervalMs + random(50)),
      );
      store.checkReach();
      expect(store.ids.length).toBeLessThanOrEqual(row.most);
      if (store.nowMs < START_MS + DAY) continue;
      expect(store.ids.length).toBeGreaterThanOrEqual(row.least);
      expect(store.ids.slice(-3).map(Number)).toEqual([last - 2, last - 1, last]);
    }
  });

  test.each([1, 2, 3, 4, 5, 6])('idle gaps, bursts and reopened names leave no hole (seed %i)', (seed) => {
    const random = seededRandom(seed);
    const store = new Timeline();
    for (let step = 0; step < 300; step++) {
      const kind = random(10);
      if (kind < 4) store.take(1 + random(200), [SECOND, 10 * SECOND][random(2)]);
      else if (kind < 5) store.take(1 + random(8), HOUR);
      else if (kind < 7) store.take(1 + random(200), random(50));
      else if (kind < 9) store.idle(random([MINUTE, HOUR, HOUR, 2 * DAY][random(4)]));
      else if (seed > 3) store.reopen();
      store.checkReach();
      expect(beyondRetention(store.manifest, DEFAULT, store.nowMs)).toEqual([]);
      expect(store.ids.length).toBeLessThanOrEqual(seed > 3 ? 36 : 28);
    }
    expect(store.nowMs - START_MS).toBeGreaterThan(7 * DAY);
  });

  test('a store that was idle for days keeps that state until a day after it changed', () => {
    const store = new Timeline();
    const idle = store.take(500, 10 * SECOND);
    store.idle(5 * DAY);
    store.take(100, 10 * SECOND);
    expect(store.idAt(20 * MINUTE)).toBe(idle);
    store.take(8540, 10 * SECOND);
    expect(store.idAt(DAY)).toBe(idle);
    store.take(1, 10 * SECOND);
    expect(store.ids).not.toContain(idle);
  });

  test('an idle store loses nothing for a day, and then comes to rest at three checkpoints', () => {
    const store = new Timeline();
    store.take(360, 10 * SECOND);
    const { ids } = store;
    store.idle(23 * HOUR);
    expect(store.ids).toEqual(ids);
    store.idle(HOUR);
    expect(store.ids).toEqual(['358', '359', '360']);
    expect(nextDeletionMs(store.manifest, DEFAULT, store.nowMs)).toBeUndefined();
  });

  test('a burst of checkpoints pushes out nothing that is much older than the burst', () => {
    const store = new Timeline();
    store.take(8640, 10 * SECOND);
    const old = store.ids.filter((id) => Number(id) < 8640 - 60);
    store.take(5000, 1);
    expect(store.ids).toEqual(expect.arrayContaining(old));
  });

  test('the last state before each of twelve drops or restores stays for a day', () => {
    const store = new Timeline();
    const ends = Array.from({ length: 12 }, () => {
      store.reopen();
      return store.take(5, SECOND);
    });
    store.reopen();
    store.take(8630, 10 * SECOND);
    expect(store.ids).toEqual(expect.arrayContaining(ends));
    store.take(2 * 8640, 10 * SECOND);
    expect(store.ids.filter((id) => ends.includes(id))).toEqual([]);
  });

  test('a loop that drops and reopens the name keeps the state from before it, in a bounded manifest', () => {
    const store = new Timeline();
    const loop = (count: number): void => {
      for (let round = 0; round < count; round++) {
        store.reopen();
        store.take(1, 10 * SECOND);
        expect(store.ids.length).toBeLessThanOrEqual(36);
      }
    };
    loop(50);
    store.reopen();
    const beforeLoop = store.take(1800, 10 * SECOND);
    loop(8639);
    expect(store.ids).toContain(beforeLoop);
    store.checkReach();
  });

  test('a checkpoint from a clock that was far ahead does not end the history', () => {
    const store = new Timeline();
    store.take(1, 365 * DAY);
    store.nowMs = START_MS;
    store.take(360, 10 * SECOND);
    const old = store.manifest.checkpoints.filter(({ createdAtMs }) => createdAtMs < store.nowMs - MINUTE);
    expect(old.length).toBeGreaterThanOrEqual(5);
    expect(store.ids.length).toBeLessThan(20);
  });
});

test('a count keeps just the last checkpoints, whatever their age or history', () => {
  const store = new Timeline({ keep: 2, maxAgeMs: undefined });
  store.take(5, HOUR);
  store.reopen();
  store.take(2, SECOND);
  store.idle(9 * DAY);
  expect(store.ids).toEqual(['6', '7']);
});

test('a maximum age cuts the history short, and spares only the newest', () => {
  const store = new Timeline({ keep: undefined, maxAgeMs: HOUR });
  store.take(360, 10 * SECOND);
  store.reopen();
  for (let step = 0; step < 1000; step++) {
    store.take(1, 10 * SECOND);
    expect(store.idAt(HOUR)).toBeUndefined();
    expect(store.idAt(25 * MINUTE)).toBeDefined();
  }
  store.idle(HOUR);
  expect(store.ids).toEqual(['1360']);
});

test.each([DEFAULT, { keep: 1, maxAgeMs: undefined }, { keep: undefined, maxAgeMs: MINUTE }])(
  'savepoints stay, and so does the proven checkpoint until another is proven (%o)',
  (retention) => {
    const store = new Timeline(retention);
    const savepoint = store.take(1, SECOND, true);
    const proven = store.take(7, SECOND);
    store.manifest = { ...store.manifest, provenId: proven };
    const last = store.take(100, HOUR);
    store.idle(3 * DAY);
    expect(store.ids.slice(0, 2)).toEqual([savepoint, proven]);
    expect(nextDeletionMs(store.manifest, retention, store.nowMs)).toBeUndefined();

    const moved = { ...store.manifest, provenId: last };
    expect(nextDeletionMs(moved, retention, store.nowMs)).toBe(store.nowMs);
    expect(beyondRetention(moved, retention, store.nowMs).map(({ id }) => id)).toEqual([proven]);
  },
);
