// Defines every metric, and how it is computed from the readings. `docs/operations/monitoring.md` lists these metrics.
import type { Attributes } from '@opentelemetry/api';
import { METRIC_RPC_SERVER_CALL_DURATION } from '@opentelemetry/semantic-conventions';
import type { Finding, FindingKind } from '../../host/findings/finding.js';
import { shrinksInTime } from '../../host/findings/store-history.js';
import type { Host } from '../../host/host.js';
import { makesEvents } from '../../state/schema/descriptor.js';
import type { Distribution } from '../histogram.js';
import type { StateReading, StoreReading } from '../readings.js';
import type { Timings } from './timings.js';

export type Value = number | Distribution;

/** What a metric measures: one value, several values with attributes of their own, or nothing. */
export type Measured = Value | (readonly [Attributes, Value])[] | undefined;

export interface Metric<Subject> {
  readonly name: string;
  readonly type: 'gauge' | 'counter' | 'histogram';
  readonly unit: 's' | 'By' | '';
  readonly description: string;
  readonly measure: (subject: Subject) => Measured;
}

/** The calls that are under way. */
export interface Load {
  readonly calls: number;
  readonly sizeBytes: number;
}

export interface ServerReading {
  readonly disk: Host['disk'];
  readonly load: Load;
  readonly timings: Timings;
  readonly serving: readonly string[];
  readonly outOfService: readonly string[];
}

function definer(type: Metric<unknown>['type']) {
  return <Subject>(
    name: string,
    unit: Metric<Subject>['unit'],
    description: string,
    measure: (subject: Subject) => Measured,
  ): Metric<Subject> => ({ name, type, unit, description, measure });
}

const gauge = definer('gauge');
const counter = definer('counter');
const histogram = definer('histogram');

function seconds(durationMs: number | undefined): number | undefined {
  return durationMs === undefined ? undefined : durationMs / 1000;
}

function by(attribute: string, values: Readonly<Record<string, number>>): Measured {
  return Object.entries(values).map(([name, value]) => [{ [attribute]: name }, value]);
}

function byInput(
  input: string,
  attribute: string,
  values: Readonly<Record<string, number>>,
): [Attributes, Value][] {
  return Object.entries(values).map(([name, value]) => [{ input, [attribute]: name }, value]);
}

function has(findings: readonly Finding[], kind: FindingKind): number {
  return Number(findings.some((finding) => finding.kind === kind));
}

export const STATE_METRICS: readonly Metric<StateReading>[] = [
  gauge('ebbstore.state.entries', '', 'Entries stored, expired ones included.', ({ entries }) => entries),
  gauge('ebbstore.state.size', 'By', 'The size of those entries.', ({ sizeBytes }) => sizeBytes),
  gauge('ebbstore.state.ttl', 's', "The descriptor's TTL, if it has one.", ({ state }) =>
    seconds(state.ttl?.ttlMs),
  ),
  gauge(
    'ebbstore.state.window',
    's',
    "A window's size, or a session's gap, if it has windows.",
    ({ state }) => seconds(state.window?.sizeMs),
  ),
  gauge('ebbstore.state.growing', '', '1 while a state with no TTL keeps growing.', ({ state, findings }) =>
    shrinksInTime(state)
      ? undefined
      : by('part', { entries: has(findings, 'ENTRIES_GROW'), values: has(findings, 'VALUES_GROW') }),
  ),
  counter('ebbstore.state.cleaned_up', '', 'Expired entries removed, by what met them.', ({ cleanedUpBy }) =>
    by('cause', cleanedUpBy),
  ),
  gauge(
    'ebbstore.state.cleanup_lag',
    's',
    'How long the oldest expired entry has waited.',
    ({ cleanupLagMs }) => seconds(cleanupLagMs),
  ),
  gauge(
    'ebbstore.state.queued_expiries',
    '',
    'Expiry and window events not yet acknowledged.',
    ({ state, queuedExpiries }) => (makesEvents(state) || queuedExpiries > 0 ? queuedExpiries : undefined),
  ),
  counter('ebbstore.state.late_writes', '', 'Writes behind the event clock.', ({ state, lateWrites }) =>
    state.timeDomain === 'event' ? by('outcome', lateWrites) : undefined,
  ),
  histogram('ebbstore.state.lateness', 's', 'How far behind those writes were.', ({ lateness }) => lateness),
];

