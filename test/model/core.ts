// The server's core in this process, on real LMDB and a clock that the test moves, spoken to in plain data.

import { rmSync } from 'node:fs';
import { Readable } from 'node:stream';
import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { Slice } from '../../src/base/slices/slice.js';
import { Host } from '../../src/host/host.js';
import { readSnapshots } from '../../src/snapshot/format/file.js';
import type { Operation } from '../../src/state/operations/operation.js';
import { parseDescriptor } from '../../src/state/schema/descriptor.js';
import { describe } from '../../src/store/describe.js';
import type { Owner } from '../../src/store/ownership/owner.js';
import type { Store } from '../../src/store/store.js';
import { execute } from '../../src/store/transactions/execute.js';
import type { SliceAnswer } from '../../src/store/transactions/operation-slice.js';
import { runPipeline } from '../../src/store/transactions/pipeline.js';
import { scanState } from '../../src/store/transactions/shorthands.js';
import { ManualClock } from '../support/manual-clock.js';
import { temporaryDirectory } from '../support/server.js';
import { testPacer } from '../support/storage.js';
import type { Answer, Descriptor, Op } from './vocabulary.js';

export const START_MS = 1_000_000_000;
export const STORE = 'store';

export class Core {
  readonly clock = new ManualClock(START_MS);
  readonly directory = temporaryDirectory();
  /** What the server logged as errors, such as a failed cleanup. */
  readonly errors: string[] = [];
  host: Host;

  static async start(bufferBytes?: number): Promise<Core> {
    const core = new Core(bufferBytes);
    await core.restart();
    return core;
  }

  private constructor(private readonly bufferBytes?: number) {}

  get store(): Store {
    return this.host.registry.serving(STORE);
  }

  async restart(): Promise<void> {
    await this.host?.stop();
    const log = pino({ level: 'error' }, { write: (line) => void this.errors.push(line) });
    const { clock, directory: dataDirectory, bufferBytes } = this;
    this.host = await Host.start({ dataDirectory, clock, pacer: testPacer(), log, bufferBytes });
  }

  async dispose(): Promise<void> {
    await this.host.stop();
    rmSync(this.directory, { recursive: true, force: true });
  }

  open(states: Descriptor[], watermarkInputs?: string[], name = STORE) {
    const options = watermarkInputs && { watermarkInputs, manualClock: false };
    return this.host.open(name, { states, options, update: true });
  }

  claim(states: Descriptor[] = []) {
    const declaration = { states, options: undefined, update: true };
    return this.host.claim(STORE, { declaration, ownerId: '', resume: false });
  }

  async execute(ops: Op[], store = this.store): Promise<Answer[]> {
    return plain(await (await execute(store, ops.map(operationOf))).whenDurable());
  }

  pipeline(ops: Op[]): Promise<Answer[]> {
    return runAll(ops, (operations) => runPipeline(this.store, operations));
  }

  asOwner(owner: Owner, ops: Op[]): Promise<Answer[]> {
    return runAll(ops, (operations) => owner.run(operations));
  }

  async scan(state: string, keyPrefix = '', limit = 0) {
    const entries = [];
    let pageToken = bytes('');
    do {
      const page = await scanState(this.store, state, {
        keyPrefix: bytes(keyPrefix),
        limit,
        pageToken,
      }).whenDurable();
      entries.push(...plain(page.entries));
      pageToken = page.nextPageToken;
    } while (pageToken.length > 0);
    return entries;
  }

  async entryCounts(store = this.store): Promise<Record<string, number>> {
    const { states } = await describe(store);
    return Object.fromEntries(states.map(({ descriptor, entries }) => [descriptor.name, entries]));
  }

  /** Every key and record that the storage holds. */
  async records(): Promise<[string, Buffer][]> {
    const view = await this.store.engine.pin();
    const records = Array.from(view.range({ from: '\0', to: '\xff' }), ([key, record]) => [
      key,
      record.asBuffer(),
    ]);
    view.release();
    return records;
  }

  async snapshot(store = STORE): Promise<Buffer> {
    const chunks = [];
    const send = async (chunk) => void chunks.push(Buffer.from(chunk));
    await this.host.snapshot(store, send, new AbortController().signal);
    return Buffer.concat(chunks);
  }

