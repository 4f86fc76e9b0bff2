// Formats entries and events, as tables and as JSON.
import { bytesToJson, showBytes, showTime } from '../../../base/text.js';
import type { Bounds__Output } from '../../../gen/ebbstore/v1/Bounds.js';
import type { ClosedWindow__Output } from '../../../gen/ebbstore/v1/ClosedWindow.js';
import type { Entry__Output } from '../../../gen/ebbstore/v1/Entry.js';
import type { Event__Output } from '../../../gen/ebbstore/v1/Event.js';
import type { StateDescriptor__Output } from '../../../gen/ebbstore/v1/StateDescriptor.js';
import { TimeDomain } from '../../../gen/ebbstore/v1/TimeDomain.js';
import { showExactTime, showSettings, showSize, table } from '../../output.js';
import { decoded } from './ordered-codecs.js';

const CELL_CHARACTERS = 60;

/** An entry, with those parts of its address that the command was not given. */
export interface FoundEntry {
  readonly state?: string;
  readonly key?: Buffer;
  readonly namespace?: Buffer;
  readonly entry: Entry__Output | null;
}

/** An entry does not say which codecs wrote it, and a list's element does not say whether its state has windows. */
export type DescriptorOf = (state: string | undefined) => StateDescriptor__Output | undefined;

export function plainEntry({ state, key, namespace, entry }: FoundEntry): object {
  return {
    state,
    key: key && bytesToJson(key),
    namespace: plainNamespace(namespace),
    mapKey: entry?.mapKey && bytesToJson(entry.mapKey),
    value: plainContent(entry),
    timestampMs: entry?.timestampMs.toNumber(),
    expiresAtMs: entry?.expiresAtMs?.toNumber(),
    window: plainBounds(entry?.window),
  };
}

function plainBounds(bounds: Bounds__Output | null | undefined): object | undefined {
  return bounds ? { startMs: bounds.startMs.toNumber(), endMs: bounds.endMs.toNumber() } : undefined;
}

export function plainNamespace(namespace: Buffer | undefined): ReturnType<typeof bytesToJson> | undefined {
  return namespace?.length ? bytesToJson(namespace) : undefined;
}

export function plainEvent({ key, namespace, timer, expiry, window }: Event__Output): object {
  if (window)
    return {
      type: 'window',
      ...plainEntry({ state: window.state, key, namespace, entry: null }),
      ...plainWindow(window),
    };
  if (!timer) return { type: 'expiry', ...plainEntry({ key, namespace, entry: null, ...expiry }) };
  return {
    type: 'timer',
    key: bytesToJson(key),
    namespace: plainNamespace(namespace),
    time: domainOf(timer),
    timeMs: timer.timeMs.toNumber(),
  };
}

/** An aggregate has a `value`, and a list has `elements`. */
function plainWindow({ bounds, entries, late }: ClosedWindow__Output): object {
  const elements = entries.map((entry) => ({
    value: plainContent(entry),
    timestampMs: entry.timestampMs.toNumber(),
  }));
  return {
    window: plainBounds(bounds),
    late,
    ...(entries[0]?.value ? { elements } : { value: elements[0]?.value }),
  };
}

export function entryTable(found: readonly FoundEntry[], descriptorOf: DescriptorOf): string[] {
  if (found.length === 0) return [];
  return table(
    ['STATE', 'KEY', 'NAMESPACE', 'MAP KEY', 'VALUE', 'FROM', 'UNTIL', 'TIMESTAMP', 'EXPIRES'],
    found.map((row) => {
      const { state, key, namespace } = row;
      const descriptor = descriptorOf(state);
      const entry = row.entry && decoded(row.entry, descriptor);
      const { From, Until, Timestamp, Expires } = timesOf(entry, Boolean(descriptor?.window));
      return [
        ...[state, key && showKey(key), showNamespace(namespace), entry?.mapKey && showKey(entry.mapKey)],
        ...[showCell(entry), From, Until, Timestamp, Expires],
      ];
    }),
  );
}

/** An aggregate with windows has bounds in place of a timestamp. What is in a window goes with it, and has no deadline. */
export function timesOf(
  entry: Entry__Output | null,
  isWindowed = false,
): Partial<Record<'From' | 'Until' | 'Timestamp' | 'Expires', string>> {
  if (entry?.window)
    return { From: showExactTime(entry.window.startMs), Until: showExactTime(entry.window.endMs) };
  if (entry && isWindowed) return { Timestamp: showExactTime(entry.timestampMs) };
  return {
    Timestamp: showTime(entry?.timestampMs.toNumber()),
    Expires: showTime(entry?.expiresAtMs?.toNumber()) ?? 'never',
  };
}

/** Has a row for each aggregate, and for each element of a list. */
export function closedWindowTable(events: readonly Event__Output[], descriptorOf: DescriptorOf): string[] {
  const rows = events.flatMap(({ namespace, window }) => {
    if (!window?.bounds) return [];
    const { state, bounds, entries, late } = window;
    return entries.map((entry) => [
      ...[
        state,
        showNamespace(namespace),
        showCell(decoded(entry, descriptorOf(state))),
        showExactTime(bounds.startMs),
        showExactTime(bounds.endMs),
      ],
      ...[timesOf(entry, true).Timestamp, late ? 'yes' : undefined],
    ]);
  });
  return rows.length > 0
    ? table(['STATE', 'NAMESPACE', 'VALUE', 'FROM', 'UNTIL', 'TIMESTAMP', 'LATE'], rows)
    : [];
}

export function timerTable(events: readonly Event__Output[]): string[] {
  const rows = events.flatMap(({ namespace, timer }) =>
    timer ? [[`${domainOf(timer)} time`, showNamespace(namespace), showExactTime(timer.timeMs)]] : [],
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

function plainContent(entry: Entry__Output | null): object | string | number | undefined {
  return entry?.value ? bytesToJson(entry.value) : numbersOf(entry);
}

function showCell(entry: Entry__Output | null): string {
  return entry?.value ? shortened(entry.value) : showContent(entry);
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

export function domainOf({ timeDomain }: NonNullable<Event__Output['timer']>): string {
  return timeDomain === TimeDomain.TIME_DOMAIN_EVENT ? 'event' : 'processing';
}
