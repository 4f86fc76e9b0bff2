import { count, size, span } from '../../host/findings/wording.js';
import { MAX_DUE_TIMERS, type StoreReading } from '../readings.js';
import { type Items, maxBy, sumOf, type TableSpec } from './table.js';
import type { StoreCells } from './view.js';
import { NOTHING } from './wording.js';

type Stores = Items<StoreReading>;

function totalOf(stores: Stores, field: 'entries' | 'sizeBytes' | 'queuedExpiries'): number {
  return sumOf(stores, ({ states }) => sumOf(states, (state) => state[field]));
}

const timersOf = (stores: Stores): number => sumOf(stores, ({ timers }) => timers);
const eventsDueOf = (stores: Stores): number =>
  sumOf(stores, ({ dueTimers }) => dueTimers.event + dueTimers.processing) +
  totalOf(stores, 'queuedExpiries');

/** A job's row shows the watermark and the checkpoint of its worst partition. */
export const STORE_TABLE: TableSpec<StoreReading, StoreCells> = {
  storeOf: ({ store }) => store.name,
  weightOf: (store) => totalOf([store], 'sizeBytes'),
  cellsOf(stores) {
    const isCapped = stores.some(({ dueTimers }) => Object.values(dueTimers).includes(MAX_DUE_TIMERS));
    const worst = maxBy(stores, checkpointRisk);
    return {
      writer: writersOf(stores),
      entries: count(totalOf(stores, 'entries')),
      size: size(totalOf(stores, 'sizeBytes')),
      timers: count(timersOf(stores)),
      eventsDue: count(eventsDueOf(stores)) + (isCapped ? '+' : ''),
      watermark: watermarkOf(maxBy(stores, watermarkLag)),
      checkpoint: checkpointOf(worst),
      isCheckpointFailing: worst.checkpoint?.failure !== undefined,
    };
  },
  sortKeys: {
    writer: writersOf,
    entries: (stores) => totalOf(stores, 'entries'),
    size: (stores) => totalOf(stores, 'sizeBytes'),
    timers: timersOf,
    eventsDue: eventsDueOf,
    watermark: (stores) => watermarkLag(maxBy(stores, watermarkLag)),
    checkpoint: (stores) => checkpointRisk(maxBy(stores, checkpointRisk)),
  },
};

function writersOf(stores: Stores): string {
  const counts = new Map<string, number>();
  for (const writer of stores.map(writerOf)) counts.set(writer, (counts.get(writer) ?? 0) + 1);
  return [...counts].map(([writer, many]) => (counts.size > 1 ? `${writer} (${many})` : writer)).join(' · ');
}

function writerOf({ store, isOwned }: StoreReading): string {
  if (store.fence?.isDeposed) return 'another server';
  if (isOwned) return 'owner';
  return store.isClaimed ? 'owner, not connected' : 'anyone';
}

function watermarkLag({ eventTime }: StoreReading): number {
  return eventTime ? (eventTime.watermarkLagMs ?? Infinity) : -Infinity;
}

function watermarkOf({ eventTime }: StoreReading): string {
  if (!eventTime) return NOTHING;
  const lagMs = eventTime.watermarkLagMs;
  if (lagMs === undefined) return 'none yet';
  return lagMs < 0 ? `${span(-lagMs)} ahead` : `${span(lagMs)} behind`;
}

/** Ranks failing checkpoints highest, and then stores by the age of changes that no checkpoint holds. */
function checkpointRisk({ checkpoint }: StoreReading): number {
  if (checkpoint?.failure) return Infinity;
  return checkpoint?.isBehind ? (checkpoint.ageMs ?? Number.MAX_VALUE) : -1;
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
