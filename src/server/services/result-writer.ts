import type { Writable } from 'node:stream';
import { Condition } from '../../base/concurrency/condition.js';
import type { Pacer } from '../../base/concurrency/pacer.js';
import { toEbbError } from '../../base/errors.js';
import { KIB, LIMITS, MIB } from '../../base/limits.js';
import type { Result } from '../../state/operations/operation.js';
import { resultBytes } from '../../state/operations/result-size.js';
import type { SliceAnswer } from '../../store/transactions/operation-slice.js';
import type { PendingAnswer } from '../../store/transactions/pending-answer.js';
import type { Stream } from '../calls.js';
import { encodeResults } from '../codec/encode-results.js';
import { answerClient } from './answer-client.js';

/** A stream that has this much waiting, for the disk or for its reader, takes no more operations. */
const MAX_PENDING_BYTES = 4 * MIB;
/** Messages are joined into one response up to this size. */
const MAX_JOINED_BYTES = 128 * KIB;
/** An estimate of the memory that a slice holds besides its results. */
const SLICE_OVERHEAD_BYTES = 4 * KIB;

interface ReadyMessage {
  readonly message: Buffer;
  /** What `pendingBytes` counts for it. */
  readonly heldBytes: number;
}

/** Sends a stream's results in order, each once it is durable, while later operations already run. */
export class ResultWriter {
  private pendingBytes = 0;
  /** Resolves once all slices so far have been added to `ready`. */
  private queued = Promise.resolve();
  /** Durable results, which wait until the previous write to the call has finished. */
  private readonly ready: ReadyMessage[] = [];
  private isSending = false;
  private readonly condition: Condition;

  constructor(
    private readonly call: Writable,
    private readonly stream: Stream,
    private readonly resultsTag: number,
    private readonly pacer: Pacer,
  ) {
    this.condition = new Condition(stream.ending.signal);
  }

  /** Queues the slice's results. Returns only `count` and `isLast`, so that the caller keeps no result alive. */
  add({ count, sizeBytes, isLast, results }: SliceAnswer): Pick<SliceAnswer, 'count' | 'isLast'> {
    if (count > 0) {
      // Encode at once, or the garbage collector would copy the result objects while they wait for the disk.
      const encoded = results.map((all) => this.encode(all, sizeBytes));
      this.send(encoded, count, sizeBytes + SLICE_OVERHEAD_BYTES);
    }
    return { count, isLast };
  }

  /** Resolves once the stream may take more operations. Rejects once the stream is ending. */
  room(): Promise<void> {
    const { traffic } = this.stream.meter;
    return this.condition.until(() => this.pendingBytes < (traffic.isTight ? 1 : MAX_PENDING_BYTES));
  }

  /** Resolves once all queued results have been written to the call, so that whatever it sends next follows them. */
  async flushed(): Promise<void> {
    await this.queued;
    while (this.ready.length > 0) this.writeReady();
  }

  private send(encoded: PendingAnswer<Buffer[]>, count: number, heldBytes: number): void {
    this.hold(heldBytes);
    const settled = answerClient(this.pacer, encoded).catch((thrown: unknown) =>
      this.encodeFailures(count, thrown),
    );
    this.queued = this.queued.then(async () => {
      const messages = await settled;
      for (const message of messages)
        this.ready.push({ message, heldBytes: message === messages.at(-1) ? heldBytes : 0 });
      // The other slices of this fsync are ready by the next tick.
      if (!this.isSending) process.nextTick(this.sendReady);
      this.isSending = true;
    });
  }

  private readonly sendReady = (): void => {
    this.isSending = this.ready.length > 0;
    if (this.isSending) this.writeReady();
  };

  /** Joins small messages, since each costs a system call and a turn of the event loop. Protobuf reads them as one. */
  private writeReady(): void {
    let [count, sizeBytes] = [0, 0];
    for (const { message } of this.ready) {
      sizeBytes += message.length;
      if (count > 0 && sizeBytes > MAX_JOINED_BYTES) break;
      count++;
    }
    const parts = this.ready.splice(0, count);
    if (this.call.destroyed) return;
    const messages = parts.map(({ message }) => message);
    this.call.write(messages.length === 1 ? messages[0] : Buffer.concat(messages), () => {
      for (const { heldBytes } of parts) this.hold(-heldBytes);
      this.condition.notify();
      this.sendReady();
    });
  }

  private encode(results: readonly Result[], sizeBytes: number): Buffer[] {
    if (sizeBytes <= LIMITS.responseBytes) return [encodeResults(this.resultsTag, results, sizeBytes)];
    return split(results).map((part) => encodeResults(this.resultsTag, part));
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
