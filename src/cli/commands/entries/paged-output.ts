import { Option } from 'commander';
import { count, parsedBy } from '../../arguments/parsers.js';
import { counted, type OutputOptions, printJsonLines, printLines } from '../../output.js';

const TABLE_ROWS = 100;

export interface LimitOptions extends OutputOptions {
  readonly limit?: number;
}

/** How a listing's items are named, and shown as JSON and as a table. */
export interface Layout<Item> {
  readonly noun: string;
  plain(item: Item): object;
  table(items: readonly Item[]): string[];
}

export function limitOption(): Option {
  return new Option(
    '--limit <count>',
    `stop after this many (default: ${TABLE_ROWS}, and all with --json)`,
  ).argParser(parsedBy(count));
}

/**
 * Prints the items, and returns false if there were none. JSON is written page by page, one line for each item, so
 * memory does not grow.
 */
export async function printPages<Item>(
  pages: AsyncIterable<{ readonly entries: readonly Item[] }>,
  { noun, plain, table }: Layout<Item>,
  { json, limit = json ? Infinity : TABLE_ROWS }: LimitOptions,
): Promise<boolean> {
  const rows: Item[] = [];
  let seen = 0;
  for await (const { entries } of pages) {
    const wanted = entries.slice(0, limit - seen);
    if (!json) rows.push(...wanted);
    else await printJsonLines(wanted.map(plain));
    seen += entries.length;
    if (seen > limit) break;
  }
  const note = `Stopped after ${counted(limit, noun)}. Raise --limit, or use --json for all.`;
  if (!json) printLines([...table(rows), ...(seen > limit ? [note] : [])]);
  return seen > 0;
}
