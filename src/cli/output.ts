// What commands print: tables for people, JSON for scripts. Stored bytes never reach a terminal as they are.
import { once } from 'node:events';
import type Long from 'long';
import prettyBytes from 'pretty-bytes';
import prettyMs from 'pretty-ms';
import stringWidth from 'string-width';
import { jsonLine, printable, showTime } from '../base/text.js';

export interface OutputOptions {
  readonly json?: boolean;
}

export type Cell = string | number | undefined;

/** Matches a cell that holds a count, a size, a percentage or `-`. */
const AMOUNT = /^(-|[\d,.]+( ([KMGT]i)?B|%)?)$/;

/** Prints `data` as JSON with --json, and otherwise the lines that `describe` returns. */
export function report(
  { json }: OutputOptions,
  data: unknown,
  describe: () => string | readonly string[],
): void {
  if (json) process.stdout.write(jsonLine(data));
  else printLines([describe()].flat());
}

/** What a command did to one store: for scripts, and for people. */
export interface Outcome {
  readonly data: object;
  readonly line: string;
}

export function reportOutcome(options: OutputOptions, { data, line }: Outcome): void {
  report(options, data, () => line);
}

export function printLines(lines: readonly string[]): void {
  process.stdout.write(lines.map((line) => `${printable(line)}\n`).join(''));
}

/** Prints a line that is no part of the command's result, on standard error. */
export function note(line: string): void {
  process.stderr.write(`${printable(line)}\n`);
}

/** Waits for a slow reader, so that a long listing is not held in memory. */
export async function printJsonLines(items: readonly object[]): Promise<void> {
  if (!process.stdout.write(items.map(jsonLine).join(''))) await once(process.stdout, 'drain');
}

/** Returns a table's lines. Columns of numbers are right-aligned, and an empty column is left out. */
export function table(headings: readonly string[], rows: readonly (readonly Cell[])[]): string[] {
  const lines = headings.length > 0 ? [headings, ...rows] : rows;
  const columns = (lines[0] ?? []).flatMap((_, index) => {
    if (rows.length > 0 && rows.every((row) => row[index] === undefined)) return [];
    const texts = lines.map(({ [index]: cell }) =>
      typeof cell === 'number' ? showCount(cell) : printable(cell ?? '-'),
    );
    const widths = texts.map((text) => stringWidth(text));
    const widest = widths.reduce((most, width) => Math.max(most, width));
    const isNumeric = headings.length > 0 && texts.slice(1).every((text) => AMOUNT.test(text));
    return [
      texts.map((text, line) => {
        const gap = ' '.repeat(widest - (widths[line] as number));
        return isNumeric ? gap + text : text + gap;
      }),
    ];
  });
  return lines.map((_, line) =>
    columns
      .map((column) => column[line])
      .join('  ')
      .trimEnd(),
  );
}

/** Joins blocks of lines with an empty line between them, leaving out empty blocks. */
export function paragraphs(...blocks: readonly (readonly string[])[]): string[] {
  return blocks.flatMap((block) => (block.length > 0 ? ['', ...block] : [])).slice(1);
}

/** Returns aligned `name: value` lines, leaving out the values that are unset. */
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

/** Returns a count with its noun, such as `1 entry` or `1,200 entries`. */
export function counted(count: number, noun: string): string {
  return `${showCount(count)} ${count === 1 ? noun : `${noun.replace(/(?<=[^aeiou])y$/, 'ie')}s`}`;
}

export function showShare(part: number, whole: number): string | undefined {
  return whole > 0 ? `${((100 * part) / whole).toFixed(1)}%` : undefined;
}

export function showSize(sizeBytes: number): string {
  return prettyBytes(sizeBytes, { binary: true });
}

export function showAge(ageMs: number | undefined): string | undefined {
  return ageMs === undefined ? undefined : prettyMs(Math.round(ageMs), { unitCount: 2 });
}

type Positions = readonly { source: string; offset: { toString(): string } }[];

/** Converts positions for JSON. Offsets become strings, since JSON numbers cannot hold all 64-bit values. */
export function plainPositions(positions: Positions): { source: string; offset: string }[] {
  return positions.map(({ source, offset }) => ({ source, offset: String(offset) }));
}

export function showPositions(positions: Positions): string | undefined {
  return positions.map(({ source, offset }) => `${source}=${offset}`).join(', ') || undefined;
}

/** Formats settings as in `kind: list, maxLength: 5`. */
export function showSettings(settings: object): string {
  return Object.entries(settings)
    .flatMap(([name, value]) => (value === undefined ? [] : `${name}: ${value}`))
    .join(', ');
}

/** Adds the milliseconds, if there are any, since they decide which window a time is in, and tell timers apart. */
export function showExactTime(time: Long): string | undefined {
  const timeMs = time.toNumber();
  const restMs = ((timeMs % 1000) + 1000) % 1000;
  return showTime(timeMs)?.replace(/Z$/, restMs > 0 ? `.${`${restMs}`.padStart(3, '0')}Z` : 'Z');
}
