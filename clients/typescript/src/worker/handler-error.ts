import { messageOf } from '../errors.js';
import type { CallFailure } from '../gen/ebbstore/v1/job_service_pb.js';

/** A handler threw, or one of its operations failed. Nothing since the last commit was kept. */
export class HandlerError extends Error {
  override readonly name = 'HandlerError';
  /** Set if it was a record's handler. */
  readonly input: string | undefined;
  readonly offset: number | bigint | undefined;

  constructor({ subject, input, offset }: CallFailure, cause: unknown) {
    super(`Handling ${subject} failed: ${messageOf(cause)}`, { cause });
    this.input = input;
    this.offset = Number.isSafeInteger(Number(offset)) ? Number(offset) : offset;
  }
}
