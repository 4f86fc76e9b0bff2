// What a client says about its job, and what the store must declare for it.
import { EbbError, invalidOperation, quote } from '../../base/errors.js';
import { LIMITS } from '../../base/limits.js';
import type { Partitions } from '../../host/partition-count.js';
import { hasUnpublished, OUTBOX_STATE } from '../../state/outbox.js';
import { closesWindows, type Descriptor, parseOptions, type State } from '../../state/schema/descriptor.js';
import type { Session } from '../../state/session.js';
import type { Declaration } from '../../store/declare.js';
import { checkSize } from '../../store/transactions/check-operation.js';
import { PROGRESS_STATE } from './saved-progress.js';
import { WAITING_STATE } from './waiting-state.js';

const OWN_STATES = [PROGRESS_STATE, WAITING_STATE, OUTBOX_STATE];

export interface JobInput {
  /** Its place in the job's inputs. */
  readonly index: number;
  readonly name: string;
  readonly isBroadcast: boolean;
  readonly isTimed: boolean;
  readonly isOrdered: boolean;
  readonly handlesLate: boolean;
  readonly disorderMs: number;
  /** Infinity for an input that never turns idle. */
  readonly idleAfterMs: number;
}

export interface ClaimedState {
  /** Its place in the job's states. */
  readonly index: number;
  readonly state: State;
}

/** `job_service.proto` explains the fields. Here the defaults are filled in. */
export interface Job {
  /** In the order of the claim, by which the client numbers them. */
  readonly states: readonly Descriptor[];
  readonly inputs: readonly JobInput[];
  readonly handlesTimers: boolean;
  readonly handlesExpiries: boolean;
  readonly handlesWindows: boolean;
  readonly hasOutbox: boolean;
  readonly partitions: Partitions | undefined;
  readonly watermarkStepMs: number;
  readonly concurrency: number;
  readonly commitEveryMs: number;
  readonly commitRecords: number;
  readonly maxAheadMs: number;
  readonly handlerTimeoutMs: number;
  readonly renamed: ReadonlyMap<string, string>;
  readonly retired: ReadonlySet<string>;
  /** Where the watermark goes when all sources have ended. */
  readonly drain: number | 'present' | 'all' | undefined;
  readonly isManual: boolean;
  readonly holdsWatermark: boolean;
}

export function hasWatermark({ isTimed, isBroadcast }: JobInput): boolean {
  return isTimed && !isBroadcast;
}

/** Checks the job, and returns all that its store must have. */
export function declarationFor(job: Job, update: boolean): Declaration {
  checkInputs(job.inputs);
  const notifying = job.states.find(({ notifyOnExpiry }) => notifyOnExpiry);
  if (notifying && !job.handlesExpiries)
    throw invalidOperation(`State ${quote(notifying.name)} notifies on expiry, so the job needs onExpiry.`);
  const closing = job.states.find(closesWindows);
  if (closing && !job.handlesWindows)
    throw invalidOperation(`State ${quote(closing.name)} has windows, so the job needs onWindow.`);
  const taken = job.states.find(({ name }) => OWN_STATES.some((own) => own.name === name));
  if (taken) throw new EbbError('INVALID_DESCRIPTOR', `The name ${quote(taken.name)} is the runtime's own.`);
  const waiting = job.inputs.some(({ isOrdered }) => isOrdered) ? [WAITING_STATE] : [];
  const watermarkInputs = job.inputs.filter(hasWatermark).map(({ name }) => name);
  return {
    states: [...job.states, PROGRESS_STATE, ...waiting, ...(job.hasOutbox ? [OUTBOX_STATE] : [])],
    options: parseOptions({ watermarkInputs, manualClock: job.isManual }),
    update,
    updateInputs: job.renamed.size + job.retired.size > 0,
  };
}

export function checkOutbox(session: Session, job: Job): void {
  if (job.hasOutbox || !hasUnpublished(session)) return;
  throw new EbbError(
    'DESCRIPTOR_MISMATCH',
    "The store's outbox holds outputs that may not have been published, and this worker's sink is not exactly-once. " +
      `Run a worker with such a sink and stop it cleanly. To give the outputs up, drop state ${quote(OUTBOX_STATE.name)}.`,
  );
}

function checkInputs(inputs: readonly JobInput[]): void {
  if (inputs.length === 0 || inputs.length > LIMITS.watermarkInputs)
    throw invalidOperation(`A job has from 1 to ${LIMITS.watermarkInputs} inputs.`);
  const names = new Set<string>();
  for (const input of inputs) {
    const { name, isOrdered, handlesLate } = input;
    if ((isOrdered || handlesLate) && !hasWatermark(input))
      throw invalidOperation(
        `Input ${quote(name)} needs a key and a time to be ordered, or to have late records.`,
      );
    checkSize("An input's name", Buffer.byteLength(name), LIMITS.labelBytes);
    if (names.has(name)) throw invalidOperation(`Two inputs are named ${quote(name)}.`);
    names.add(name);
  }
}
