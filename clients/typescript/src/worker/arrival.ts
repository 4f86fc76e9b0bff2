import { messageOf } from '../errors.js';
import type { Limits } from '../gen/ebbstore/v1/admin_service_pb.js';
import { checkKey, checkTime, type Key } from '../wire/step.js';
import type { Input, Rejection } from './job.js';
import type { SourceRecord } from './source.js';

/** A record, decoded and checked as far as that can be done without knowing the watermark. */
export interface Arrival {
  readonly input: Input;
  readonly record: SourceRecord;
  value: unknown;
  key: Key | undefined;
  /** Undefined too if the record is rejected, so that it moves no watermark. */
  timeMs: number | undefined;
  fault: Pick<Rejection, 'reason' | 'message'> | undefined;
}

export class Decoder {
  private readonly keyBytes: number;
  private readonly maxAheadMs: number;
  /** Spares most records a reading of the clock. */
  private safeUntilMs = -Infinity;

  constructor(limits: Limits, maxAheadMs: number) {
    this.keyBytes = Number(limits.keyBytes);
    this.maxAheadMs = Math.min(maxAheadMs, Number(limits.futureMs));
  }

  decode(input: Input, record: SourceRecord): Arrival {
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
      const timeMs = functions.time && checkTime("The record's time", functions.time(value));
      arrival.value = value;
      arrival.key = input.isBroadcast ? undefined : checkKey(functions.key?.(value));
      arrival.fault = this.faultOf(arrival.key ?? '', timeMs);
      if (!arrival.fault) arrival.timeMs = timeMs;
    } catch (thrown) {
      arrival.fault = { reason: 'unreadable', message: messageOf(thrown) };
    }
    return arrival;
  }

  private faultOf(key: Key, timeMs = -Infinity): Arrival['fault'] {
    if (3 * key.length > this.keyBytes && Buffer.byteLength(key) > this.keyBytes) {
      return { reason: 'oversized', message: `The key takes over ${this.keyBytes} bytes.` };
    }
    if (timeMs > this.safeUntilMs) this.safeUntilMs = Date.now() + this.maxAheadMs;
    if (timeMs <= this.safeUntilMs) return undefined;
    return {
      reason: 'future',
      message: `Its time, ${timeMs}, is over ${this.maxAheadMs} ms ahead of the clock.`,
    };
  }
}
