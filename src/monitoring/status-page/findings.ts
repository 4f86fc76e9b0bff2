// What needs an operator's attention, and why a state grows. `docs/operations/troubleshooting.md` has the remedies in
// full.
import { quote } from '../../base/errors.js';
import { WAITING_STATE } from '../../job/plan/waiting-state.js';
import type { State } from '../../state/schema/descriptor.js';
import { blockingTimer } from '../../state/timers/watermarks.js';
import type { StoreReading } from '../readings.js';
import type { Sample, SampledState } from './sampler.js';
import type { FindingView, StateRef } from './view.js';
import { count, keyText, some, span } from './wording.js';

/** A lag, stall or hold shorter than this is normal for a worker, and is not reported. */
const PATIENCE_MS = 60_000;
/** A lag must last this long to be reported, since a jump of the watermark can briefly cause a lag of any size. */
const LASTING_LAG_MS = 10_000;
const MAX_CASES = 3;

const NO_TTL = 'Growing with no TTL';
const STALLED = 'The watermark has stalled';
const HELD = 'A timer holds the event clock';
const BEHIND = 'Cleanup is behind';

/** Whether all of the state's entries go in time: by its TTL, with their windows, or when a job handles them. */
function shrinksInTime({ name, ttl, window }: State): boolean {
  return ttl !== undefined || window !== undefined || name === WAITING_STATE.name;
}

/** A state with no TTL is not reported if some entries were cleaned up, since those had TTLs of their own. */
function growsWithoutTtl({ state, steadyGrowth }: SampledState): boolean {
  return !shrinksInTime(state) && steadyGrowth?.cleanedUp === 0;
}

function isBehind({ cleanupLagMs, laggingMs }: SampledState): boolean {
  return cleanupLagMs >= PATIENCE_MS && laggingMs >= LASTING_LAG_MS;
}

function isStalled({ eventTime }: StoreReading): boolean {
  return eventTime !== undefined && eventTime.watermarkStallMs >= PATIENCE_MS;
}

function isHeld({ eventTime }: StoreReading): boolean {
  return eventTime !== undefined && eventTime.clockHoldMs >= PATIENCE_MS;
}

/** Returns the title of the finding that keeps the state from shrinking, if there is one. */
export function troubleOf(sampled: SampledState): string | undefined {
  const { state, within, entries } = sampled;
  const waitsForEventTime = shrinksInTime(state) && state.timeDomain === 'event' && entries > 0;
  if (waitsForEventTime && isHeld(within)) return HELD;
  if (waitsForEventTime && isStalled(within)) return STALLED;
  if (isBehind(sampled)) return BEHIND;
  return growsWithoutTtl(sampled) ? NO_TTL : undefined;
}

/** Explains the growth of a state for which `troubleOf` finds nothing. Returns '' if there is nothing to say. */
export function causeOfGrowth({ state, steadyGrowth }: SampledState): string {
  if (!steadyGrowth) return '';
  if (state.name === WAITING_STATE.name) return 'Records wait for the watermark';
  if (state.window)
    return steadyGrowth.cleanedUp > 0 ? 'More windows open than end' : 'Its windows are still open';
  if (steadyGrowth.cleanedUp > 0) return 'More is added than expires';
  return state.ttl ? 'Nothing has expired lately' : '';
}

/** Returns the findings that have cases. Each lists the first few, so `states` must have the most urgent first. */
export function findingsOf(
  { stores, outOfService }: Sample,
  states: readonly SampledState[],
  isDiskFull: boolean,
  showsKeys: boolean,
): FindingView[] {
  const inStores = (has: (reading: StoreReading) => unknown, detailOf: (reading: StoreReading) => string) =>
    some(stores.filter(has), MAX_CASES, (reading) => ({
      store: reading.store.name,
      detail: detailOf(reading),
    }));
  const inStates = (has: (sampled: SampledState) => boolean, detailOf: (sampled: SampledState) => string) =>
    some(states.filter(has), MAX_CASES, (sampled) => ({ ...stateRefOf(sampled), detail: detailOf(sampled) }));
  const findings: FindingView[] = [
    {
      title: 'Out of service',
      remedy: 'The log names the cause. A store that is damaged has to be restored or dropped.',
      cases: some(outOfService, MAX_CASES, (store) => ({ store, detail: 'it answers no calls.' })),
    },
    {
      title: 'Checkpoints fail',
      remedy: 'The log names the cause. Until one succeeds, the newest changes are on this disk alone.',
      cases: inStores(
        ({ checkpoint, store }) => checkpoint?.failure && !store.fence?.isDeposed,
        ({ checkpoint }) => `the last got ${checkpoint?.failure?.reason}.`,
      ),
    },
    {
      title: NO_TTL,
      remedy: 'Give the state a TTL, or clear each key when it is done with.',
      cases: inStates(
        growsWithoutTtl,
        ({ steadyGrowth }) =>
          `${count(steadyGrowth?.grown ?? 0)} more entries in ${span(steadyGrowth?.spanMs ?? 0)}.`,
      ),
    },
    {
      title: STALLED,
      remedy: 'Nothing expires or closes in event time until it moves. Advance that input, or mark it idle.',
      cases: inStores(isStalled, stallDetail),
    },
    {
      title: HELD,
      remedy: 'Nothing expires or closes past a due timer. Poll events and acknowledge it, or delete it.',
      cases: inStores(isHeld, (reading) => holdDetail(reading, showsKeys)),
    },
    {
      title: BEHIND,
      remedy: 'Switch background cleanup on, or run "ebbstore sweep". If it is on, lighten the load.',
      cases: inStates(isBehind, lagDetail),
    },
  ];
  const full = {
    title: 'The disk is full',
    remedy: 'Writes that add data are refused until there is room. Reads, deletes and cleanup go on.',
    cases: { rows: [], omitted: 0 },
  };
  return [...(isDiskFull ? [full] : []), ...findings.filter(({ cases }) => cases.rows.length > 0)];
}

export function stateRefOf({ within, state }: SampledState): Required<StateRef> {
  return { store: within.store.name, state: state.name };
}

function stallDetail({ store, eventTime }: StoreReading): string {
  const { options, progress } = store.metadata;
  const reported = new Set(progress.inputs.map(({ name }) => name));
  const silent = options.watermarkInputs.find((name) => !reported.has(name));
  const [slowest] = progress.inputs
    .filter(({ isIdle }) => !isIdle)
    .sort((a, b) => (a.timeMs ?? 0) - (b.timeMs ?? 0));
  const named = (input: string): string => (input === '' ? 'Its input' : `The input ${quote(input)}`);
  const stall = `${span(eventTime?.watermarkStallMs ?? 0)} of writes with no advance.`;
  if (silent !== undefined) return `${stall} ${named(silent)} has never reported.`;
  return `${stall} ${slowest ? `${named(slowest.name)} holds it back` : 'All inputs are idle'}.`;
}

function holdDetail({ store, eventTime }: StoreReading, showsKeys: boolean): string {
  const timer = showsKeys && store.isServing ? blockingTimer(store.latest()) : undefined;
  const hold = `held for ${span(eventTime?.clockHoldMs ?? 0)}`;
  return timer ? `${hold} by a timer of the key ${keyText(timer)}` : `${hold}.`;
}

function lagDetail({ state, cleanupLagMs }: SampledState): string {
  const lag = `${state.window ? 'windows that ended' : 'entries that expired'} ${span(cleanupLagMs)} ago are still there.`;
  return state.ttl?.disableBackground ? `${lag} Background cleanup is off.` : lag;
}
