// Converts command-line arguments, which are text, to keys and values, which are bytes.
import { Option } from 'commander';
import { quote } from '../../base/errors.js';
import { usageError } from '../failure.js';

export interface EncodingOptions {
  readonly encoding: 'text' | 'hex' | 'base64';
}

export function encodingOption(): Option {
  return new Option('--encoding <name>', 'how the keys and values that you give are written')
    .choices(['text', 'hex', 'base64'])
    .default('text');
}

export function bytesOf(text: string | undefined, { encoding }: EncodingOptions): Buffer | undefined {
  if (text === undefined) return undefined;
  if (encoding === 'text') {
    // Node replaces an argument's invalid bytes with this character, so the text would name a different key.
    if (!text.includes('\ufffd')) return Buffer.from(text);
    throw usageError(`${quote(text)} is not UTF-8. Give its bytes with --encoding hex.`);
  }
  const written = encoding === 'hex' ? text.toLowerCase().replace(/^0x/, '') : text;
  const bytes = Buffer.from(written, encoding);
  // `Buffer.from` skips invalid characters, so check that the bytes encode back to the text.
  const encoded = bytes.toString(encoding);
  if (written === encoded || written === encoded.replace(/=+$/, '')) return bytes;
  throw usageError(`${quote(text)} is not ${encoding}.`);
}
