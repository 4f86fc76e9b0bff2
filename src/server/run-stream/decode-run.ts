// Decodes RunRequest. Records and reports are decoded by hand, as operations are, since there is one for each call.
import type Long from 'long';
import { invalidOperation } from '../../base/errors.js';
import { KIB, LIMITS } from '../../base/limits.js';
import type { Slice } from '../../base/slices/slice.js';
import type { Job__Output } from '../../gen/ebbstore/v1/Job.js';
import type { Records__Output } from '../../gen/ebbstore/v1/Records.js';
import type { Report__Output } from '../../gen/ebbstore/v1/Report.js';
import type { RunRequest__Output } from '../../gen/ebbstore/v1/RunRequest.js';
import type { Step__Output } from '../../gen/ebbstore/v1/Step.js';
import type { Job } from '../../job/plan/job.js';
import type { CallOperation, Records, Report, Request, Step } from '../../job/plan/messages.js';
import type { Offset } from '../../job/plan/task.js';
import type { Descriptor } from '../../state/schema/descriptor.js';
import { checkSize } from '../../store/transactions/check-operation.js';
import { decoder, tagsOf } from '../codec/contract.js';
import {
  decodeOperation,
  decodeOperationsRequest,
  type OperationsRequest,
} from '../codec/decode-operations.js';
import { BYTES, WireReader } from '../codec/wire-reader.js';

const REQUEST = tagsOf<RunRequest__Output>('RunRequest');
const RECORDS = tagsOf<Records__Output>('Records');
const REPORT = tagsOf<Report__Output>('Report');
const FAULTS = [undefined, 'thrown', 'unstorable', 'oversized'] as const;

const NO_OPERATIONS: readonly CallOperation[] = [];

const MAX_RECORDS = 4096;
const MAX_BATCHES = 256;
const MAX_CONCURRENCY = 65_536;
const MESSAGE_LENGTH = 1000;
/** Reports are decoded about this many operations or bytes at a time, which bounds the memory that they take. */
const WINDOW_OPERATIONS = 64;
const WINDOW_BYTES = 32 * KIB;

const decodeJobMessage = decoder<Job__Output>('Job');
const decodeStepMessage = decoder<Step__Output>('Step');

export class RunRequest implements Request {
  /** The encoded job. */
  job: Buffer | undefined;
  /** Whether it has fields of OwnRequest. */
  hasOwnFields = false;
  isStart = false;
  readonly records: Records[] = [];
  marker = '';
  readonly outbox: Slice[] = [];
  isPublished = false;
  isDelivered = false;
  isProbed = false;
  step: Step | undefined;
  isStop = false;
  private readonly reports: WireReader;
  /** The report whose operations did not all fit the last window, and the rest of those. */
  private unfinished: [CallReport, WireReader] | undefined;

  constructor(private readonly message: Buffer) {
    this.reports = WireReader.of(message);
    for (const reader = WireReader.of(message); reader.hasMore; ) {
      const tag = reader.number();
      if (tag === REQUEST.reports) reader.skip(tag);
      else if (tag === REQUEST.records) this.records.push(decodeRecords(reader.message()));
      else if (tag === REQUEST.job) this.job = reader.bytes();
      else if (tag === REQUEST.start) this.isStart = reader.bool();
      else if (tag === REQUEST.delivered) this.isDelivered = reader.bool();
      else if (tag === REQUEST.marker) this.marker = reader.string();
      else if (tag === REQUEST.outbox) this.addBatch(reader.slice());
      else if (tag === REQUEST.published) this.isPublished = reader.bool();
      else if (tag === REQUEST.probed) this.isProbed = reader.bool();
      else if (tag === REQUEST.step) this.step = decodeStep(reader.bytes());
      else if (tag === REQUEST.stop) this.isStop = reader.bool();
      else {
        this.hasOwnFields ||= tag === REQUEST.claim || tag === REQUEST.operations;
        reader.skip(tag);
      }
    }
  }

