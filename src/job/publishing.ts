import { EbbError, invalidOperation } from '../base/errors.js';
import { LIMITS, MIB } from '../base/limits.js';
import type { Slice } from '../base/slices/slice.js';
import { Outbox } from '../state/outbox.js';
import type { Session } from '../state/session.js';
import type { Store } from '../store/store.js';
import { checkRoom } from '../store/transactions/apply.js';
import { checkSize } from '../store/transactions/check-operation.js';
import type { CallsInFlight } from './calls.js';
import type { Client } from './plan/messages.js';
import type { Throttle } from './scheduling/throttle.js';

/** One publication holds about this much. */
const PUBLICATION_BYTES = 16 * MIB;
const PUBLICATION_BATCHES = 1024;
/** Bounds the work of removing batches in one transaction, however small they are. */
const MAX_BATCHES = 16_384;

/**
 * Resolves with a revision of the store that no lost disk can take back, and that is at least the present one. It waits
 * for that without a rest once `isUrgent` says so.
 */
export type Secure = (signal: AbortSignal, isUrgent: () => boolean) => Promise<number>;

export interface PublishingContext {
  readonly store: Store;
  readonly client: Client;
  readonly calls: Pick<CallsInFlight, 'outputs' | 'emittingCalls'>;
  readonly throttle: Throttle;
  readonly secure: Secure;
  /** Runs the work in the run's turn. An error ends the run. */
  inTurn(work: () => void): Promise<void>;
}

/**
 * Exactly-once output. Outputs commit to the outbox with the state, and go to the sink only once a lost disk cannot take
 * them back. The sink stores a marker with them, by which the next run learns what has left.
 */
export class Publishing {
  /** The run is ending, and waits only for its outbox. */
  isUrgent = false;
  /** The size of the batches that the open transaction has added. */
  private addedBytes = 0;
  /** The serial of the last batch committed to the outbox. */
  private committed: number;
  private secured: number;
  private sent: number;
  private published: number;
  private trimmed: number;
  private sizeBytes: number;
  /** The last batch of each commit that is not secured yet. */
  private readonly commits: { readonly revision: number; readonly serial: number }[] = [];
  private isSecuring = false;
  private readonly ending = new AbortController();

  /** `marker` is the last one that the sink has. */
  constructor(
    private readonly context: PublishingContext,
    marker: string,
  ) {
    const outbox = new Outbox(context.store.latest());
    this.trimmed = outbox.first - 1;
    this.committed =
      this.secured =
      this.sent =
      this.published =
        Math.max(this.trimmed, outbox.serialIn(marker));
    this.sizeBytes = outbox.sizeBytes;
    this.noteCommit();
  }

  /** The job takes no more work until the sink has caught up. */
  get isFull(): boolean {
    return this.sizeBytes >= LIMITS.outboxBytes || this.committed - this.trimmed >= MAX_BATCHES;
  }

  /** The open transaction must take no more work. */
  get needsCommit(): boolean {
    return this.isFull || this.context.calls.outputs >= this.context.throttle.outboxOutputs;
  }

  get needsTrim(): boolean {
    return this.trimmed < this.published;
  }

  get isEmpty(): boolean {
    return this.trimmed >= this.committed;
  }

  /** Call it at the start of a transaction, which must then commit or end the run. */
  begin(session: Session): void {
    this.addedBytes = 0;
    if (!this.needsTrim) return;
    const outbox = new Outbox(session);
    outbox.trim(this.published);
    this.trimmed = this.published;
    this.sizeBytes = outbox.sizeBytes;
  }

  add(session: Session, batch: Slice): void {
    checkSize('A batch of outputs', batch.length, LIMITS.valueBytes);
    const { store, calls, throttle } = this.context;
    checkRoom(store, session, batch.length);
    this.addedBytes += batch.length;
    new Outbox(session).append(batch);
    throttle.noteOutputs(this.addedBytes, calls.outputs);
    if (this.addedBytes <= LIMITS.transactionBytes) return;
    if (calls.emittingCalls <= 1)
      throw new EbbError(
        'TOO_LARGE',
        `The outputs of one call take over ${LIMITS.transactionBytes} bytes. Emit less.`,
      );
    throttle.noteSize(this.addedBytes, calls.emittingCalls);
    throw new EbbError(
      'REPLAY',
      'The outputs are too large for one commit, which was rolled back. Claim again with `resume`.',
    );
  }

  /** Call it straight after each commit. */
  noteCommit(): void {
    const { store } = this.context;
    const outbox = new Outbox(store.latest());
    this.sizeBytes = outbox.sizeBytes;
    if (outbox.next - 1 <= this.committed) return;
    this.committed = outbox.next - 1;
    this.commits.push({ revision: store.lastCommit.revision, serial: this.committed });
    this.secureCommits();
  }

  notePublished(): void {
    if (this.sent === this.published) throw invalidOperation('Nothing is being published.');
    this.published = this.sent;
    this.send();
  }

  end(): void {
    this.ending.abort(new EbbError('INVALID_OPERATION', 'The run is over.'));
  }

  private secureCommits(): void {
    if (this.isSecuring || this.commits.length === 0) return;
    this.isSecuring = true;
    const { secure, inTurn } = this.context;
    const onSecured = (revision: number): void => {
      while ((this.commits[0]?.revision ?? Infinity) <= revision)
        this.secured = this.commits.shift()?.serial ?? 0;
      this.isSecuring = false;
      this.secureCommits();
      this.send();
    };
    secure(this.ending.signal, () => this.isUrgent || this.isFull).then(
      (revision) => inTurn(() => onSecured(revision)),
      (error: unknown) =>
        inTurn(() => {
          throw error;
        }),
    );
  }

  private send(): void {
    if (this.sent > this.published || this.sent >= this.secured) return;
    const { store, client } = this.context;
    const outbox = new Outbox(store.latest());
    const last = Math.min(this.secured, this.sent + PUBLICATION_BATCHES);
    for (let sizeBytes = 0; this.sent < last && sizeBytes < PUBLICATION_BYTES; ) {
      const batch = outbox.batch(++this.sent);
      sizeBytes += batch.length;
      client.publishBatch(batch);
    }
    client.publish(outbox.markerOf(this.sent));
  }
}
