import type { Writable } from 'node:stream';
import { toEbbError } from '../base/errors.js';
import { KIB, LIMITS, MIB } from '../base/limits.js';
import type { Result } from '../state/operation.js';
import { resultBytes } from '../state/result-size.js';
import type { Run } from '../store/run.js';
import type { Stream } from './calls.js';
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
    private readonly stream: Stream,
  ) {
    this.bell = new Bell(stream.ending.signal);
  }

  add(run: Run): void {
    if (run.results.length === 0) return;
    const heldBytes = run.sizeBytes + RUN_OVERHEAD_BYTES;
    this.hold(heldBytes);
    const settled = run.durable?.catch((thrown: unknown) => run.fail(toEbbError(thrown)));
    this.written = this.written.then(async () => {
      await settled;
      const messages = run.sizeBytes <= LIMITS.responseBytes ? [run.results] : split(run.results);
      for (const results of messages) {
        if (this.call.destroyed) return;
        this.call.write({ results: results.map(resultMessage) }, () => {
          if (results === messages.at(-1)) this.hold(-heldBytes);
          this.bell.ring();
        });
      }
    });
  }

  /** Throws once the stream is to end. */
  room(): Promise<void> {
    const { traffic } = this.stream.meter;
    return this.bell.until(() => this.pendingBytes < (traffic.isTight ? 1 : MAX_PENDING_BYTES));
  }

  /** Resolves once all results are ahead of whatever the call sends next. */
  flushed(): Promise<void> {
    return this.written;
  }

  private hold(sizeBytes: number): void {
    this.pendingBytes += sizeBytes;
    this.stream.meter.hold(sizeBytes);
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
