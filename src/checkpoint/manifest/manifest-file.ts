import { crc32 } from 'node:zlib';
import { z } from 'zod';
import { checkFormatVersion, EbbError, quote } from '../../base/errors.js';
import { MANIFEST_VERSION, type Manifest, manifestSchema } from './manifest.js';

export function manifestPath(store: string): string {
  return `heads/${store}.json`;
}

/** Adds a checksum, without which a manifest that lost a delta or a digit would still look valid. */
export function encodeManifest(manifest: Manifest): Buffer {
  return Buffer.from(`${JSON.stringify({ ...manifest, crc32: crc32(JSON.stringify(manifest)) })}\n`);
}

export function parseManifest(store: string, content: Buffer): Manifest {
  const subject = `The repository's ${manifestPath(store)}`;
  let manifest: Manifest;
  try {
    const { crc32: checksum, ...fields } = z
      .record(z.string(), z.unknown())
      .parse(JSON.parse(content.toString()));
    checkFormatVersion(subject, z.int().parse(fields.version), MANIFEST_VERSION);
    if (checksum !== crc32(JSON.stringify(fields))) throw new Error('its checksum does not match');
    manifest = manifestSchema.parse(fields);
  } catch (cause) {
    if (cause instanceof EbbError) throw cause;
    throw new EbbError(
      'CORRUPT_SNAPSHOT',
      `${subject} is damaged, or was edited. Put a sound copy of it back.`,
      {},
      { cause },
    );
  }
  if (manifest.store === store) return manifest;
  // Two stores can share one manifest path on a file system that ignores case.
  throw new EbbError(
    'STORE_UNRELATED',
    `${subject} belongs to the store ${quote(manifest.store)}. Use another name.`,
  );
}
