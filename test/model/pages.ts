// How a range is bounded in time and cut into pages.
import assert from 'node:assert/strict';
import type { Answer, Entry, Op } from './vocabulary.js';

/** Where the page that gave each token ended. */
const cursors = new Map<string, unknown>();

/** `seen` is the real answer, from which the model takes only where the page ends. */
export function pageOf<Item extends { timestampMs: number }>(
  { fromTimeMs, toTimeMs, reverse, limit, countOnly, pageToken }: Op,
  seen: Answer | undefined,
  items: Item[],
  forwards: (a: Item, b: Item) => number,
  read: (item: Item) => Entry,
): Answer {
  const order = (a: Item, b: Item) => forwards(a, b) * (reverse ? -1 : 1);
  const cursor = cursors.get(pageToken) as Item | undefined;
  const rest = items
    .filter(({ timestampMs }) => !(timestampMs < fromTimeMs) && !(timestampMs >= toTimeMs))
    .filter((item) => !cursor || order(cursor, item) < 0)
    .sort(order);
  // A page may be short, but then it must have a next one.
  const nextPageToken = seen?.nextPageToken ?? '';
  const page = rest.slice(0, nextPageToken ? seen.count : seen ? Infinity : limit || Infinity);
  assert(!limit || page.length <= limit, 'A range ended early, or a page is over its limit');
  if (nextPageToken) cursors.set(nextPageToken, page.at(-1) ?? cursor);
  return { type: 'page', entries: countOnly ? [] : page.map(read), count: page.length, nextPageToken };
}
