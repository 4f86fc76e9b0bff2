import { corruptFile, type FileKind } from '../../base/blocks.js';
import type { EbbError } from '../../base/errors.js';

export const SNAPSHOT: FileKind = { name: 'snapshot', magic: Buffer.from('EBBSNAP\n'), version: 1 };

export function corruptSnapshot(problem: string, cause?: unknown): EbbError {
  return corruptFile(SNAPSHOT, problem, cause);
}
