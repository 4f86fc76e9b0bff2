// Codecs are the clients' business, but one value that is not JSON stops every program that reads it with the `json`
// codec. So the server checks the bytes that a person has written.
import { isUtf8 } from 'node:buffer';
import { invalidOperation, messageOf, quote } from '../../base/errors.js';
import type { Slice } from '../../base/slices/slice.js';
import type { Descriptor } from './descriptor.js';

/** Throws if the state's codec is `json` and the value is not JSON. Checks the map key against its own codec. */
export function checkJson(
  { name, kind, codec, mapKeyCodec }: Descriptor,
  value: Slice,
  mapKey?: Slice,
): void {
  const holdsBytes = kind.type === 'value' || kind.type === 'list' || (kind.type === 'map' && !kind.reducing);
  if (codec === 'json' && holdsBytes) check(name, 'value', value);
  if (mapKeyCodec === 'json' && mapKey) check(name, 'map key', mapKey);
}

function check(state: string, part: string, bytes: Slice): void {
  const problem = problemIn(bytes.asBuffer());
  if (problem === undefined) return;
  throw invalidOperation(
    `State ${quote(state)} has the codec json, and the ${part} is not JSON: ${problem}. In JSON, text needs double quotes.`,
  );
}

function problemIn(bytes: Buffer): string | undefined {
  if (!isUtf8(bytes)) return 'it is not UTF-8';
  try {
    JSON.parse(bytes.toString());
    return undefined;
  } catch (error) {
    return quote(messageOf(error).replaceAll('"', "'")).slice(1, -1);
  }
}
