import { formatDuration } from '../../base/durations.js';
import { VERSION } from '../../base/version.js';
import { toPlain } from '../../state/schema/plain-descriptor.js';
import { showWindow } from '../../state/schema/window-text.js';
import { MAX_DUE_TIMERS, type StateReading, type StoreReading } from '../readings.js';
import { causeOfGrowth, findingsOf, stateRefOf, troubleOf } from './findings.js';
import { jobRowsOf } from './job-rows.js';
import type { Sample, SampledState, Sampler } from './sampler.js';
import { detailOf } from './state-detail.js';
import type { Trend } from './trend.js';
import type { ChartView, StateRow, StatusView, StoreRow } from './view.js';
import { count, NOTHING, perMinute, size, some, span } from './wording.js';

const MAX_STATE_ROWS = 30;
const MAX_STORE_ROWS = 30;

/** Caches each sample's ranking, so that it is sorted once, and only if the page is requested. */
const ranked = new WeakMap<Sample, readonly SampledState[]>();

export interface Question {
  /** Only rows whose `store/state` contains this text are listed. */
  readonly filter: string;
  /** The `store/state` to show in detail. */
  readonly selected: string;
}

/** Builds the page's view from the latest sample. Its size is bounded, however many stores there are. */
export function statusOf(
  { latest, total, host }: Sampler,
  question: Question,
  showsKeys: boolean,
): StatusView {
  const { disk } = host;
  const states = byUrgency(latest);
  const filter = question.filter.trim().toLowerCase();
  const matches = (store: string, state = ''): boolean => `${store}/${state}`.toLowerCase().includes(filter);
  const listed = states.filter(({ within, state }) => matches(within.store.name, state.name));
  // Stores are listed in the order of their states, so that the stores in trouble come first.
  const stores = new Set([
    ...listed.map(({ within }) => within),
    ...latest.stores.filter(({ store }) => matches(store.name)),
  ]);
  const selected = latest.states.get(question.selected);
  return {
    summary: [
      ['Stores', count(latest.stores.length + latest.outOfService.length)],
      ['Entries', count(sumOf(states, 'entries'))],
      ['Size', size(sumOf(states, 'sizeBytes'))],
      ['Disk free', `${size(disk.freeBytes)} of ${size(disk.totalBytes)}`],
      ['Version', VERSION],
    ],
    findings: findingsOf(latest, states, disk.isFull, showsKeys),
    chart: selected ? chartOf(question.selected, selected.trend) : chartOf('All states', total),
    detail: selected && detailOf(selected, showsKeys),
    states: some(listed, MAX_STATE_ROWS, stateRow),
    stores: some([...stores], MAX_STORE_ROWS, storeRow),
    jobs: jobRowsOf([...stores]),
  };
}

/** Ranks the states: those in trouble first, then the fastest growing, then the largest. */
function byUrgency(sample: Sample): readonly SampledState[] {
  const known = ranked.get(sample);
  if (known) return known;
  const states = [...sample.states.values()].sort(
    (a, b) => b.lastMinute.grown - a.lastMinute.grown || b.entries - a.entries,
  );
  const ranking = [...states.filter(troubleOf), ...states.filter((state) => !troubleOf(state))];
  ranked.set(sample, ranking);
  return ranking;
}

function sumOf(states: readonly StateReading[], field: 'entries' | 'sizeBytes' | 'queuedExpiries'): number {
  return states.reduce((sum, state) => sum + state[field], 0);
}

function chartOf(title: string, { timesMs, entries, cleanedUp }: Trend): ChartView {
  const seconds = timesMs.map((timeMs) => timeMs / 1000);
  const cleanedUpPerSecond = cleanedUp.map((removed, index) =>
    index === 0 ? null : removed / ((seconds[index] as number) - (seconds[index - 1] as number)),
  );
  return { title, seconds, entries, cleanedUpPerSecond };
}

function stateRow(sampled: SampledState): StateRow {
  const { state, entries, sizeBytes, trend, lastMinute } = sampled;
  const trouble = troubleOf(sampled);
  const lifetime = state.ttl ? formatDuration(state.ttl.ttlMs) : showWindow(state);
  const domain = state.timeDomain === 'event' ? ' (event time)' : '';
  return {
    ...stateRefOf(sampled),
    kind: toPlain(state).kind,
    ttl: (lifetime ?? 'none') + domain,
    entries: count(entries),
    size: size(sizeBytes),
    trend: trend.entries,
    growth: perMinute(lastMinute.grown, lastMinute.spanMs, 'signed'),
    cleanup: perMinute(lastMinute.cleanedUp, lastMinute.spanMs, 'unsigned'),
    why: trouble ?? causeOfGrowth(sampled),
    needsAttention: trouble !== undefined,
  };
}

function storeRow(reading: StoreReading): StoreRow {
  const { store, states, timers, dueTimers } = reading;
  const due = dueTimers.event + dueTimers.processing + sumOf(states, 'queuedExpiries');
  const isCapped = Math.max(dueTimers.event, dueTimers.processing) === MAX_DUE_TIMERS;
  return {
    store: store.name,
    writer: writerOf(reading),
    entries: count(sumOf(states, 'entries')),
    size: size(sumOf(states, 'sizeBytes')),
    timers: count(timers),
    eventsDue: count(due) + (isCapped ? '+' : ''),
    watermark: watermarkOf(reading),
    checkpoint: checkpointOf(reading),
  };
}

function writerOf({ store, isOwned }: StoreReading): string {
  if (store.fence?.isDeposed) return 'another server';
  if (isOwned) return 'owner';
  return store.isClaimed ? 'owner, not connected' : 'anyone';
}

function watermarkOf({ eventTime }: StoreReading): string {
  if (!eventTime) return NOTHING;
  const lagMs = eventTime.watermarkLagMs;
  if (lagMs === undefined) return 'none yet';
  return lagMs < 0 ? `${span(-lagMs)} ahead` : `${span(lagMs)} behind`;
}

function checkpointOf({ checkpoint }: StoreReading): string {
  if (!checkpoint) return 'no repository';
  const { ageMs, uploadedBytes, isBehind, failure } = checkpoint;
  const parts = [
    ageMs === undefined ? 'none yet' : `${span(ageMs)} ago`,
    uploadedBytes > 0 && size(uploadedBytes),
    ageMs !== undefined && (isBehind ? 'changed since' : 'up to date'),
    failure && 'failing',
  ];
  return parts.filter(Boolean).join(' · ');
}
