// A command may write over an earlier file of the type that it writes, and over nothing else.
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { quote } from '../base/errors.js';
import { KIB } from '../base/limits.js';
import { SNAPSHOT } from '../snapshot/format/kind.js';
import { usageError } from './failure.js';

const PREFIX_BYTES = 4 * KIB;
/** Exports, and the JSON Lines that `import` reads, start with a store line or a state line. */
const FIRST_LINE = /^\s*\{.*"type"\s*:\s*"(store|state)"/;

const FILE_TYPES = {
  'a snapshot': (prefix: Buffer): boolean => prefix.subarray(0, SNAPSHOT.magic.length).equals(SNAPSHOT.magic),
  'an export': (prefix: Buffer): boolean => FIRST_LINE.test(prefix.toString()),
};

/** Throws if writing `output` would destroy `input`, under any name, or a file of another type. */
export async function checkOverwrite(
  output: string,
  type: keyof typeof FILE_TYPES,
  input = '-',
): Promise<void> {
  const [existing, source] = await Promise.all(
    [output, input].map((path) =>
      path === '-' ? undefined : stat(path, { bigint: true }).catch(() => undefined),
    ),
  );
  if (!existing?.isFile()) return;
  if (existing.dev === source?.dev && existing.ino === source.ino)
    throw usageError(`${quote(output)} is the input. Name another file to write.`);
  const prefix = await buffer(createReadStream(output, { end: PREFIX_BYTES - 1 }));
  if (prefix.length > 0 && !FILE_TYPES[type](prefix))
    throw usageError(`${quote(output)} exists, and is not ${type}. Name another file, or remove it first.`);
}
