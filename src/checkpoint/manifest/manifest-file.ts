import { crc32 } from 'node:zlib';
import { z } from 'zod';
import { checkFormatVersion, EbbError, quote } from '../../base/errors.js';
import { HEAD_VERSION, type Head, headSchema } from './manifest.js';

export function headPath(store: string): string {
  return `heads/${store}.json`;
}

/** Without the checksum, a head that lost a delta or a digit would still look sound. */
export function encodeHead(head: Head): Buffer {
  return Buffer.from(`${JSON.stringify({ ...head, crc32: crc32(JSON.stringify(head)) })}\n`);
}

export function parseHead(store: string, content: Buffer): Head {
  const subject = `The repository's ${headPath(store)}`;
  let head: Head;
  try {
    const { crc32: checksum, ...fields } = z
      .record(z.string(), z.unknown())
      .parse(JSON.parse(content.toString()));
    checkFormatVersion(subject, z.int().parse(fields.version), HEAD_VERSION);
    if (checksum !== crc32(JSON.stringify(fields))) throw new Error('its checksum does not match');
    head = headSchema.parse(fields);
  } catch (cause) {
    if (cause instanceof EbbError) throw cause;
    throw new EbbError(
      'CORRUPT_SNAPSHOT',
      `${subject} is damaged, or was edited. Put a sound copy of it back.`,
      {},
      { cause },
    );
  }
  if (head.store === store) return head;
  // As on a file system that ignores case.
  throw new EbbError(
    'STORE_UNRELATED',
    `${subject} belongs to the store ${quote(head.store)}. Use another name.`,
  );
}