  restore(file: Buffer, fields = {}) {
    const target = { store: STORE, replace: true, split: undefined, positions: undefined, ...fields };
    return this.host.restore(target, readSnapshots(Readable.from([file])));
  }

  /** Splits the store into so many, runs `ops` on the first, and merges them again. */
  async rescale(count: number, positions, ops: Op[]): Promise<void> {
    const whole = await this.snapshot();
    const parts = [];
    for (let index = 0; index < count; index++) {
      const split = { index, count, partitioner: 'murmur2', sourceCount: 1 };
      await this.restore(whole, { store: 'part', split, positions });
      if (index === 0 && ops.length > 0) await this.execute(ops, this.host.registry.serving('part'));
      parts.push(await this.snapshot('part'));
    }
    await this.host.drop('part');
    const split = { index: 0, count: 1, partitioner: 'murmur2', sourceCount: count };
    await this.restore(Buffer.concat(parts), { split, positions });
  }
}

/** A core with one store, for the length of a test. */
export async function startCore(states: Descriptor[], bufferBytes?: number): Promise<Core> {
  const core = await Core.start(bufferBytes);
  onTestFinished(() => core.dispose());
  await core.open(states);
  return core;
}

/** Puts to the keys "0", "1" and so on. */
export function puts(state: string, count: number, fields: Partial<Op> = {}): Op[] {
  return Array.from({ length: count }, (_, at) => ({
    type: 'put',
    state,
    key: `${at}`,
    value: 'v',
    ...fields,
  }));
}

/** A descriptor with the defaults filled in. */
export function stateOf(name: string, { ttl, ...fields } = {}): Descriptor {
  const ttlDefaults = {
    updateType: 'on-create-and-write',
    visibility: 'never-return-expired',
    disableBackground: false,
    keepExpiredInSnapshots: false,
    incrementalEntries: 0,
  };
  const defaults = {
    kind: { type: 'value' },
    timeDomain: 'processing',
    scope: 'keyed',
    notifyOnExpiry: false,
  };
  return parseDescriptor({ name, codec: '', ...defaults, ...fields, ttl: ttl && { ...ttlDefaults, ...ttl } });
}

async function runAll(
  ops: Op[],
  next: (operations: Iterator<Operation>) => Promise<SliceAnswer>,
): Promise<Answer[]> {
  const operations = ops.map(operationOf).values();
  const answers = [];
  while (answers.length < ops.length) {
    const { results } = await next(operations);
    answers.push(...plain(await results.whenDurable()));
  }
  return answers;
}

function bytes(text: string | undefined): Slice | undefined {
  return text === undefined ? undefined : Slice.of(Buffer.from(text, 'latin1'));
}

function operationOf(op: Op): Operation {
  const action = {
    type: op.type,
    term: op.term,
    ifAbsent: op.ifAbsent,
    ifNewer: op.ifNewer,
    fromTimeMs: op.fromTimeMs,
    toTimeMs: op.toTimeMs,
    reverse: op.reverse,
    countOnly: op.countOnly,
    input: op.input,
    progress: op.progress,
    source: op.source,
    offset: op.offset,
    expectedOffset: op.expectedOffset,
    mapKey: bytes(op.mapKey),
    value: bytes(op.value),
    values: op.values?.map(bytes),
    tokens: op.tokens?.map(bytes),
    fromMapKey: bytes(op.from),
    toMapKey: bytes(op.to),
    pageToken: Buffer.from(op.pageToken ?? '', 'latin1'),
    limit: op.limit ?? 0,
    timer: { timeDomain: op.timeDomain, timeMs: op.timeMs },
  };
  const { state = '', key = '', namespace = '', eventTimeMs, ttlMs, peek = false } = op;
  return { state, key: bytes(key), namespace: bytes(namespace), eventTimeMs, ttlMs, peek, action };
}

/** The same data, with bytes as strings and errors as their reasons. */
export function plain(value) {
  if (value instanceof Slice) return value.latin1();
  if (value instanceof Uint8Array) return Buffer.from(value).toString('latin1');
  if (Array.isArray(value)) return value.map(plain);
  if (value?.type === 'failure') return { type: 'failure', reason: value.error.reason };
  if (!value || typeof value !== 'object') return value;
  return Object.fromEntries(Object.entries(value).map(([field, inner]) => [field, plain(inner)]));
}
