// `run-stream/` is the wire form of a job's run. `decode-run.ts` reads its requests, and this file writes its responses,
// with `encode-calls.ts`.
import type { Writable } from 'node:stream';
import { Condition } from '../../base/concurrency/condition.js';
import type { EbbError } from '../../base/errors.js';
import { KIB, LIMITS, MIB } from '../../base/limits.js';
import type { Entry as EntryMessage } from '../../gen/ebbstore/v1/Entry.js';
import type { RunResponse } from '../../gen/ebbstore/v1/RunResponse.js';
import type { Job } from '../../job/plan/job.js';
import type { Client } from '../../job/plan/messages.js';
import { describeTask, idOf, type Task } from '../../job/plan/task.js';
import type { Entry, Position, Result } from '../../state/operations/operation.js';
import { resultBytes } from '../../state/operations/result-size.js';
import type { Stream } from '../calls.js';
import { directEncoder, tagsOf } from '../codec/contract.js';
import { encodeResults } from '../codec/encode-results.js';
import { entryMessage, positionMessage, resultMessage } from '../codec/messages.js';
import { CallEncoder } from './encode-calls.js';

const RESPONSE = tagsOf<RunResponse>('RunResponse');
const encodeResponse = directEncoder<RunResponse>('RunResponse');
const encodeEntry = directEncoder<EntryMessage>('Entry');

/** Small enough that the client works on one message while the server fills the next. */
const MESSAGE_CALLS = 512;
const MESSAGE_BYTES = 256 * KIB;
/** A run that has this much waiting for its reader pauses. */
const MAX_PENDING_BYTES = 4 * MIB;
/** An upper bound on a call's size, besides its event or rejection. */
const CALL_BYTES = 128;

/** Gathers what a run tells its client into RunResponse messages. Protobuf reads their concatenated parts as one. */
export class JobClient implements Client {
  private results: Result[] = [];
  private carried: Result[] = [];
  private readonly calls: CallEncoder;
  private callCount = 0;
  private rest: RunResponse = {};
  private sizeBytes = 0;
  private pendingBytes = 0;
  private readonly condition: Condition;

  constructor(
    private readonly writable: Writable,
    private readonly stream: Stream,
    job: Job,
  ) {
    this.condition = new Condition(stream.ending.signal);
    this.calls = new CallEncoder(job);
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
    this.makeRoom(resultBytes(result));
    this.results.push(result);
  }

  chain(first: Task, length: number, carried: readonly Result[]): void {
    let sizeBytes = length * CALL_BYTES + eventBytesOf(first);
    for (const result of carried) sizeBytes += resultBytes(result);
    if (this.callCount >= MESSAGE_CALLS) this.flush();
    this.makeRoom(sizeBytes + 3 * (first.rejection?.message.length ?? 0));
    for (const result of carried) this.carried.push(result);
    this.callCount += length;
    for (let index = 0, task = first; index < length; index++, task = task.next as Task)
      this.calls.addCall(task, index > 0);
  }

  pull(input: number, records: number): void {
    this.makeRoom(1);
    this.rest.pulls ??= [];
    this.rest.pulls.push({ input, records });
  }

  emission(task: Task): void {
    const id = idOf(task);
    this.makeRoom(CALL_BYTES + 3 * id.length);
    this.calls.addEmission(task, id);
  }

  deliver(): void {
    this.tell({ deliver: true });
  }

  committed(positions: readonly Position[]): void {
    this.tell({ committed: { positions: positions.map(positionMessage) } });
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
    if (this.sizeBytes === 0) return;
    const message = Buffer.concat([
      encodeResults(RESPONSE.results, this.results),
      encodeResults(RESPONSE.carried, this.carried),
      this.calls.take(),
      encodeResponse(this.rest),
    ]);
    this.results = [];
    this.carried = [];
    this.rest = {};
    this.callCount = this.sizeBytes = 0;
    if (this.writable.destroyed || this.writable.writableEnded) return;
    this.hold(message.length);
    this.writable.write(message, () => {
      this.hold(-message.length);
      this.condition.notify();
    });
  }

  /** Sends it at once, so that the order of signals never depends on their field numbers. */
  private tell(signal: RunResponse): void {
    this.makeRoom(1);
    Object.assign(this.rest, signal);
    this.flush();
  }

  private makeRoom(sizeBytes: number): void {
    if (this.sizeBytes >= MESSAGE_BYTES || this.sizeBytes + sizeBytes > LIMITS.responseBytes) this.flush();
    this.sizeBytes += sizeBytes;
  }

  private hold(sizeBytes: number): void {
    this.pendingBytes += sizeBytes;
    this.stream.meter.hold(sizeBytes);
  }
}

function eventBytesOf({ event, keyBytes }: Task): number {
  if (!event) return 0;
  const { namespace, expiry } = event;
  const expiryBytes = expiry ? expiry.state.length + resultBytes({ type: 'entry', entry: expiry.entry }) : 0;
  return keyBytes.length + namespace.length + expiryBytes;
}
