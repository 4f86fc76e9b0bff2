// `run-stream/` is the wire form of a job's run. `decode-run.ts` reads its requests, and this file writes its responses,
// with `encode-calls.ts`.
import type { Writable } from 'node:stream';
import { Condition } from '../../base/concurrency/condition.js';
import type { EbbError } from '../../base/errors.js';
import { KIB, LIMITS, MIB } from '../../base/limits.js';
import type { Slice } from '../../base/slices/slice.js';
import type { RunResponse } from '../../gen/ebbstore/v1/RunResponse.js';
import type { ClaimedState } from '../../job/plan/job.js';
import type { Client } from '../../job/plan/messages.js';
import { describeTask, type Task } from '../../job/plan/task.js';
import type { Entry, Position, Result } from '../../state/operations/operation.js';
import { resultBytes } from '../../state/operations/result-size.js';
import type { Stream } from '../calls.js';
import { directEncoder, tagsOf } from '../codec/contract.js';
import { encodeEntry, writeResult } from '../codec/encode-results.js';
import { entryMessage, positionMessage, resultMessage } from '../codec/messages.js';
import { WireWriter } from '../codec/wire-writer.js';
import { writeCall, writeEmission } from './encode-calls.js';

const RESPONSE = tagsOf<RunResponse>('RunResponse');
const encodeResponse = directEncoder<RunResponse>('RunResponse');

/** Small enough that the client works on one message while the server fills the next. */
const MESSAGE_CALLS = 512;
const MESSAGE_BYTES = 256 * KIB;
/** A run that has this much waiting for its reader pauses. */
const MAX_PENDING_BYTES = 4 * MIB;

/** Gathers what a run tells its client into RunResponse messages. */
export class JobClient implements Client {
  private writer = new WireWriter();
  private callCount = 0;
  private pendingBytes = 0;
  private readonly condition: Condition;

  constructor(
    private readonly writable: Writable,
    private readonly stream: Stream,
  ) {
    this.condition = new Condition(stream.ending.signal);
  }

  get isBehind(): boolean {
    return this.pendingBytes >= MAX_PENDING_BYTES;
  }

  room(): Promise<void> {
    return this.condition.until(() => !this.isBehind);
  }

  encodeEntry(entry: Entry): Buffer {
    return encodeEntry(entryMessage(entry));
  }

  result(result: Result): void {
    // Only a result can take nearly all of a message.
    if (this.writer.length + resultBytes(result) > LIMITS.responseBytes) this.flush();
    writeResult(this.writer, RESPONSE.results, result);
    this.flushIfFull();
  }

  carry(result: Result): void {
    writeResult(this.writer, RESPONSE.carried, result);
  }

  chain(first: Task, length: number, carried: readonly ClaimedState[]): void {
    for (let index = 0, task = first; index < length; index++, task = task.next as Task)
      writeCall(this.writer, task, index === 0 ? carried : undefined);
    this.callCount += length;
    this.flushIfFull();
  }

  pull(input: number, records: number): void {
    this.writer.raw(encodeResponse({ pulls: [{ input, records }] }));
  }

  release(recordNumber: number): void {
    this.writer.numberField(RESPONSE.released, recordNumber);
  }

  emission(task: Task): void {
    writeEmission(this.writer, task);
    this.flushIfFull();
  }

  deliver(): void {
    this.tell({ deliver: true });
  }

  committed(positions: readonly Position[]): void {
    this.tell({ committed: { positions: positions.map(positionMessage) } });
  }

  publishBatch(batch: Slice): void {
    this.writer.bytesField(RESPONSE.outbox, batch);
    this.flushIfFull();
  }

  publish(marker: string): void {
    this.tell({ publish: marker });
  }

  probe(): void {
    this.tell({ probe: true });
  }

  stepped(): void {
    this.tell({ stepped: true });
  }

  failure(task: Task, error: EbbError | undefined): void {
    const { input, callId } = task;
    const { source, offset } = positionMessage({ source: input?.name ?? '', offset: BigInt(task.offset) });
    const cause = error && resultMessage({ type: 'failure', error }).failure;
    this.tell({
      failure: { call: callId, subject: describeTask(task), cause, ...(input && { input: source, offset }) },
    });
  }

  flush(): void {
    if (this.writer.length === 0) return;
    const message = Buffer.from(this.writer.finish());
    // A writer that has grown for a large value would keep its memory.
    this.writer = message.length > 2 * MESSAGE_BYTES ? new WireWriter() : this.writer.clear();
    this.callCount = 0;
    if (this.writable.destroyed || this.writable.writableEnded) return;
    this.hold(message.length);
    this.writable.write(message, () => {
      this.hold(-message.length);
      this.condition.notify();
    });
  }

  /** Sends it at once, so that the order of signals never depends on their field numbers. */
  private tell(signal: RunResponse): void {
    this.writer.raw(encodeResponse(signal));
    this.flush();
  }

  private flushIfFull(): void {
    if (this.callCount >= MESSAGE_CALLS || this.writer.length >= MESSAGE_BYTES) this.flush();
  }

  private hold(sizeBytes: number): void {
    this.pendingBytes += sizeBytes;
    this.stream.meter.hold(sizeBytes);
  }
}
