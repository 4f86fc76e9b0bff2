// Keys and values are bytes, and arguments are text.
import { Option } from 'commander';
import { quote } from '../base/errors.js';
import { usageError } from './failure.js';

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
    // Node puts this character in place of an argument's bad bytes, which would name another key.
    if (!text.includes('\ufffd')) return Buffer.from(text);
    throw usageError(`${quote(text)} is not UTF-8. Give its bytes with --encoding hex.`);
  }
  const written = encoding === 'hex' ? text.toLowerCase().replace(/^0x/, '') : text;
  const bytes = Buffer.from(written, encoding);
  // The decoder skips what it does not understand.
  const encoded = bytes.toString(encoding);
  if (written === encoded || written === encoded.replace(/=+$/, '')) return bytes;
  throw usageError(`${quote(text)} is not ${encoding}.`);
}
