// Decodes RunRequest. Records and reports are decoded by hand, as operations are, since there is one for each call.
import type Long from 'long';
import { invalidOperation } from '../../base/errors.js';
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

const MAX_RECORDS = 4096;
const MAX_CONCURRENCY = 65_536;
const MESSAGE_LENGTH = 1000;

const decodeJobMessage = decoder<Job__Output>('Job');
const decodeStepMessage = decoder<Step__Output>('Step');

export class RunRequest implements Request {
  /** The encoded job. */
  job: Buffer | undefined;
  /** Whether it has fields of OwnRequest. */
  hasOwnFields = false;
  isStart = false;
  readonly records: Records[] = [];
  isDelivered = false;
  isProbed = false;
  step: Step | undefined;
  isStop = false;
  private readonly reports: WireReader;
  private readonly names = { lastState: '' };

  constructor(private readonly message: Buffer) {
    this.reports = WireReader.of(message);
    for (const reader = WireReader.of(message); reader.hasMore; ) {
      const tag = reader.number();
      if (tag === REQUEST.reports) reader.skip(tag);
      else if (tag === REQUEST.records) this.records.push(decodeRecords(reader.message()));
      else if (tag === REQUEST.job) this.job = reader.bytes();
      else if (tag === REQUEST.start) this.isStart = reader.bool();
      else if (tag === REQUEST.delivered) this.isDelivered = reader.bool();
      else if (tag === REQUEST.probed) this.isProbed = reader.bool();
      else if (tag === REQUEST.step) this.step = decodeStep(reader.bytes());
      else if (tag === REQUEST.stop) this.isStop = reader.bool();
      else {
        this.hasOwnFields ||= tag === REQUEST.claim || tag === REQUEST.operations;
        reader.skip(tag);
      }
    }
  }

  get own(): OperationsRequest {
    return decodeOperationsRequest(this.message);
  }

  nextReport(): Report | undefined {
    try {
      return this.reports.find(REQUEST.reports)
        ? new CallReport(this.reports.slice(), this.names)
        : undefined;
    } catch {
      throw invalidOperation('A report is not valid protobuf.');
    }
  }
}

class CallReport implements Report {
  call = 0;
  wantsResults = false;
  isRunning = false;
  outputs = 0;
  elapsedUs = 0;
  handsBack = false;
  fault: Report['fault'] = undefined;
  message = '';
  private readonly operations: WireReader;

  constructor(
    bytes: Slice,
    private readonly names: { lastState: string },
  ) {
    this.operations = WireReader.of(bytes);
    for (const reader = WireReader.of(bytes); reader.hasMore; ) {
      const tag = reader.number();
      if (tag === REPORT.call) this.call = reader.number();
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

  nextOperation(): CallOperation | undefined {
    if (!this.operations.find(REPORT.operations)) return undefined;
    const operation = decodeOperation(this.operations.message(), this.names.lastState);
    this.names.lastState = operation.state || this.names.lastState;
    return operation;
  }
}

function decodeRecords(reader: WireReader): Records {
  const records = {
    input: 0,
    offsets: [] as Offset[],
    keys: [] as Slice[],
    timesMs: [] as Offset[],
    unreadable: new Set<number>(),
    skipped: new Set<number>(),
    isCaughtUp: false,
    position: undefined as bigint | undefined,
    isEnded: false,
  };
  const { offsets, keys, timesMs, unreadable, skipped } = records;
  while (reader.hasMore) {
    const tag = reader.number();
    const field = tag >>> 3;
    if (tag === RECORDS.keys) keys.push(reader.slice());
    else if (tag === RECORDS.input) records.input = reader.number();
    else if (field === RECORDS.offsets >>> 3) offsets.push(...repeated(reader, tag, 'sfixed64'));
    else if (field === RECORDS.timesMs >>> 3) timesMs.push(...repeated(reader, tag, 'sfixed64'));
    else if (field === RECORDS.unreadable >>> 3)
      for (const index of repeated(reader, tag, 'number')) unreadable.add(Number(index));
    else if (field === RECORDS.skipped >>> 3)
      for (const index of repeated(reader, tag, 'number')) skipped.add(Number(index));
    else if (tag === RECORDS.caughtUp) records.isCaughtUp = reader.bool();
    else if (tag === RECORDS.position) records.position = reader.int64();
    else if (tag === RECORDS.ended) records.isEnded = reader.bool();
    else reader.skip(tag);
    if (Math.max(offsets.length, keys.length, timesMs.length, unreadable.size, skipped.size) > MAX_RECORDS)
      throw invalidOperation(`A batch holds at most ${MAX_RECORDS} records. Send more batches.`);
  }
  return records;
}

/** Reads a field of repeated numbers, which come packed or one by one. It stops just past the limit on their count. */
function repeated(reader: WireReader, tag: number, type: 'sfixed64' | 'number'): Offset[] {
  if ((tag & 7) !== BYTES) return [reader[type]()];
  const values: Offset[] = [];
  for (const packed = reader.message(); packed.hasMore && values.length <= MAX_RECORDS; )
    values.push(packed[type]());
  return values;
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
      disorderMs: durationOf('disorder_ms', input.disorderMs),
      idleAfterMs: durationOf('idle_after_ms', input.idleAfterMs) || Infinity,
    })),
    handlesTimers: job.handlesTimers,
    handlesExpiries: job.handlesExpiries,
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
