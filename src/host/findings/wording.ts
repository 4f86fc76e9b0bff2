// How findings and the status page write numbers, times and keys.
import prettyBytes from 'pretty-bytes';
import prettyMs from 'pretty-ms';
import { showBytes } from '../../base/text.js';

const plain = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });

export function count(value: number): string {
  return plain.format(value);
}

export function size(sizeBytes: number): string {
  return prettyBytes(sizeBytes, { binary: true });
}

export function span(durationMs: number): string {
  return prettyMs(durationMs, { unitCount: 2, secondsDecimalDigits: 0 });
}

export function showAddress({ key, namespace }: { key: Uint8Array; namespace?: Uint8Array }): string {
  const text = key.length > 0 ? showBytes(Buffer.from(key)) : '(the empty key)';
  return namespace?.length ? `${text} in ${showBytes(Buffer.from(namespace))}` : text;
}
