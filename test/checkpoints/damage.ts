// Ways to damage stores and checkpoints, and to look into a repository's files.
import { closeSync, openSync, readdirSync, readFileSync, writeFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { crc32 } from 'node:zlib';
import { ChunkReader, decodeBlocks, encodeBlocks } from '../../src/base/blocks.js';
import { encodeManifest, parseManifest } from '../../src/checkpoint/manifest/manifest-file.js';
import { manifestIn } from './support.js';

/** Changes each `text` in the data file of the store `s`. */
export function damageStore({ dataDirectory }, text: string): void {
  const [directory] = readdirSync(join(dataDirectory, 'stores'));
  const path = join(dataDirectory, 'stores', directory, 'data.mdb');
  const bytes = readFileSync(path);
  if (!bytes.includes(text)) throw new Error(`The data file does not hold ${text}.`);
  const file = openSync(path, 'r+');
  for (let at = bytes.indexOf(text); at >= 0; at = bytes.indexOf(text, at + 1)) writeSync(file, '#', at);
  closeSync(file);
}

export function asideIn({ dataDirectory }): string[] {
  return readdirSync(join(dataDirectory, 'aside'));
}

/** The path of the file that was uploaded for a checkpoint. */
export function fileOf(root: string, id: string): string {
  const { files } = manifestIn(root).checkpoints.find((checkpoint) => checkpoint.id === id);
  return join(root, 'files', 's', files.at(-1).name);
}

/** A negative `at` counts from the end. A second call undoes the first. */
export function flipBit(path: string, at = -1, bit = 0): void {
  const bytes = readFileSync(path);
  bytes[at < 0 ? bytes.length + at : at] ^= 1 << bit;
  writeFileSync(path, bytes);
}

/** The blocks of a run or a snapshot, uncompressed. */
export async function unpack(path: string) {
  const bytes = readFileSync(path);
  const kind = { name: 'file', magic: bytes.subarray(0, 8), version: bytes.readUInt32BE(8) };
  const input = new ChunkReader(Readable.from([bytes])[Symbol.asyncIterator]());
  const blocks = [];
  for await (const block of decodeBlocks(kind, input)) blocks.push(block);
  return { kind, blocks };
}

/** Writes the blocks as the file, and makes all checksums fit, the manifest's too. */
export async function forge(root: string, path: string, { kind, blocks }): Promise<void> {
  const bytes = await buffer(encodeBlocks(kind, Readable.from(blocks)));
  writeFileSync(path, bytes);
  const manifestPath = join(root, 'heads', 's.json');
  const manifest = parseManifest('s', readFileSync(manifestPath));
  for (const file of manifest.checkpoints.flatMap(({ files }) => files))
    if (path.endsWith(file.name)) Object.assign(file, { sizeBytes: bytes.length, crc32: crc32(bytes) });
  writeFileSync(manifestPath, encodeManifest(manifest));
}
