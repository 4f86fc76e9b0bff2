import { formatDuration } from '../../base/durations.js';
import { count, size } from '../../host/findings/wording.js';
import { toPlain } from '../../state/schema/plain-descriptor.js';
import { showWindow } from '../../state/schema/window-text.js';
import { causeOfGrowth, troubleOf } from './finding-cards.js';
import type { SampledState } from './sampler.js';
import { type Items, sumOf, type TableSpec } from './table.js';
import type { StateCells } from './view.js';
import { showRate } from './wording.js';

const SPARKLINE_POINTS = 45;

type States = Items<SampledState>;

const entriesOf = (states: States): number => sumOf(states, ({ entries }) => entries);
const bytesOf = (states: States): number => sumOf(states, ({ sizeBytes }) => sizeBytes);
const growthOf = (states: States): number => sumOf(states, ({ perMinute }) => perMinute.grown);
const cleanupOf = (states: States): number => sumOf(states, ({ perMinute }) => perMinute.cleanedUp);
const kindOf = ([{ state }]: States): string => toPlain(state).kind;

export const STATE_TABLE: TableSpec<SampledState, StateCells> = {
  storeOf: ({ within }) => within.store.name,
  partOf: ({ state }) => state.name,
  weightOf: ({ sizeBytes }) => sizeBytes,
  cellsOf(states) {
    const [{ state }] = states;
    const lifetime = state.ttl ? formatDuration(state.ttl.ttlMs) : showWindow(state);
    return {
      state: state.name,
      kind: kindOf(states),
      ttl: (lifetime ?? 'none') + (state.timeDomain === 'event' ? ' (event time)' : ''),
      entries: count(entriesOf(states)),
      size: size(bytesOf(states)),
      trend: sparklineOf(states),
      growth: showRate(growthOf(states), 'signed'),
      cleanup: showRate(cleanupOf(states), 'unsigned'),
      why: whyOf(states),
      needsAttention: states.some(troubleOf),
    };
  },
  sortKeys: {
    kind: kindOf,
    ttl: ([{ state }]) => state.ttl?.ttlMs ?? state.window?.sizeMs ?? Infinity,
    entries: entriesOf,
    size: bytesOf,
    growth: growthOf,
    cleanup: cleanupOf,
    why: (states) => (states.some(troubleOf) ? 2 : Number(states.some(causeOfGrowth))),
  },
};

function whyOf(states: States): string {
  const troubles = states.flatMap((state) => troubleOf(state) ?? []);
  const [trouble] = troubles;
  if (trouble === undefined) return states.map(causeOfGrowth).find(Boolean) ?? '';
  return states.length > 1
    ? `${trouble} (${count(troubles.filter((other) => other === trouble).length)})`
    : trouble;
}

/** Sums the states' entries at evenly spaced samples. A younger state counts as empty before it was sampled. */
function sparklineOf(states: States): number[] {
  const samples = Math.max(...states.map(({ trend }) => trend.entries.length));
  const length = Math.min(samples, SPARKLINE_POINTS);
  return Array.from({ length }, (_, point) => {
    const fromEnd = Math.round(((length - 1 - point) * (samples - 1)) / Math.max(1, length - 1));
    return sumOf(states, ({ trend }) => trend.entries.at(-1 - fromEnd) ?? 0);
  });
}
