// Each open data file is mapped into the process's address space, which `ulimit -v` can limit.
import { existsSync, readFileSync } from 'node:fs';
import { EbbError } from '../../base/errors.js';
import { KIB, MIB } from '../../base/limits.js';

const GIB = 1024 * MIB;
/**
 * The address space, not memory, mapped per file. It is large because lmdb keeps the old map when it grows
 * one, and small enough that 1,024 maps still fit.
 */
export const MAP_BYTES = 16 * GIB;
/** Address space kept for the heap, buffers and threads to grow into. V8 aborts if it finds none. */
const HEADROOM_BYTES = 2 * GIB;
/** A file that is opened again may reach into the headroom, but not use it up. */
const LEAST_HEADROOM_BYTES = 128 * MIB;

/** Only Linux enforces this limit. */
const limitBytes = numberInProc('limits', /^Max address space +(\d+)/m) ?? Infinity;

/** How many more data files can be mapped. */
export function mapsThatFit(): number {
  return Math.max(0, Math.floor((freeBytes() - HEADROOM_BYTES) / MAP_BYTES));
}

/** Throws unless one more file can be mapped. lmdb would crash the process instead of throwing. */
export function checkRoomForMap(): void {
  if (freeBytes() < MAP_BYTES + LEAST_HEADROOM_BYTES) throw addressSpaceRefusal();
}

export function addressSpaceRefusal(): EbbError {
  return new EbbError(
    'LIMIT_REACHED',
    `The limit of ${(limitBytes / GIB).toFixed(1)} GiB on address space (ulimit -v) has no room for another ` +
      `store: each one maps ${MAP_BYTES / GIB} GiB, though it uses far less memory. ` +
      'Start ebbstore with `ulimit -v unlimited`, or LimitAS=infinity in systemd.',
  );
}

function freeBytes(): number {
  if (limitBytes === Infinity) return Infinity;
  return limitBytes - KIB * (numberInProc('status', /^VmSize:\s+(\d+)/m) ?? 0);
}

function numberInProc(file: string, pattern: RegExp): number | undefined {
  const path = `/proc/self/${file}`;
  const digits = existsSync(path) ? pattern.exec(readFileSync(path, 'utf8'))?.[1] : undefined;
  return digits === undefined ? undefined : Number(digits);
}
