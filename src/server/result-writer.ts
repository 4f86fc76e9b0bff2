import type { Writable } from 'node:stream';
import { toEbbError } from '../base/errors.js';
import { KIB, LIMITS, MIB } from '../base/limits.js';
import type { Result } from '../state/operation.js';
import { resultBytes } from '../state/result-size.js';
import type { Run } from '../store/run.js';
import { resultMessage } from './messages.js';
import { Bell } from './streams.js';

/** A stream that has this much waiting, for the disk or for its reader, takes no more operations. */
const MAX_PENDING_BYTES = 4 * MIB;
/** About what a run holds on to besides its results. */
const RUN_OVERHEAD_BYTES = 4 * KIB;

/** Sends a stream's results in order, each once it is durable, while later operations already run. */
export class ResultWriter {
  private pendingBytes = 0;
  private written = Promise.resolve();
  private readonly bell: Bell;

  constructor(
    private readonly call: Writable,
    signal: AbortSignal,
  ) {
    this.bell = new Bell(signal);
  }

  add(run: Run): void {
    if (run.results.length === 0) return;
    const heldBytes = run.sizeBytes + RUN_OVERHEAD_BYTES;
    this.pendingBytes += heldBytes;
    const settled = run.durable?.catch((thrown: unknown) => run.fail(toEbbError(thrown)));
    this.written = this.written.then(async () => {
      await settled;
      const messages = run.sizeBytes <= LIMITS.responseBytes ? [run.results] : split(run.results);
      for (const results of messages) {
        if (this.call.destroyed) return;
        this.call.write({ results: results.map(resultMessage) }, () => {
          if (results === messages.at(-1)) this.pendingBytes -= heldBytes;
          this.bell.ring();
        });
      }
    });
  }

  /** Throws once the stream is to end. */
  room(): Promise<void> {
    return this.bell.until(() => this.pendingBytes < MAX_PENDING_BYTES);
  }

  /** Resolves once all results are ahead of whatever the call sends next. */
  flushed(): Promise<void> {
    return this.written;
  }
}

function split(results: readonly Result[]): Result[][] {
  const messages: Result[][] = [];
  let roomBytes = -1;
  for (const result of results) {
    const sizeBytes = resultBytes(result);
    if (sizeBytes > roomBytes) {
      messages.push([]);
      roomBytes = LIMITS.responseBytes;
    }
    messages.at(-1)?.push(result);
    roomBytes -= sizeBytes;
  }
  return messages;
}
