import type { Writable } from 'node:stream';
import { toEbbError } from '../../base/errors.js';
import { KIB, LIMITS, MIB } from '../../base/limits.js';
import type { Result } from '../../state/operations/operation.js';
import { resultBytes } from '../../state/operations/result-size.js';
import type { OperationSlice } from '../../store/transactions/operation-slice.js';
import type { Stream } from '../calls.js';
import { encodeResults } from '../codec/encode-results.js';
import { Condition } from '../streams.js';

/** A stream that has this much waiting, for the disk or for its reader, takes no more operations. */
const MAX_PENDING_BYTES = 4 * MIB;
/** About what a run holds on to besides its results. */
const SLICE_OVERHEAD_BYTES = 4 * KIB;

/** Sends a stream's results in order, each once it is durable, while later operations already run. */
export class ResultWriter {
  private pendingBytes = 0;
  private written = Promise.resolve();
  private readonly condition: Condition;

  constructor(
    private readonly call: Writable,
    private readonly stream: Stream,
    private readonly resultsField: number,
  ) {
    this.condition = new Condition(stream.ending.signal);
  }

  /** Takes the results out of the run, and gives their count. */
  add(run: OperationSlice): number {
    const { length } = run.results;
    if (length === 0) return 0;
    const heldBytes = run.sizeBytes + SLICE_OVERHEAD_BYTES;
    this.hold(heldBytes);
    // At once, so that the results die young: the collector would copy them while they wait for the disk.
    const encoded = this.encode(run.results.splice(0), run.sizeBytes);
    const settled = run.durable?.then(
      () => encoded,
      (thrown: unknown) => this.encodeFailures(length, thrown),
    );
    this.written = this.written.then(async () => {
      const messages = (await settled) ?? encoded;
      for (const message of messages) {
        if (this.call.destroyed) return;
        this.call.write(message, () => {
          if (message === messages.at(-1)) this.hold(-heldBytes);
          this.condition.notify();
        });
      }
    });
    return length;
  }

  /** Throws once the stream is to end. */
  room(): Promise<void> {
    const { traffic } = this.stream.meter;
    return this.condition.until(() => this.pendingBytes < (traffic.isTight ? 1 : MAX_PENDING_BYTES));
  }

  /** Resolves once all results are ahead of whatever the call sends next. */
  flushed(): Promise<void> {
    return this.written;
  }

  private encode(results: readonly Result[], sizeBytes: number): Buffer[] {
    if (sizeBytes <= LIMITS.responseBytes) return [encodeResults(this.resultsField, results, sizeBytes)];
    return split(results).map((part) => encodeResults(this.resultsField, part));
  }

  private encodeFailures(count: number, thrown: unknown): Buffer[] {
    const failure: Result = { type: 'failure', error: toEbbError(thrown) };
    return this.encode(new Array<Result>(count).fill(failure), count * resultBytes(failure));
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
