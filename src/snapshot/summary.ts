import type { State } from '../state/schema/descriptor.js';
import { deadlineOf } from '../state/ttl/ttl.js';
import { clockOf, type Header, type Source } from './source.js';

export interface StateSummary {
  readonly state: State;
  entries: number;
  sizeBytes: number;
  /** Entries that had expired when the snapshot was taken. `expiredNow` counts them as of a restore now. */
  expired: number;
  expiredNow: number;
  queuedExpiries: number;
  /** The entries' ages on the state's clock at the snapshot. Unset with no entries, or before the first watermark. */
  ageMs: { readonly newest: number; readonly mean: number; readonly oldest: number } | undefined;
}

export interface Summary {
  readonly header: Header;
  readonly states: readonly StateSummary[];
  readonly timers: number;
}

export async function summarize({ header, batches }: Source, nowMs: number): Promise<Summary> {
  const ifRestoredNow = header.options.manualClock
    ? header
    : { ...header, clockMs: Math.max(header.clockMs, nowMs) };
  const states = new Map<string, StateSummary>(
    header.states.map((state) => [
      state.name,
      { state, entries: 0, sizeBytes: 0, expired: 0, expiredNow: 0, queuedExpiries: 0, ageMs: undefined },
    ]),
  );
  let timers = 0;
  for await (const batch of batches) {
    for (const record of batch) {
      if (record.type === 'timer') {
        timers++;
        continue;
      }
      const { state, key, namespace, mapKey, payload, timestampMs } = record;
      const summary = states.get(state.name) as StateSummary;
      if (record.type === 'expiry') {
        summary.queuedExpiries++;
        continue;
      }
      summary.entries++;
      summary.sizeBytes += key.length + namespace.length + mapKey.length + payload.length;
      const deadlineMs = deadlineOf(state, record);
      if (deadlineMs <= clockOf(header, state)) summary.expired++;
      if (deadlineMs <= clockOf(ifRestoredNow, state)) summary.expiredNow++;
      if (clockOf(header, state) > -Infinity)
        addAge(summary, Math.max(0, clockOf(header, state) - timestampMs));
    }
  }
  return { header, states: [...states.values()], timers };
}

function addAge(summary: StateSummary, ageMs: number): void {
  const { newest, mean, oldest } = summary.ageMs ?? { newest: ageMs, mean: 0, oldest: ageMs };
  summary.ageMs = {
    newest: Math.min(newest, ageMs),
    mean: mean + (ageMs - mean) / summary.entries,
    oldest: Math.max(oldest, ageMs),
  };
}
