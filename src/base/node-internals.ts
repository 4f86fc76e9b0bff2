// Everything that relies on private or untyped parts of Node. Check this file when you support a new version.
import type { Readable } from 'node:stream';

/**
 * Makes an object stream prefetch one message instead of 16. It counts messages and not bytes, and Node has no public
 * way to change the number after construction.
 */
export function limitPrefetch(stream: Readable): void {
  (stream as Readable & { _readableState: { highWaterMark: number } })._readableState.highWaterMark = 1;
}

/** Does what `toString('latin1', start, end)` does, without first working out the encoding and the bounds. */
export function latin1Of(bytes: Buffer, start: number, end: number): string {
  return (bytes as Buffer & { latin1Slice(start: number, end: number): string }).latin1Slice(start, end);
}

/**
 * Returns the limit on open files. Node raises the soft limit to the hard one at startup, and shows the result only in
 * its diagnostic report.
 */
export function openFileLimit(): number {
  // Otherwise the report looks up the host name of each socket's peer.
  Object.assign(process.report, { excludeNetwork: true });
  const report: { userLimits?: { open_files: { soft: number | 'unlimited' } } } = process.report.getReport();
  return Number(report.userLimits?.open_files.soft) || Number.MAX_SAFE_INTEGER;
}
