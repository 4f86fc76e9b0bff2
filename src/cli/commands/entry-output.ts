// Formats entries and events, as tables and as JSON.
import { bytesToJson, showBytes, showTime } from '../../base/text.js';
import type { Entry__Output } from '../../gen/ebbstore/v1/Entry.js';
import type { Event__Output } from '../../gen/ebbstore/v1/Event.js';
import { TimeDomain } from '../../gen/ebbstore/v1/TimeDomain.js';
import { showSettings, showSize, table } from '../output.js';

const CELL_CHARACTERS = 60;

/** An entry, with those parts of its address that the command was not given. */
export interface FoundEntry {
  readonly state?: string;
  readonly key?: Buffer;
  readonly namespace?: Buffer;
  readonly entry: Entry__Output | null;
}

export function plainEntry({ state, key, namespace, entry }: FoundEntry): object {
  return {
    state,
    key: key && bytesToJson(key),
    namespace: plainNamespace(namespace),
    mapKey: entry?.mapKey && bytesToJson(entry.mapKey),
    value: entry?.value ? bytesToJson(entry.value) : numbersOf(entry),
    timestampMs: entry?.timestampMs.toNumber(),
    expiresAtMs: entry?.expiresAtMs?.toNumber(),
  };
}

export function plainNamespace(namespace: Buffer | undefined): ReturnType<typeof bytesToJson> | undefined {
  return namespace?.length ? bytesToJson(namespace) : undefined;
}

export function plainEvent({ key, namespace, timer, expiry }: Event__Output): object {
  if (!timer) return { type: 'expiry', ...plainEntry({ key, namespace, entry: null, ...expiry }) };
  return {
    type: 'timer',
    key: bytesToJson(key),
    namespace: plainNamespace(namespace),
    time: domainOf(timer),
    timeMs: timer.timeMs.toNumber(),
  };
}

export function entryTable(found: readonly FoundEntry[]): string[] {
  if (found.length === 0) return [];
  return table(
    ['STATE', 'KEY', 'NAMESPACE', 'MAP KEY', 'VALUE', 'TIMESTAMP', 'EXPIRES'],
    found.map(({ state, key, namespace, entry }) => [
      state,
      key && showKey(key),
      showNamespace(namespace),
      entry?.mapKey && showKey(entry.mapKey),
      entry?.value ? shortened(entry.value) : showContent(entry),
      showTime(entry?.timestampMs.toNumber()),
      showTime(entry?.expiresAtMs?.toNumber()) ?? 'never',
    ]),
  );
}

export function timerTable(events: readonly Event__Output[]): string[] {
  const rows = events.flatMap(({ namespace, timer }) =>
    timer ? [[`${domainOf(timer)} time`, showNamespace(namespace), showTime(timer.timeMs.toNumber())]] : [],
  );
  return rows.length > 0 ? table(['TIMER', 'NAMESPACE', 'DUE'], rows) : [];
}

/** Shows an empty key as `""`, since it is a valid key and must be visible. */
export function showKey(key: Buffer): string {
  return showBytes(key) || '""';
}

export function showNamespace(namespace: Buffer | undefined): string | undefined {
  return namespace?.length ? showBytes(namespace) : undefined;
}

export function showContent(entry: Entry__Output | null): string {
  if (entry?.value) return showKey(entry.value);
  const numbers = numbersOf(entry);
  return typeof numbers === 'object' ? showSettings(numbers) : String(numbers);
}

/** Returns a numeric entry's content as an export writes it: an int64 and a negative zero become strings. */
function numbersOf(entry: Entry__Output | null): object | string | number | undefined {
  const { stats, int64Value, doubleValue } = entry ?? {};
  if (stats) return { ...stats, count: stats.count.toNumber() };
  return int64Value?.toString() ?? (Object.is(doubleValue, -0) ? '-0' : doubleValue);
}

function shortened(value: Buffer): string {
  const characters = [...showKey(value).slice(0, 2 * CELL_CHARACTERS + 1)];
  if (characters.length <= CELL_CHARACTERS) return characters.join('');
  return `${characters.slice(0, CELL_CHARACTERS).join('')}... (${showSize(value.length)})`;
}

function domainOf({ timeDomain }: NonNullable<Event__Output['timer']>): string {
  return timeDomain === TimeDomain.TIME_DOMAIN_EVENT ? 'event' : 'processing';
}
