// Clients repeat a state's declaration in each operation, so each distinct one is decoded only once.
import type { Slice } from '../../base/slices/slice.js';
import type { StateDescriptor__Output } from '../../gen/ebbstore/v1/StateDescriptor.js';
import type { Encoding } from '../../state/schema/descriptor.js';
import { decoder } from './contract.js';
import { encodingFrom } from './descriptor-messages.js';
import type { WireReader } from './wire-reader.js';

const MAX_KNOWN = 4096;
/** Large enough for a declaration with two codec names of the maximum length. A longer one is not cached. */
const MAX_KNOWN_BYTES = 1024;

interface Declared {
  readonly bytes: Slice;
  readonly encoding: Encoding;
}

const decodeDescriptor = decoder<StateDescriptor__Output>('StateDescriptor');
/** The decoded declarations, with their encoded bytes, and keyed by those as Latin-1 text. */
const known = new Map<string, Declared>();
let last: Declared | undefined;

export function decodeDeclared(reader: WireReader): Encoding {
  const bytes = reader.slice();
  if (last?.bytes.equals(bytes)) return last.encoding;
  const text = bytes.latin1();
  last = known.get(text);
  if (last) return last.encoding;
  const encoding = encodingFrom(decodeDescriptor(Buffer.from(text, 'latin1')));
  if (bytes.length <= MAX_KNOWN_BYTES) {
    if (known.size >= MAX_KNOWN) known.clear();
    known.set(text, { bytes: bytes.detached(), encoding });
  }
  return encoding;
}
