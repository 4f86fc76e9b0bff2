import { EbbError, invalidOperation, quote } from '../../base/errors.js';
import { LIMITS } from '../../base/limits.js';
import type { Slice } from '../../base/slices/slice.js';
import type { Position } from '../../state/operations/operation.js';
import { HashedKey } from '../../storage/key-value.js';
import type { JobInput } from '../plan/job.js';
import type { Records } from '../plan/messages.js';
import { BROADCAST_KEY, type Offset, type Rejection, Task } from '../plan/task.js';
import { WAITING_KEY_BYTES } from '../plan/waiting-state.js';

const UNREADABLE: Rejection = { reason: 'unreadable', message: '' };
const LARGE_PAYLOAD: Rejection = {
  reason: 'oversized',
  message: `It takes over ${LIMITS.payloadBytes} bytes when encoded.`,
};

interface Batch {
  readonly records: Records;
  readonly firstNumber: number;
  /** A record that is dated later is rejected. */
  readonly latestMs: number;
}

/** One input's records that have not been taken yet. */
export class InputQueue {
  /** How many records wait here. */
  length = 0;
  /** How many more the client may send. */
  credit = 0;
  isCaughtUp = false;
  /** The mean size of the payloads in the last batch. */
  payloadBytes = 0;
  /** The source has ended. Records may still wait here. */
  isEnded = false;
  /** The offset of the last record that the open transaction covers, if it covers any. */
  passed: Offset | undefined;
  /** What the source has said about its log, as of that record. */
  logId: string | undefined;
  logEpoch: number | undefined;
  /** The epochs of the record that `peek` has, and of the one that was taken last. */
  private headEpoch: number | undefined;
  private takenEpoch: number | undefined;
  private readonly batches: Batch[] = [];
  private index = 0;
  private head: Task | undefined;
  private lastOffset: Offset;

  constructor(
    readonly input: JobInput,
    position: Position | undefined,
    private readonly maxAheadMs: number,
  ) {
    this.lastOffset = position === undefined ? -Infinity : position.offset - 1n;
    this.logId = position?.logId;
    this.logEpoch = this.headEpoch = position?.logEpoch;
  }

  add(records: Records, firstNumber: number, nowMs: number): void {
    const { offsets, keys, timesMs, payloads, position } = records;
    const { name, isBroadcast, isTimed, isOrdered } = this.input;
    if (
      keys.length !== (isBroadcast ? 0 : offsets.length) ||
      timesMs.length !== (isTimed ? offsets.length : 0) ||
      payloads.length !== (isOrdered ? offsets.length : 0)
    )
      throw invalidOperation(
        `Input ${quote(name)} needs as many keys, times and payloads as offsets, or none if it has none.`,
      );
    if (this.isEnded) throw invalidOperation(`Input ${quote(name)} has ended.`);
    this.checkLog(records.logId);
    for (const offset of offsets) {
      if (offset <= this.lastOffset)
        throw invalidOperation(
          `Input ${quote(name)} gave offset ${offset} after ${this.lastOffset}. Offsets must rise.`,
        );
      this.lastOffset = offset;
    }
    const batch = { records, firstNumber, latestMs: nowMs + this.maxAheadMs };
    if (offsets.length > 0) this.batches.push(batch);
    if (payloads.length > 0)
      this.payloadBytes = payloads.reduce((sum, { length }) => sum + length, 0) / payloads.length;
    this.length += offsets.length;
    this.credit -= offsets.length;
    this.isCaughtUp = records.isCaughtUp;
    this.isEnded = records.isEnded;
    if (position !== undefined && position - 1n > this.lastOffset) this.skipTo(position - 1n, batch);
  }

  peek(): Task | undefined {
    if (this.head || this.length === 0) return this.head;
    const batch = this.batches[0] as Batch;
    this.head = this.taskAt(batch, this.index);
    this.headEpoch = batch.records.logEpoch ?? this.headEpoch;
    if (++this.index === batch.records.offsets.length) {
      this.batches.shift();
      this.index = 0;
    }
    return this.head;
  }

  /** Removes the record that `peek` returned. */
  shift(): void {
    this.head = undefined;
    this.takenEpoch = this.headEpoch;
    this.length--;
  }

  /** Notes that the open transaction covers the record that was taken last. */
  pass(offset: Offset): void {
    this.passed = offset;
    this.logEpoch = this.takenEpoch;
  }

  private checkLog(logId: string | undefined): void {
    this.logId ??= logId;
    if (logId === undefined || logId === this.logId) return;
    throw new EbbError(
      'POSITION_LOST',
      `Input ${quote(this.input.name)} was read from the log ${quote(this.logId ?? '')}, and is now ${quote(logId)}: it was ` +
        "created anew, or is another one. Set the store's position, or drop the store.",
    );
  }

  /** A position moves as a skipped record would move it. One that follows another replaces it. */
  private skipTo(offset: bigint, batch: Batch): void {
    this.lastOffset = offset;
    const records = { ...batch.records, offsets: [offset], skipped: new Set([0]) };
    if (this.batches.at(-1)?.firstNumber === -1) this.batches.pop();
    else this.length++;
    this.batches.push({ ...batch, records, firstNumber: -1 });
  }

  private taskAt({ records, firstNumber, latestMs }: Batch, index: number): Task {
    const { input } = this;
    const task = new Task();
    task.input = input;
    task.offset = records.offsets[index] as Offset;
    task.recordNumber = firstNumber + index;
    task.isSkipped = records.skipped.size > 0 && records.skipped.has(index);
    if (task.isSkipped) return task;
    const [key, timeMs] = [records.keys[index] as Slice, records.timesMs[index]];
    const payload = input.isOrdered ? records.payloads[index] : undefined;
    const maxKeyBytes = payload ? WAITING_KEY_BYTES : LIMITS.keyBytes;
    if (records.unreadable.size > 0 && records.unreadable.has(index)) task.rejection = UNREADABLE;
    else if (!input.isBroadcast && key.length > maxKeyBytes)
      task.rejection = { reason: 'oversized', message: `The key takes over ${maxKeyBytes} bytes.` };
    else if (payload && (payload.length > LIMITS.payloadBytes || records.oversized.has(index)))
      task.rejection = LARGE_PAYLOAD;
    else if (timeMs !== undefined && timeMs > latestMs) {
      const message = `Its time, ${timeMs}, is over ${this.maxAheadMs} ms ahead of the clock.`;
      task.rejection = { reason: 'future', message };
    } else if (typeof timeMs === 'bigint') {
      task.rejection = {
        reason: 'unreadable',
        message: `Its time, ${timeMs}, is not below 2^53 in magnitude.`,
      };
    } else {
      task.timeMs = timeMs;
      task.payload = payload;
      task.hashedKey = input.isBroadcast ? BROADCAST_KEY : new HashedKey(key);
    }
    return task;
  }
}
