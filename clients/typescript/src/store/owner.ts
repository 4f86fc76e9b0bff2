import { randomBytes } from 'node:crypto';
import type { EbbError } from '../errors.js';
import { type Claim, OwnRequestSchema, StateService } from '../gen/ebbstore/v1/state_service_pb.js';
import { copyKey } from '../state/arguments.js';
import type { States } from '../state/definitions.js';
import { type Connection, encode } from '../transport/connection.js';
import { OwnStream } from '../transport/own-stream.js';
import type { Key } from '../wire/step.js';
import { channelOf } from './channel.js';
import { type OpenOptions, openRequest, type Positions, positionsOf, timeOf } from './declaration.js';
import { type Erased, eraseKey } from './erase.js';
import { AtomicOperations, type WithStates } from './operations.js';
import { Transactions } from './transactions.js';

export interface OwnOptions extends OpenOptions {
  /** Names this owner, in up to 64 bytes that no other uses. Default: random. */
  readonly ownerId?: Uint8Array;
  /** Claim only if the last claim had this `ownerId`, and else fail with FENCED. */
  readonly resume?: boolean;
}

export type Owner<S extends States> = WithStates<StoreOwner<S>, S>;

export interface Claimed {
  readonly store: string;
  readonly stream: OwnStream;
  readonly claim: Claim;
  readonly ownerId: Uint8Array;
}

export async function claimStore(
  connection: Connection,
  store: string,
  states: States,
  options: OwnOptions,
): Promise<Claimed> {
  const { resume } = options;
  const ownerId = copyKey(options.ownerId) ?? randomBytes(16);
  const stream = new OwnStream(connection);
  const request = encode(OwnRequestSchema, { claim: openRequest(store, states, options), ownerId, resume });
  const claim = await stream.claim(StateService.method.own, request, options);
  return { store, stream, claim, ownerId };
}

/** A store's only writer. Its operations form a transaction that lasts until `commit` or `rollback`. */
export class StoreOwner<S extends States> extends AtomicOperations<S> {
  readonly name: string;
  readonly ownerId: Uint8Array;
  /** Higher than any earlier owner's. */
  readonly epoch: bigint;
  /** As of the claim. */
  readonly positions: Positions;
  /** As of the claim. */
  readonly watermarkMs: number | undefined;
  /** Resolves once this owner can write no more: with the cause, unless it was released. */
  readonly ended: Promise<EbbError | undefined>;
  readonly #stream: OwnStream;
  readonly #transactions: Transactions;

  constructor(connection: Connection, { store, stream, claim, ownerId }: Claimed, definitions: S) {
    const transactions = new Transactions(stream);
    super(channelOf({ connection, store, definitions }, transactions), definitions);
    this.#transactions = transactions;
    this.#stream = stream;
    this.name = store;
    this.ownerId = ownerId;
    this.epoch = claim.epoch;
    this.positions = positionsOf(claim.positions);
    this.watermarkMs = timeOf(claim.watermarkMs);
    this.ended = stream.ended;
  }

  /** Removes the key from all states and namespaces, with its timers and queued expiries. Await it. */
  eraseKey(key: Key): Promise<Erased> {
    return eraseKey(this.#transactions, key);
  }

  /**
   * Resolves once the transaction is on disk. Fails if any of its operations did, until a `rollback`. It commits,
   * and then rejects with LATE_WRITE, if a write was late and nobody asked for its result.
   */
  commit(): Promise<void> {
    return this.#transactions.commit();
  }

  rollback(): Promise<void> {
    return this.#transactions.rollback();
  }

  /**
   * Commits after `work`, or rolls back if that or the commit fails. Transactions take turns, and do not nest.
   * While one runs, the owner refuses calls that `work` did not start.
   */
  transaction<T>(work: () => T | Promise<T>): Promise<T> {
    return this.#transactions.transaction(work);
  }

  /** Lets go in good order, and waits for the server's word. What was not committed is rolled back. */
  release(): Promise<void> {
    return this.#stream.release();
  }

  /** Lets go at once. What was not committed is rolled back. */
  abandon(): void {
    this.#stream.abandon();
  }
}
