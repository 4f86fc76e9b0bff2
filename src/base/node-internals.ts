// Everything that relies on private or untyped parts of Node. Check this file when you support a new version.
import type { Readable } from 'node:stream';

/** A Readable counts messages and not bytes, fetches 16 ahead, and has no public way to change that later. */
export function limitPrefetch(stream: Readable): void {
  (stream as Readable & { _readableState: { highWaterMark: number } })._readableState.highWaterMark = 1;
}

/** Node has raised the soft limit to the hard one by now. Its report is the one place where it tells the result. */
export function openFileLimit(): number {
  // The report would look up the name of each socket's peer.
  Object.assign(process.report, { excludeNetwork: true });
  const report: { userLimits?: { open_files: { soft: number | 'unlimited' } } } = process.report.getReport();
  return Number(report.userLimits?.open_files.soft) || Number.MAX_SAFE_INTEGER;
}
