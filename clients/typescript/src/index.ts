export type { Admin } from './admin.js';
export type { CheckpointRef, Checkpoints, PruneOptions } from './checkpoints.js';
export { type Client, connect } from './client.js';
export { type Duration, toMilliseconds } from './duration.js';
export { type Code, EbbError, hasReason, type Reason } from './errors.js';
export type {
  DescribeKeyResponse,
  DescribeServerResponse,
  DescribeSkewResponse,
  DescribeStoreResponse,
} from './gen/ebbstore/v1/admin_service_pb.js';
export type { Checkpoint } from './gen/ebbstore/v1/snapshot_service_pb.js';
export {
  type Answer,
  createReader,
  type JobReader,
  type LookupOptions,
  type ReaderOptions,
  type StateReader,
} from './serving/job-reader.js';
export type { ReadOnlyStore } from './serving/read-only.js';
export type { Bound } from './state/bound-handle.js';
export { bytes, type Codec, json, string } from './state/codecs.js';
export type {
  Bounds,
  CounterMapHandle,
  ListHandle,
  MapHandle,
  RangeOptions,
  TimeBounds,
  WindowedListHandle,
} from './state/collection-handles.js';
export {
  broadcastState,
  counterMapState,
  customAggregatingState,
  customReducingState,
  decayState,
  type Handles,
  type ListOptions,
  listState,
  mapState,
  operatorListState,
  reducingState,
  type StateDefinition,
  type States,
  statsState,
  valueState,
} from './state/definitions.js';
export type { CollectionOptions, StateOptions, Time } from './state/descriptor.js';
export type { Keyed, PutOptions, ScanOptions } from './state/handle.js';
export { int64, timestamp } from './state/ordered-codecs.js';
export type {
  Aggregator,
  CustomFoldHandle,
  FoldHandle,
  ValueHandle,
  WindowedFoldHandle,
} from './state/single-handles.js';
export {
  type RollingHandle,
  type RollingOptions,
  rolling,
  type WindowedState,
  type WindowOptions,
  windowed,
} from './state/windows.js';
export type { OpenOptions, Positions } from './store/declaration.js';
export type { Erased } from './store/erase.js';
export type { Events, ExpiryEvent, StoreEvent, TimerEvent, WindowEvent } from './store/events.js';
export type { Clocks, TimerOptions } from './store/operations.js';
export type { Owner, OwnOptions } from './store/owner.js';
export type { Chunks, Restored, RestoreOptions } from './store/restore.js';
export type { Batch, Store } from './store/store.js';
export type { CallOptions, ConnectOptions } from './transport/connection.js';
export type { TlsOptions } from './transport/tls.js';
export type { Entry, MapEntry, Outcome, Page, Stats, WindowBounds } from './wire/results.js';
export type { Key, KeyOptions, ReadOptions, WriteOptions } from './wire/step.js';
export { HandlerError } from './worker/handler-error.js';
export { type JobHarness, type TestOptions, testJob } from './worker/harness.js';
export {
  type BroadcastContext,
  type BroadcastInput,
  type Context,
  defineJob,
  type Emitter,
  type Job,
  type JobOptions,
  type KeyedInput,
  type Rejection,
  SKIP,
  type Timer,
} from './worker/job.js';
export type { WorkerClaim, WorkerOptions } from './worker/settings.js';
export {
  arraySource,
  type CaughtUp,
  type Output,
  type Sink,
  type Source,
  type SourceBatch,
  type SourceLog,
  type SourceRecord,
  type SourceStart,
} from './worker/source.js';
export {
  type EncodedOutput,
  type OutboxMessage,
  type Publisher,
  SinkUnavailableError,
  type TransactionalSink,
} from './worker/transactional-sink.js';
export { createWorker, type DrainOptions, type Worker } from './worker/worker.js';
