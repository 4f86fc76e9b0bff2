// What a run and its client say to each other, as `job_service.proto` explains it.
import type { EbbError } from '../../base/errors.js';
import type { Slice } from '../../base/slices/slice.js';
import type { Entry, Operation, Position, Result } from '../../state/operations/operation.js';
import type { ClaimedState } from './job.js';
import type { Offset, Task } from './task.js';

export interface Records {
  readonly input: number;
  readonly offsets: readonly Offset[];
  readonly keys: readonly Slice[];
  readonly timesMs: readonly Offset[];
  readonly payloads: readonly Slice[];
  readonly oversized: ReadonlySet<number>;
  readonly unreadable: ReadonlySet<number>;
  readonly skipped: ReadonlySet<number>;
  readonly isCaughtUp: boolean;
  readonly position: bigint | undefined;
  readonly isEnded: boolean;
  readonly logId: string | undefined;
  readonly logEpoch: number | undefined;
}

/** The run fills in its key and time. */
export type CallOperation = { -readonly [Field in keyof Operation]: Operation[Field] };

export interface Report {
  readonly call: number;
  readonly operations: readonly CallOperation[];
  readonly wantsResults: boolean;
  readonly isRunning: boolean;
  readonly outputs: number;
  readonly elapsedUs: number;
  readonly handsBack: boolean;
  readonly fault: 'thrown' | 'unstorable' | 'oversized' | undefined;
  readonly message: string;
}

export interface Step {
  readonly watermarkMs: number | undefined;
  readonly clockMs: number | undefined;
}

export interface Request {
  readonly records: Iterable<Records>;
  /**
   * Decodes the next few reports, and returns none after the last. A long report comes in parts, of which all but the
   * last are `isRunning`.
   */
  nextReports(): Report[];
  readonly outbox: readonly Slice[];
  readonly isPublished: boolean;
  readonly isDelivered: boolean;
  readonly isProbed: boolean;
  readonly step: Step | undefined;
  readonly isStop: boolean;
}

/** The client, as a run sees it. What it is told gathers in a message until `flush`, or until the message is full. */
export interface Client {
  result(result: Result): void;
  /** Gives the entry of one state that the next chain carries. */
  carry(result: Result): void;
  chain(first: Task, length: number, carried: readonly ClaimedState[]): void;
  pull(input: number, records: number): void;
  /** The record gets no further call under its number. */
  release(recordNumber: number): void;
  emission(task: Task): void;
  deliver(): void;
  committed(positions: readonly Position[]): void;
  publishBatch(batch: Slice): void;
  publish(marker: string): void;
  probe(): void;
  stepped(): void;
  failure(task: Task, cause: EbbError | undefined): void;
  flush(): void;
  /** Whether so much waits for the client to read it that the run should await `room`. */
  readonly isBehind: boolean;
  room(): Promise<void>;
  /** Returns an entry in the contract's encoding, from which an expiry's id is made. */
  encodeEntry(entry: Entry): Buffer;
}
