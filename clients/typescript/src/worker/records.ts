// Decodes records, sends their keys and times to the server, and keeps them until they are handled or wait in the store.
import { setTimeout as sleep } from 'node:timers/promises';
import { Bell } from '../bell.js';
import { ignore, invalid, messageOf } from '../errors.js';
import { NO_BYTES } from '../state/handle.js';
import type { RunStream } from '../transport/run-stream.js';
import { Reader } from '../wire/reader.js';
import { checkInt64, checkKey, checkTime, type Key } from '../wire/step.js';
import { InHand } from './in-hand.js';
import { type Input, SKIP } from './job.js';
import type { Source, SourceBatch, SourceLog, SourceRecord, SourceStart } from './source.js';

const BATCH_RECORDS = 512;
/** A longer key is rejected whatever its length. */
const SENT_KEY_BYTES = 2048;
/** A larger payload is not sent, and its record is rejected. */
const PAYLOAD_BYTES = 3_000_000;
/** A batch ends with the record that takes it past this size, which keeps a request under the server's limit. */
const BATCH_BYTES = 1 << 20;
/** So that a source that says "nothing" at once does not spin. */
const CAUGHT_UP_PAUSE_MS = 5;

export interface Arrival {
  readonly input: Input;
  readonly record: SourceRecord;
  value: unknown;
  key: Key | undefined;
  timeMs: number | undefined;
  /** Why it is unreadable, if it is. */
  fault: string | undefined;
}

export class Records {
  readonly inHand = new InHand<Arrival>();
  private count = 0;
  private readonly credits: number[];
  private readonly pulled = new Bell();

  constructor(
    private readonly stream: RunStream,
    private readonly inputs: readonly Input[],
  ) {
    this.credits = inputs.map(() => 0);
  }

  pull(index: number, records: number): void {
    this.credits[index] = (this.credits[index] as number) + records;
    this.pulled.ring();
  }

  /** Sends the source's records as the server pulls them, until the source ends or the signal aborts. */
  async feed(index: number, source: Source, start: SourceStart): Promise<void> {
    const { position = -Infinity, signal } = start;
    const batches = source.read(start)[Symbol.asyncIterator]();
    signal.addEventListener('abort', () => void batches.return?.().catch(ignore));
    let isPastPosition = false;
    /** What the server was last told about a source that has nothing. */
    let caughtUpAt: number | bigint | undefined;
    let caughtUpIn: string | undefined;
    for (let next = await batches.next(); !signal.aborted; next = await batches.next()) {
      if (next.done) return this.sendNews(index, 9);
      const batch: SourceBatch = next.value;
      if ('position' in batch || batch.length === 0) {
        const at = 'position' in batch ? checkInt64('A position', batch.position) : -Infinity;
        const log = 'position' in batch ? batch.log : undefined;
        if (at !== caughtUpAt || log?.id !== caughtUpIn)
          this.sendNews(index, 7, at === -Infinity ? undefined : at, log);
        caughtUpAt = at;
        caughtUpIn = log?.id;
        await sleep(CAUGHT_UP_PAUSE_MS);
        if (signal.aborted) return;
        continue;
      }
      let first = 0;
      while (!isPastPosition && first < batch.length && (batch[first] as SourceRecord).offset < position)
        first++;
      isPastPosition ||= first < batch.length;
      // Another log must be noticed even if it does not reach the position.
      if (!isPastPosition && batch[0]?.log) this.sendNews(index, undefined, undefined, batch[0].log);
      while (first < batch.length) {
        while ((this.credits[index] as number) <= 0) await this.pulled.wait();
        if (signal.aborted) return;
        first += this.send(index, batch.slice(first, first + BATCH_RECORDS));
        caughtUpAt = undefined;
      }
    }
  }

