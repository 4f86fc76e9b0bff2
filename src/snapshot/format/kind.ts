import { corruptFile, type FileKind } from '../../base/blocks.js';
import type { EbbError } from '../../base/errors.js';
import type { Descriptor } from '../../state/schema/descriptor.js';

export const SNAPSHOT: FileKind = { name: 'snapshot', magic: Buffer.from('EBBSNAP\n'), version: 2 };

/** A snapshot says version 1 if a reader of that version would read it rightly, so that it can still go back to one. */
export function versionFor(states: readonly Descriptor[]): number {
  const isNewer = ({ kind, window, expiresWhole }: Descriptor): boolean =>
    Boolean(window ?? expiresWhole ?? (kind.type === 'map' && kind.reducing));
  return states.some(isNewer) ? 2 : 1;
}

export function corruptSnapshot(problem: string, cause?: unknown): EbbError {
  return corruptFile(SNAPSHOT, problem, cause);
}
