// Upper bounds on the size of results once they are encoded, which keep responses within clients' limits.
import { Slice } from '../../base/slices/slice.js';
import type { Entry, Event, KeyedEntry, Result } from './operation.js';

/** The size of a field's tag and length. */
const FIELD_BYTES = 5;
const TIME_BYTES = 11;
const STATS_BYTES = 64;

export function entryBytes({ content, mapKey, window }: Entry): number {
  const contentBytes =
    content instanceof Slice ? content.length : typeof content === 'object' ? STATS_BYTES : TIME_BYTES;
  return (
    2 * FIELD_BYTES +
    contentBytes +
    (mapKey ? FIELD_BYTES + mapKey.length : 0) +
    (window ? 5 : 2) * TIME_BYTES
  );
}

export function keyedEntryBytes({ key, namespace, entry }: KeyedEntry): number {
  return 3 * FIELD_BYTES + key.length + namespace.length + entryBytes(entry);
}

export function eventBytes({ token, key, namespace, expiry, window }: Event): number {
  let causeBytes = expiry ? expiry.state.length + entryBytes(expiry.entry) : TIME_BYTES;
  if (window)
    causeBytes = window.entries.reduce(
      (sum, entry) => sum + entryBytes(entry),
      window.state.length + 3 * TIME_BYTES,
    );
  return 6 * FIELD_BYTES + token.length + key.length + namespace.length + causeBytes;
}

export function resultBytes(result: Result): number {
  return bodyBytes(result) + (result.asOfMs === undefined ? 0 : TIME_BYTES);
}

function bodyBytes(result: Result): number {
  switch (result.type) {
    case 'done':
      return 2;
    case 'exists':
    case 'late':
    case 'absent':
      return 4;
    case 'entry':
      return FIELD_BYTES + entryBytes(result.entry);
    case 'page':
      return result.entries.reduce(
        (sum, entry) => sum + entryBytes(entry),
        4 * FIELD_BYTES + result.nextPageToken.length,
      );
    case 'events':
      return result.events.reduce((sum, event) => sum + eventBytes(event), 3 * FIELD_BYTES);
    case 'clocks':
    case 'erased':
      return 2 * FIELD_BYTES + 2 * TIME_BYTES;
    case 'failure':
      return 128 + result.error.message.length + 2 * JSON.stringify(result.error.metadata).length;
  }
}
