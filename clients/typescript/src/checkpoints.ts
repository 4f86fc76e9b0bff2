import { type Duration, toMilliseconds } from './duration.js';
import { type Checkpoint, SnapshotService } from './gen/ebbstore/v1/snapshot_service_pb.js';
import { entriesOf, pagesOf } from './state/handle.js';
import { positionsOf } from './store/declaration.js';
import { type Restored, type RestoreOptions, targetOf } from './store/restore.js';
import { type CallOptions, type Connection, LONG_WRITE } from './transport/connection.js';
import type { Page } from './wire/results.js';

const { method } = SnapshotService;

export interface CheckpointRef {
  readonly store: string;
  readonly id: string;
}

export interface PruneOptions extends CallOptions {
  /** Only say what would go. */
  readonly dryRun?: boolean;
  /** Default, for this and `maxAge`: the server's setting. */
  readonly keep?: number;
  readonly maxAge?: Duration;
}

/** The checkpoints in the server's repository. */
export class Checkpoints {
  constructor(private readonly connection: Connection) {}

  /** A savepoint is self-contained, and stays until it is deleted. */
  async take(
    store: string,
    options: CallOptions & { readonly savepoint?: boolean } = {},
  ): Promise<Checkpoint> {
    const request = { store, savepoint: options.savepoint };
    const { checkpoint } = await this.connection.unary(method.takeCheckpoint, request, {
      ...options,
      ...LONG_WRITE,
    });
    return checkpoint as Checkpoint;
  }

  /** Oldest first. Without a store: those of all. */
  list(store = '', { timeout, signal }: CallOptions = {}): AsyncGenerator<Checkpoint, void> {
    const fetch = async (pageToken?: Buffer): Promise<Page<Checkpoint>> => {
      const page = await this.connection.unary(
        method.listCheckpoints,
        { store, pageToken },
        { timeout, signal },
      );
      const nextPageToken = page.nextPageToken.length > 0 ? Buffer.from(page.nextPageToken) : undefined;
      return { entries: page.checkpoints, nextPageToken };
    };
    return entriesOf(pagesOf(fetch));
  }

  /** Several sources are merged. For one whole store, an empty id means its newest. */
  async restore(
    store: string,
    sources: readonly CheckpointRef[],
    options: RestoreOptions = {},
  ): Promise<Restored> {
    const request = { target: targetOf(store, options), sources: sources.map(refOf) };
    const restored = await this.connection.unary(method.restoreCheckpoint, request, {
      ...options,
      ...LONG_WRITE,
    });
    return { entries: restored.entries, positions: positionsOf(restored.positions) };
  }

  /** Fails as a restore would if the checkpoint is damaged. Gives its number of entries. */
  async verify(checkpoint: CheckpointRef, options?: CallOptions): Promise<bigint> {
    const request = { checkpoint: refOf(checkpoint) };
    return (await this.connection.unary(method.verifyCheckpoint, request, { ...options, isLong: true }))
      .entries;
  }

  async delete(checkpoint: CheckpointRef, options?: CallOptions): Promise<void> {
    await this.connection.unary(
      method.deleteCheckpoint,
      { checkpoint: refOf(checkpoint) },
      { ...options, ...LONG_WRITE },
    );
  }

  /** Applies retention now. */
  async prune(store: string, options: PruneOptions = {}): Promise<{ ids: string[]; freedBytes: bigint }> {
    const { dryRun, keep, maxAge } = options;
    const maxAgeMs = maxAge === undefined ? undefined : BigInt(toMilliseconds(maxAge, 'maxAge', 1));
    const request = { store, dryRun, keep, maxAgeMs };
    const { ids, freedBytes } = await this.connection.unary(method.pruneCheckpoints, request, {
      ...options,
      ...LONG_WRITE,
    });
    return { ids, freedBytes };
  }

  /** Gets erased keys out of the repository: takes a full checkpoint, and deletes all earlier ones but the savepoints. */
  async purge(
    store: string,
    options?: CallOptions,
  ): Promise<{ ids: string[]; freedBytes: bigint; savepointIds: string[] }> {
    const { ids, freedBytes, savepointIds } = await this.connection.unary(
      method.purgeCheckpoints,
      { store },
      { ...options, ...LONG_WRITE },
    );
    return { ids, freedBytes, savepointIds };
  }
}

/** A whole Checkpoint is a good reference, but would be taken for the wrong message. */
function refOf({ store, id }: CheckpointRef): CheckpointRef {
  return { store, id };
}