export const STORE_METRICS: readonly Metric<StoreReading & { readonly diskBytes: number | undefined }>[] = [
  gauge('ebbstore.store.owned', '', '1 while an owner is connected.', ({ isOwned }) => Number(isOwned)),
  counter(
    'ebbstore.store.commits',
    '',
    'Transactions committed, slices of cleanup included.',
    ({ commits }) => commits,
  ),
  gauge('ebbstore.store.files', 'By', "The size of the store's files.", ({ diskBytes }) => diskBytes),
  gauge('ebbstore.store.timers', '', 'Timers set.', ({ timers }) => timers),
  gauge('ebbstore.store.due_timers', '', 'Timers due and not acknowledged, up to 1,000.', ({ dueTimers }) =>
    by('time_domain', dueTimers),
  ),
  gauge(
    'ebbstore.store.timers_overdue',
    '',
    '1 while many timers have been due for a minute.',
    ({ findings }) => has(findings, 'TIMERS_OVERDUE'),
  ),
  gauge(
    'ebbstore.watermark.missing',
    '',
    '1 while entries wait for a first watermark.',
    ({ eventTime, findings }) => eventTime && has(findings, 'NO_WATERMARK'),
  ),
  gauge('ebbstore.watermark.lag', 's', 'How far the watermark is behind processing time.', ({ eventTime }) =>
    seconds(eventTime?.watermarkLagMs),
  ),
  gauge(
    'ebbstore.watermark.stall',
    's',
    'How long writes have gone on since the watermark moved.',
    ({ eventTime }) => seconds(eventTime?.watermarkStallMs),
  ),
  gauge(
    'ebbstore.event_clock.lag',
    's',
    'How far the event clock is behind the watermark.',
    ({ eventTime }) => seconds(eventTime?.clockLagMs),
  ),
  gauge(
    'ebbstore.event_clock.hold',
    's',
    'How long a timer has kept the event clock still.',
    ({ eventTime }) => seconds(eventTime?.clockHoldMs),
  ),
  counter('ebbstore.job.records', '', "A job's records that were not rejected.", ({ job }) =>
    job?.inputs.flatMap(({ name, handled, skipped }) => byInput(name, 'outcome', { handled, skipped })),
  ),
  counter('ebbstore.job.rejected', '', "A job's rejected records.", ({ job }) =>
    job?.inputs.flatMap(({ name, rejected }) => byInput(name, 'reason', rejected)),
  ),
  gauge(
    'ebbstore.job.lag',
    's',
    "How far an input's newest handled record is behind processing time.",
    ({ job }) =>
      job?.inputs.flatMap(({ name, lagMs }) =>
        lagMs === undefined ? [] : [[{ input: name }, lagMs / 1000] as const],
      ),
  ),
  counter(
    'ebbstore.job.handler.calls',
    '',
    "Calls of a job's handlers that have returned.",
    ({ job }) => job?.calls,
  ),
  counter('ebbstore.job.handler.time', 's', 'The time that those calls took.', ({ job }) =>
    seconds(job?.handlerMs),
  ),
  gauge('ebbstore.checkpoint.age', 's', 'The age of the last checkpoint.', ({ checkpoint }) =>
    seconds(checkpoint?.ageMs),
  ),
  gauge(
    'ebbstore.checkpoint.size',
    'By',
    'What the last checkpoint uploaded.',
    ({ checkpoint }) => checkpoint?.uploadedBytes || undefined,
  ),
  gauge(
    'ebbstore.checkpoint.behind',
    '',
    '1 if the store has changes that no checkpoint holds.',
    ({ checkpoint }) => checkpoint && Number(checkpoint.isBehind),
  ),
  gauge(
    'ebbstore.checkpoint.failing',
    '',
    '1 if the last attempt failed.',
    ({ checkpoint }) => checkpoint && Number(checkpoint.failure !== undefined),
  ),
];

export const SERVER_METRICS: readonly Metric<ServerReading>[] = [
  gauge('ebbstore.store.serving', '', '0 while the store is out of service.', ({ serving, outOfService }) => [
    ...serving.map((store) => [{ store }, 1] as const),
    ...outOfService.map((store) => [{ store }, 0] as const),
  ]),
  gauge('ebbstore.disk.free', 'By', "Free space on the data directory's disk.", ({ disk }) => disk.freeBytes),
  gauge('ebbstore.disk.capacity', 'By', 'The size of that disk.', ({ disk }) => disk.totalBytes),
  gauge('ebbstore.disk.full', '', '1 while writes that add data are refused.', ({ disk }) =>
    Number(disk.isFull),
  ),
  histogram('ebbstore.fsync.duration', 's', 'Writing and syncing one group of commits.', ({ timings }) =>
    timings.fsyncs.read(),
  ),
  histogram('ebbstore.flush.duration', 's', 'Moving one write buffer into LMDB.', ({ timings }) =>
    timings.flushes.read(),
  ),
  histogram(METRIC_RPC_SERVER_CALL_DURATION, 's', 'Calls and streams that have ended.', ({ timings }) =>
    timings.calls.map(({ attributes, durations }) => [attributes, durations.read()]),
  ),
  gauge('ebbstore.calls.open', '', 'Calls and streams under way.', ({ load }) => load.calls),
  gauge('ebbstore.calls.held', 'By', 'Their requests and unsent responses.', ({ load }) => load.sizeBytes),
  gauge('process.memory.usage', 'By', 'Resident memory, mapped data files included.', () =>
    process.memoryUsage.rss(),
  ),
  counter('process.cpu.time', 's', 'Processor time used.', () => {
    const { user, system } = process.cpuUsage();
    return by('cpu.mode', { user: user / 1e6, system: system / 1e6 });
  }),
];
