// Clients repeat a state's declaration in each operation, so each distinct one is decoded only once.
import type { StateDescriptor__Output } from '../../gen/ebbstore/v1/StateDescriptor.js';
import type { Encoding } from '../../state/schema/descriptor.js';
import { decoder } from './contract.js';
import { encodingFrom } from './descriptor-messages.js';
import type { WireReader } from './wire-reader.js';

const MAX_KNOWN = 4096;
/** Large enough for a declaration with two codec names of the maximum length. A longer one is not cached. */
const MAX_KNOWN_BYTES = 1024;

const decodeDescriptor = decoder<StateDescriptor__Output>('StateDescriptor');
/** The decoded declarations, keyed by their encoded bytes as Latin-1 text. */
const known = new Map<string, Encoding>();
let lastBytes = '';
let lastEncoding: Encoding | undefined;

export function decodeDeclared(reader: WireReader): Encoding {
  const bytes = reader.latin1Like(lastBytes);
  if (lastEncoding && bytes === lastBytes) return lastEncoding;
  const encoding = known.get(bytes) ?? encodingFrom(decodeDescriptor(Buffer.from(bytes, 'latin1')));
  if (bytes.length <= MAX_KNOWN_BYTES) {
    if (known.size >= MAX_KNOWN) known.clear();
    known.set(bytes, encoding);
    lastBytes = bytes;
    lastEncoding = encoding;
  }
  return encoding;
}
