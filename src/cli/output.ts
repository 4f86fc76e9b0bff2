// What commands print: tables for people, JSON for scripts. Stored bytes never reach a terminal as they are.
import Table from 'cli-table3';
import prettyBytes from 'pretty-bytes';
import prettyMs from 'pretty-ms';
import { jsonLine, printable } from '../base/text.js';

export interface OutputOptions {
  readonly json?: boolean;
}

export type Cell = string | number | undefined;

const BORDERS = ['top', 'bottom', 'left', 'right', 'mid'].flatMap((side) => [
  side,
  ...['mid', 'left', 'right'].map((corner) => `${side}-${corner}`),
]);

const timeFormat = new Intl.DateTimeFormat('sv', {
  dateStyle: 'short',
  timeStyle: 'medium',
  timeZone: 'UTC',
});
const LAST_DATE_MS = 8.64e15;

/** Prints `json` for scripts, or the lines that `describe` gives for people. */
export function report(
  { json }: OutputOptions,
  data: unknown,
  describe: () => string | readonly string[],
): void {
  const lines = json ? [] : [describe()].flat();
  process.stdout.write(json ? jsonLine(data) : lines.map((line) => `${printable(line)}\n`).join(''));
}

export function table(head: readonly string[], rows: readonly (readonly Cell[])[]): string[] {
  const chars = { ...Object.fromEntries(BORDERS.map((name) => [name, ''])), middle: '  ' };
  const style = { head: [], border: [], 'padding-left': 0, 'padding-right': 0 };
  const lines = new Table({ head: [...head], chars, style });
  for (const row of rows) {
    lines.push(
      row.map((cell) =>
        typeof cell === 'number' ? { content: showCount(cell), hAlign: 'right' } : printable(cell ?? '-'),
      ),
    );
  }
  return lines
    .toString()
    .split('\n')
    .map((line) => line.trimEnd());
}

/** Names and values, leaving out those that are unset. */
export function facts(values: Readonly<Record<string, Cell>>): string[] {
  const set = Object.entries(values).filter(([, value]) => value !== undefined);
  return table(
    [],
    set.map(([name, value]) => [`${name}:`, typeof value === 'number' ? showCount(value) : value]),
  );
}

export function showCount(count: number): string {
  return count.toLocaleString('en');
}

export function showSize(sizeBytes: number): string {
  return prettyBytes(sizeBytes, { binary: true });
}

export function showAge(ageMs: number | undefined): string | undefined {
  return ageMs === undefined ? undefined : prettyMs(Math.round(ageMs), { unitCount: 2 });
}

export function showTime(timeMs: number | undefined): string | undefined {
  if (timeMs === undefined) return undefined;
  return Math.abs(timeMs) > LAST_DATE_MS ? `${timeMs} ms` : `${timeFormat.format(timeMs)}Z`;
}

export function showPositions(
  positions: readonly { source: string; offset: { toString(): string } }[],
): string | undefined {
  return positions.map(({ source, offset }) => `${source}=${offset}`).join(', ') || undefined;
}

/** Such as `kind: list, maxLength: 5`. */
export function showSettings(settings: object): string {
  return Object.entries(settings)
    .flatMap(([name, value]) => (value === undefined ? [] : `${name}: ${value}`))
    .join(', ');
}