  /** Sends as many of the records as fit one Records message, and gives their count. */
  send(index: number, records: readonly SourceRecord[]): number {
    for (const { offset } of records) checkInt64("A record's offset", offset);
    const log = checkLog(records[0]?.log);
    const input = this.inputs[index] as Input;
    const { request } = this.stream;
    const offsets: (number | bigint)[] = [];
    const timesMs: number[] = [];
    const start = request.open(7);
    request.integer(1, index);
    this.writeLog(log);
    for (let at = 0; at < records.length && request.length - start < BATCH_BYTES; at++) {
      if (!isSameLog(log, records[at]?.log)) break;
      const arrival = decode(input, records[at] as SourceRecord);
      if (input.ordered) this.writePayload(arrival, at);
      const { record, key = '', timeMs = 0, fault, value } = arrival;
      offsets.push(record.offset);
      timesMs.push(timeMs);
      const isLong = 3 * key.length > SENT_KEY_BYTES;
      if (!input.isBroadcast) request.bytes(3, isLong ? Buffer.from(key).subarray(0, SENT_KEY_BYTES) : key);
      if (fault !== undefined) request.integer(5, at);
      if (value === SKIP) request.integer(6, at);
      else this.inHand.set(this.count + at, arrival);
    }
    request.fixed64s(2, offsets);
    if (input.functions.time) request.fixed64s(4, timesMs);
    request.close(start);
    this.count += offsets.length;
    this.credits[index] = (this.credits[index] as number) - offsets.length;
    this.stream.sendSoon();
    return offsets.length;
  }

  /** Reads a WaitedRecord. */
  readWaited(reader: Reader, timeMs: number | undefined): Arrival {
    let input = this.inputs[0] as Input;
    let offset: number | bigint = 0;
    let key: Key = '';
    let payload = Reader.around(NO_BYTES);
    for (let field = reader.next(); field !== 0; field = reader.next()) {
      if (field === 1) input = this.inputs[reader.integer()] as Input;
      else if (field === 2) offset = reader.int64();
      else if (field === 3) key = reader.copy();
      else if (field === 4) payload = Reader.around(reader.view());
    }
    let value: unknown;
    let fault: string | undefined;
    try {
      value = input.ordered?.read(payload);
    } catch (thrown) {
      fault = messageOf(thrown);
    }
    return { input, record: { offset, value }, value, key, timeMs, fault };
  }

  private writePayload(arrival: Arrival, at: number): void {
    const { request } = this.stream;
    const { input, value, fault } = arrival;
    try {
      const payload = value === SKIP || fault !== undefined ? '' : (input.ordered?.encode(value) as Key);
      const isOversized = 3 * payload.length > PAYLOAD_BYTES && Buffer.byteLength(payload) > PAYLOAD_BYTES;
      request.bytes(10, isOversized ? '' : payload);
      if (isOversized) request.integer(11, at);
    } catch (thrown) {
      arrival.fault = messageOf(thrown);
      request.empty(10);
    }
  }

  private writeLog(log: SourceLog | undefined): void {
    if (log?.id) this.stream.request.bytes(12, log.id);
    if (log?.epoch !== undefined) this.stream.request.integer(13, log.epoch);
  }

  /** Sends a Records message that has no records. */
  private sendNews(
    index: number,
    flag: number | undefined,
    position?: number | bigint,
    log?: SourceLog,
  ): void {
    checkLog(log);
    const { request } = this.stream;
    const start = request.open(7);
    request.integer(1, index);
    if (flag) request.flag(flag, true);
    this.writeLog(log);
    if (position !== undefined) request.integer(8, position);
    request.close(start);
    this.stream.sendSoon();
  }
}

function checkLog(log: SourceLog | undefined): SourceLog | undefined {
  if (!log) return undefined;
  const { id, epoch = 0 } = log;
  if (typeof id === 'string' && id.isWellFormed() && epoch === epoch >>> 0) return log;
  throw invalid("A log's id must be text, and its epoch a whole number from 0 to 4,294,967,295.");
}

function isSameLog(one: SourceLog | undefined, other: SourceLog | undefined): boolean {
  return one === other || (one?.id === other?.id && one?.epoch === other?.epoch);
}

function decode(input: Input, record: SourceRecord): Arrival {
  const arrival: Arrival = {
    input,
    record,
    value: undefined,
    key: undefined,
    timeMs: undefined,
    fault: undefined,
  };
  const { functions } = input;
  try {
    const value = functions.decode(record);
    arrival.value = value;
    if (value === SKIP) return arrival;
    arrival.timeMs = functions.time && checkTime("The record's time", functions.time(value));
    if (input.isBroadcast) return arrival;
    const key = functions.key?.(value);
    arrival.key = typeof key === 'bigint' || Number.isSafeInteger(key) ? String(key) : checkKey(key);
  } catch (thrown) {
    arrival.fault = messageOf(thrown);
  }
  return arrival;
}