  private addBatch(batch: Slice): void {
    if (this.outbox.push(batch) > MAX_BATCHES)
      throw invalidOperation(
        `A message holds at most ${MAX_BATCHES} batches for the outbox. Fill each up to 1 MiB.`,
      );
  }

  get own(): OperationsRequest {
    return decodeOperationsRequest(this.message);
  }

  nextReports(): Report[] {
    const reports: Report[] = [];
    let count = 0;
    let sizeBytes = 0;
    try {
      while (count < WINDOW_OPERATIONS && (this.unfinished || this.reports.find(REQUEST.reports))) {
        const reader = this.unfinished?.[1] ?? this.reports.message();
        const report = this.unfinished?.[0] ?? new CallReport(reader.copy());
        let operations: CallOperation[] | undefined;
        this.unfinished = undefined;
        for (count++; reader.find(REPORT.operations); count++) {
          const message = reader.message();
          sizeBytes += message.restBytes;
          operations = appended(operations, decodeOperation(message));
          if (count < 2 * WINDOW_OPERATIONS && sizeBytes < WINDOW_BYTES) continue;
          this.unfinished = [report, reader];
          reports.push({ ...report, operations, isRunning: true });
          return reports;
        }
        report.operations = operations ?? NO_OPERATIONS;
        reports.push(report);
      }
      return reports;
    } catch {
      throw invalidOperation('A report is not valid protobuf.');
    }
  }
}

/** Many reports have one operation, and a push to an empty array makes room for 17. */
function appended<T>(list: T[] | undefined, item: T): T[] {
  list?.push(item);
  return list ?? [item];
}

class CallReport implements Report {
  call = 0;
  operations = NO_OPERATIONS;
  wantsResults = false;
  isRunning = false;
  outputs = 0;
  elapsedUs = 0;
  handsBack = false;
  fault: Report['fault'] = undefined;
  message = '';

  /** Reads all but the operations. */
  constructor(reader: WireReader) {
    while (reader.hasMore) {
      const tag = reader.number();
      if (tag === REPORT.operations) reader.skip(tag);
      else if (tag === REPORT.call) this.call = reader.number();
      else if (tag === REPORT.elapsedUs) this.elapsedUs = reader.number() >>> 0;
      else if (tag === REPORT.outputs) this.outputs = reader.number() >>> 0;
      else if (tag === REPORT.wantsResults) this.wantsResults = reader.bool();
      else if (tag === REPORT.running) this.isRunning = reader.bool();
      else if (tag === REPORT.handsBack) this.handsBack = reader.bool();
      else if (tag === REPORT.fault) this.fault = FAULTS[Math.min(reader.number(), FAULTS.length - 1)];
      else if (tag === REPORT.message) this.message = reader.bytes().toString('utf8', 0, MESSAGE_LENGTH);
      else reader.skip(tag);
    }
  }
}

function decodeRecords(reader: WireReader): Records {
  const records = {
    input: 0,
    offsets: [] as Offset[],
    keys: [] as Slice[],
    timesMs: [] as Offset[],
    payloads: [] as Slice[],
    oversized: new Set<number>(),
    unreadable: new Set<number>(),
    skipped: new Set<number>(),
    isCaughtUp: false,
    position: undefined as bigint | undefined,
    isEnded: false,
    logId: undefined as string | undefined,
    logEpoch: undefined as number | undefined,
  };
  const { offsets, keys, timesMs, payloads, oversized, unreadable, skipped } = records;
  while (reader.hasMore) {
    const tag = reader.number();
    const field = tag >>> 3;
    if (tag === RECORDS.keys) keys.push(reader.slice());
    else if (tag === RECORDS.payloads) payloads.push(reader.slice());
    else if (field === RECORDS.oversized >>> 3) readIndexes(reader, tag, oversized);
    else if (tag === RECORDS.input) records.input = reader.number();
    else if (field === RECORDS.offsets >>> 3) readFixed(reader, tag, offsets);
    else if (field === RECORDS.timesMs >>> 3) readFixed(reader, tag, timesMs);
    else if (field === RECORDS.unreadable >>> 3) readIndexes(reader, tag, unreadable);
    else if (field === RECORDS.skipped >>> 3) readIndexes(reader, tag, skipped);
    else if (tag === RECORDS.caughtUp) records.isCaughtUp = reader.bool();
    else if (tag === RECORDS.position) records.position = reader.int64();
    else if (tag === RECORDS.logId) records.logId = reader.string() || undefined;
    else if (tag === RECORDS.logEpoch) records.logEpoch = reader.number() >>> 0;
    else if (tag === RECORDS.ended) records.isEnded = reader.bool();
    else reader.skip(tag);
    const listed = Math.max(offsets.length, keys.length, timesMs.length, payloads.length);
    if (Math.max(listed, oversized.size, unreadable.size, skipped.size) > MAX_RECORDS)
      throw invalidOperation(`A batch holds at most ${MAX_RECORDS} records. Send more batches.`);
  }
  checkSize("A log's id", Buffer.byteLength(records.logId ?? ''), LIMITS.labelBytes);
  return records;
}

