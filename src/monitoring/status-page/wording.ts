// How the page writes numbers, times and keys.
import prettyBytes from 'pretty-bytes';
import prettyMs from 'pretty-ms';
import { showBytes } from '../../base/text.js';
import type { Address } from '../../state/operations/operation.js';
import type { Some } from './view.js';

export const NOTHING = '–';

const plain = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const signed = new Intl.NumberFormat('en', { maximumSignificantDigits: 3, signDisplay: 'exceptZero' });
const rough = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });

export function count(value: number): string {
  return plain.format(value);
}

export function size(sizeBytes: number): string {
  return prettyBytes(sizeBytes, { binary: true });
}

export function span(durationMs: number): string {
  return prettyMs(durationMs, { unitCount: 2, secondsDecimalDigits: 0 });
}

export function perMinute(value: number, spanMs: number, sign: 'signed' | 'unsigned'): string {
  if (value === 0 || spanMs === 0) return NOTHING;
  return (sign === 'signed' ? signed : rough).format((value * 60_000) / spanMs);
}

export function keyText({ key, namespace }: Pick<Address, 'key'> & Partial<Address>): string {
  const text = key.length > 0 ? showBytes(Buffer.from(key)) : '(the empty key)';
  return namespace?.length ? `${text} in ${showBytes(Buffer.from(namespace))}` : text;
}

export function some<Item, Row>(
  items: readonly Item[],
  maxRows: number,
  rowOf: (item: Item) => Row,
): Some<Row> {
  return { rows: items.slice(0, maxRows).map(rowOf), omitted: Math.max(0, items.length - maxRows) };
}
