import { Readable } from 'node:stream';
import { fromBinary, type MessageInitShape } from '@bufbuild/protobuf';
import { Bell } from '../bell.js';
import { ignore, invalid } from '../errors.js';
import {
  Partitioner,
  RestoreRequestSchema,
  RestoreResponseSchema,
  type RestoreTargetSchema,
  SnapshotService,
} from '../gen/ebbstore/v1/snapshot_service_pb.js';
import { copyKey } from '../state/arguments.js';
import { choose } from '../state/descriptor.js';
import { type CallOptions, type Connection, encode, onlyAnswer } from '../transport/connection.js';
import { checkInt64 } from '../wire/step.js';
import { type Positions, positionsOf } from './declaration.js';

export const PARTITIONERS = { murmur2: Partitioner.MURMUR2, crc32: Partitioner.CRC32 };
const CHUNK_BYTES = 256 << 10;

export interface RestoreOptions extends CallOptions {
  /** Replace a store of that name, instead of failing with STORE_EXISTS. */
  readonly replace?: boolean;
  /** Keep only the keys that Kafka's producer would send to this partition. */
  readonly partition?: {
    readonly index: number;
    readonly count: number;
    readonly partitioner: keyof typeof PARTITIONERS;
    /** Check that the snapshots are this many partitions, in order, under the same partitioner. */
    readonly sourceCount?: number;
  };
  /** Where the new store resumes. Required, even if empty, to merge or partition stores that have positions. */
  readonly positions?: Positions | Readonly<Record<string, number | bigint>>;
}

export interface Restored {
  readonly entries: bigint;
  readonly positions: Positions;
}

export type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array> | Uint8Array;

export function targetOf(
  store: string,
  options: RestoreOptions,
): MessageInitShape<typeof RestoreTargetSchema> {
  const { replace, partition, positions } = options;
  const offsets: [string, number | bigint][] =
    positions instanceof Map ? [...positions] : Object.entries(positions ?? {});
  return {
    store,
    replace,
    partition: partition && {
      ...partition,
      partitioner: choose('partitioner', PARTITIONERS, partition.partitioner),
    },
    positions: positions && {
      positions: offsets.map(([source, offset]) => ({
        source,
        offset: BigInt(checkInt64('An offset', offset)),
      })),
    },
  };
}

/** Bytes that are at hand are copied, since the upload outlasts the call. A stream is read as it goes. */
function sourceOf(chunks: Chunks): Exclude<Chunks, Uint8Array> {
  if (chunks instanceof Uint8Array) return [copyKey(chunks)];
  return Array.isArray(chunks) ? chunks.map(copyKey) : chunks;
}

export async function restore(
  connection: Connection,
  store: string,
  chunks: Chunks,
  options: RestoreOptions,
): Promise<Restored> {
  const target = targetOf(store, options);
  // A file that cannot be opened says so at once, and the loop below hears of it only later.
  if (chunks instanceof Readable) chunks.on('error', ignore);
  const { signal, timeout } = options;
  const source = sourceOf(chunks);
  await connection.ready({ signal });
  const call = connection.start(SnapshotService.method.restore, { signal, timeout });
  const answer = onlyAnswer(call, true);
  const changed = new Bell();
  let isOver = false;
  void answer.catch(ignore).then(() => {
    isOver = true;
    changed.ring();
  });
  call.stream.on('drain', changed.ring);
  const send = (step: MessageInitShape<typeof RestoreRequestSchema>['step']): Promise<void> => {
    call.stream.write(encode(RestoreRequestSchema, { step }));
    return changed.until(() => isOver || !call.stream.writableNeedDrain);
  };
  const upload = async (): Promise<Buffer> => {
    void send({ case: 'target', value: target });
    for await (const chunk of source) {
      if (!(chunk instanceof Uint8Array)) throw invalid('A snapshot is bytes. Read it without an encoding.');
      for (let at = 0; at < chunk.length && !isOver; at += CHUNK_BYTES) {
        await send({ case: 'chunk', value: chunk.subarray(at, at + CHUNK_BYTES) });
      }
      if (isOver) return answer;
    }
    await send({ case: 'finish', value: {} });
    call.stream.end();
    return answer;
  };
  try {
    // A refusal must not wait for a source that is slow to give its next chunk.
    const { entries, positions } = fromBinary(RestoreResponseSchema, await Promise.race([upload(), answer]));
    return { entries, positions: positionsOf(positions) };
  } finally {
    call.stream.cancel();
  }
}