/** Reads a field of repeated numbers, which come packed or one by one. It stops just past the limit on their count. */
function readFixed(reader: WireReader, tag: number, values: Offset[]): void {
  if ((tag & 7) !== BYTES) values.push(reader.sfixed64());
  else
    for (const packed = reader.message(); packed.hasMore && values.length <= MAX_RECORDS; )
      values.push(packed.sfixed64());
}

function readIndexes(reader: WireReader, tag: number, indexes: Set<number>): void {
  if ((tag & 7) !== BYTES) indexes.add(reader.number());
  else
    for (const packed = reader.message(); packed.hasMore && indexes.size <= MAX_RECORDS; )
      indexes.add(packed.number());
}

function decodeStep(bytes: Buffer): Step {
  const { watermarkMs, clockMs } = decodeStepMessage(bytes);
  return { watermarkMs: watermarkMs?.toNumber(), clockMs: clockMs?.toNumber() };
}

export function decodeJob(bytes: Buffer, states: readonly Descriptor[]): Job {
  const job = decodeJobMessage(bytes);
  const { drain, manual } = job;
  return {
    states,
    inputs: job.inputs.map((input, index) => ({
      index,
      name: input.name,
      isBroadcast: input.broadcast,
      isTimed: input.timed,
      isOrdered: input.ordered,
      handlesLate: input.handlesLate,
      disorderMs: durationOf('disorder_ms', input.disorderMs),
      idleAfterMs: durationOf('idle_after_ms', input.idleAfterMs) || Infinity,
    })),
    handlesTimers: job.handlesTimers,
    handlesExpiries: job.handlesExpiries,
    handlesWindows: job.handlesWindows,
    hasOutbox: job.outbox,
    partitions: job.partitions ?? undefined,
    watermarkStepMs: durationOf('watermark_step_ms', job.watermarkStepMs) || 1000,
    concurrency: Math.min(job.concurrency || 1024, MAX_CONCURRENCY),
    commitEveryMs: durationOf('commit_every_ms', job.commitEveryMs) || 100,
    commitRecords: job.commitRecords || 50_000,
    maxAheadMs: job.maxAheadMs ? durationOf('max_ahead_ms', job.maxAheadMs) : 600_000,
    handlerTimeoutMs: durationOf('handler_timeout_ms', job.handlerTimeoutMs) || 60_000,
    renamed: new Map(Object.entries(job.renamed)),
    retired: new Set(job.retired),
    drain: drain ? (drain.toMs?.toNumber() ?? (drain.all ? 'all' : 'present')) : undefined,
    isManual: Boolean(manual),
    holdsWatermark: manual?.holdWatermark ?? false,
  };
}

function durationOf(field: string, value: Long): number {
  const durationMs = value.toNumber();
  if (Number.isSafeInteger(durationMs) && durationMs >= 0) return durationMs;
  throw invalidOperation(`The job's ${field} must be from 0 to below 2^53.`);
}
