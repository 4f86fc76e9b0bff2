import { Admin } from './admin.js';
import { Checkpoints } from './checkpoints.js';
import { SnapshotService } from './gen/ebbstore/v1/snapshot_service_pb.js';
import { StateService } from './gen/ebbstore/v1/state_service_pb.js';
import { type ReadOnlyStore, readOnlyStore } from './serving/read-only.js';
import type { States } from './state/definitions.js';
import { LateWrites } from './state/late-writes.js';
import { channelOf } from './store/channel.js';
import { type OpenOptions, openRequest } from './store/declaration.js';
import { withStates } from './store/operations.js';
import { claimStore, type Owner, type OwnOptions, StoreOwner } from './store/owner.js';
import { type Chunks, type Restored, type RestoreOptions, restore } from './store/restore.js';
import { SharedStore, type Store } from './store/store.js';
import { type CallOptions, Connection, type ConnectOptions } from './transport/connection.js';
import { Pipeline } from './transport/pipeline.js';

/** `host:port` or `unix:PATH`. It connects when first used, and again whenever it has to. */
export function connect(address = '127.0.0.1:7411', options: ConnectOptions = {}): Client {
  return new Client(new Connection(address, options));
}

export class Client {
  readonly admin: Admin;
  readonly checkpoints: Checkpoints;
  private readonly pipelines = new Map<string, Pipeline>();

  constructor(
    /** For this package's own use. */
    readonly connection: Connection,
  ) {
    this.admin = new Admin(connection);
    this.checkpoints = new Checkpoints(connection);
  }

  /** Creates the store and the states that are missing. Safe to repeat. */
  async open<S extends States>(name: string, states: S, options: OpenOptions = {}): Promise<Store<S>> {
    const definitions = { ...states };
    const request = openRequest(name, definitions, options);
    const { created } = await this.connection.unary(StateService.method.open, request, {
      ...options,
      isWrite: true,
    });
    return withStates<SharedStore<S>, S>(
      new SharedStore(this.connection, this.pipelineOf(name), name, definitions, created),
    );
  }

  /** Creates and changes nothing. Only each state's kind, window and codecs need match, so its TTL can be left out. */
  async openReadOnly<S extends States>(
    name: string,
    states: S,
    options?: CallOptions,
  ): Promise<ReadOnlyStore<S>> {
    const { connection } = this;
    const definitions = { ...states };
    const request = { ...openRequest(name, definitions, {}), readOnly: true };
    await connection.unary(StateService.method.open, request, options);
    return readOnlyStore(
      name,
      definitions,
      channelOf({ connection, store: name, definitions }, this.pipelineOf(name)),
    );
  }

  /** Opens the store as its only writer, and fences the one before. */
  async own<S extends States>(name: string, states: S, options: OwnOptions = {}): Promise<Owner<S>> {
    const definitions = { ...states };
    const claimed = await claimStore(this.connection, name, definitions, options);
    return withStates<StoreOwner<S>, S>(new StoreOwner(this.connection, claimed, definitions));
  }

  /** The store as of one commit. The chunks, joined, are a snapshot file. */
  snapshot(store: string, options?: CallOptions): AsyncGenerator<Uint8Array, void> {
    return chunksOf(this.connection.download(SnapshotService.method.snapshot, { store }, options));
  }

  /** Builds a store from one or more snapshot files, one after another. Nothing changes unless all is intact. */
  restore(store: string, chunks: Chunks, options: RestoreOptions = {}): Promise<Restored> {
    return restore(this.connection, store, chunks, options);
  }

  /** Flushes every store, then cancels all else: calls, watches and owners. It closes before it reports late writes. */
  async close(): Promise<void> {
    const lateWrites = await Promise.all([...this.pipelines.values()].map((pipeline) => pipeline.close()));
    this.connection.close();
    LateWrites.report(lateWrites);
  }

  private pipelineOf(store: string): Pipeline {
    const pipeline = this.pipelines.get(store) ?? new Pipeline(this.connection, store);
    this.pipelines.set(store, pipeline);
    return pipeline;
  }
}

async function* chunksOf(answers: AsyncIterable<{ chunk: Uint8Array }>): AsyncGenerator<Uint8Array, void> {
  for await (const { chunk } of answers) yield chunk;
}
