import { isUtf8 } from 'node:buffer';

/** Control characters, and those that change the direction or the lines of what follows. */
const UNPRINTABLE = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;
const LAST_DATE_MS = 8.64e15;
/** Created on first use, since creating it is slow. */
let timeFormat: Intl.DateTimeFormat | undefined;

/** Escapes characters that are unsafe for a terminal. JSON strings stay valid, and keep their meaning. */
export function printable(text: string): string {
  return text.replace(
    UNPRINTABLE,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** One line of JSON that is safe for a terminal. */
export function jsonLine(value: unknown): string {
  return `${printable(JSON.stringify(value))}\n`;
}

export type JsonBytes = string | { readonly base64: string };

/** Returns a string if the bytes are valid UTF-8, and otherwise `{ base64 }`. */
export function bytesToJson(bytes: Uint8Array): JsonBytes {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  return isUtf8(buffer) ? buffer.toString() : { base64: buffer.toString('base64') };
}

/** Formats bytes for display: as escaped text if they are valid UTF-8, and otherwise in hexadecimal. */
export function showBytes(bytes: Buffer): string {
  return isUtf8(bytes) ? printable(bytes.toString()) : `0x${bytes.toString('hex')}`;
}

export function showTime(timeMs: number | undefined): string | undefined {
  if (timeMs === undefined) return undefined;
  timeFormat ??= new Intl.DateTimeFormat('sv', { dateStyle: 'short', timeStyle: 'medium', timeZone: 'UTC' });
  return Math.abs(timeMs) > LAST_DATE_MS ? `${timeMs} ms` : `${timeFormat.format(timeMs)}Z`;
}
