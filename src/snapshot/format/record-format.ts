// The records in a snapshot's blocks, as `docs/internals/snapshot-format.md` describes them.
import { type ByteReader, ByteWriter } from '../../base/bytes.js';
import { KIB } from '../../base/limits.js';
import { EMPTY_SLICE } from '../../base/slices/slice.js';
import { addressIn, type SliceAddress } from '../../state/encoding/keys.js';
import type { StoredEntry } from '../../state/encoding/records.js';
import type { State } from '../../state/schema/descriptor.js';
import type { ChangeRecord } from '../../state/transfer/changes.js';
import type { LogicalRecord } from '../../state/transfer/logical-records.js';
import type { Key } from '../../storage/key-value.js';
import type { EncodedBatch } from '../source.js';

const Tag = {
  entry: 1,
  expiry: 2,
  timer: 3,
  'removed-entry': 4,
  'removed-expiry': 5,
  'removed-timer': 6,
  collection: 7,
} as const;

/** A batch of large values is cut at about this size, so that a block stays within its limit. */
const BATCH_BYTES = 256 * KIB;

export async function* encodeBatches(
  batches: AsyncIterable<readonly LogicalRecord[]>,
): AsyncGenerator<EncodedBatch, void> {
  for await (const batch of batches) {
    let writer = new ByteWriter();
    let count = 0;
    for (const record of batch) {
      encodeRecord(writer, record);
      count++;
      if (writer.length < BATCH_BYTES) continue;
      yield { bytes: writer.finish(), count };
      [writer, count] = [new ByteWriter(), 0];
    }
    yield { bytes: writer.finish(), count };
  }
}

function encodeRecord(writer: ByteWriter, record: LogicalRecord): void {
  writer.uint8(Tag[record.type]);
  if (record.type === 'timer') {
    writer.bytes(record.key).bytes(record.namespace);
    writer.uint8(record.timeDomain === 'event' ? 1 : 0).double(record.timeMs);
    return;
  }
  const kind = record.state.kind.type;
  writer.uint32(record.state.id);
  writer.bytes(record.key).bytes(record.namespace);
  if (kind === 'map') writer.bytes(record.mapKey);
  if (record.type === 'expiry') {
    writer.double(record.serial).double(record.timestampMs).double(record.expiresAtMs).bytes(record.payload);
    return;
  }
  if (record.window) writer.double(record.window.endMs).double(record.window.dueMs);
  else if (kind === 'list') writer.double(record.sequence).double(record.appended);
  if (record.state.expiresWhole) writer.double(record.renewedMs ?? record.timestampMs);
  writer
    .double(record.timestampMs)
    .double(record.ownTtlMs ?? 0)
    .bytes(record.payload);
}

/** Writes what `encodeRecord` would for an entry outside any collection, without decoding its stored form. */
export function encodeStoredPoint(writer: ByteWriter, state: State, key: Key, entry: StoredEntry): void {
  const address = addressIn(key);
  writer
    .uint8(Tag.entry)
    .uint32(state.id)
    .bytes(address.key)
    .bytes(address.namespace)
    .double(entry.timestampMs)
    .double(entry.ownTtlMs ?? 0)
    .bytes(entry.payload);
}

/** Throws a RangeError if the bytes are not a valid record. */
export function decodeRecord(reader: ByteReader, states: ReadonlyMap<number, State>): ChangeRecord {
  const tag = reader.uint8();
  if (tag === Tag.timer || tag === Tag['removed-timer']) {
    const { key, namespace } = readAddress(reader);
    const timeDomain = reader.uint8() === 1 ? 'event' : 'processing';
    return {
      type: tag === Tag.timer ? 'timer' : 'removed-timer',
      key,
      namespace,
      timeDomain,
      timeMs: reader.double(),
    };
  }
  const state = states.get(reader.uint32());
  if (!state) throw new RangeError('a record is of a state that the header does not list');
  if (tag === Tag['removed-expiry']) return { type: 'removed-expiry', state, serial: reader.double() };
  const { key, namespace } = readAddress(reader);
  if (tag === Tag.collection) {
    return {
      type: 'collection',
      state,
      key,
      namespace,
      appended: reader.double(),
      isNew: reader.uint8() === 1,
    };
  }
  const isList = state.kind.type === 'list' && !state.window;
  const mapKey = state.kind.type === 'map' ? reader.slice() : EMPTY_SLICE;
  if (tag === Tag.expiry) {
    const [serial, timestampMs, expiresAtMs] = [reader.double(), reader.double(), reader.double()];
    return {
      type: 'expiry',
      state,
      key,
      namespace,
      mapKey,
      serial,
      timestampMs,
      expiresAtMs,
      payload: reader.slice(),
    };
  }
  const sequence = isList ? reader.double() : 0;
  if (tag === Tag['removed-entry']) return { type: 'removed-entry', state, key, namespace, mapKey, sequence };
  if (tag !== Tag.entry) throw new RangeError('a record is of no known type');
  return {
    type: 'entry',
    state,
    key,
    namespace,
    mapKey,
    sequence,
    appended: isList ? reader.double() : 0,
    window: state.window && { endMs: reader.double(), dueMs: reader.double() },
    renewedMs: state.expiresWhole && reader.double(),
    timestampMs: reader.double(),
    ownTtlMs: reader.double() || undefined,
    payload: reader.slice(),
  };
}

function readAddress(reader: ByteReader): SliceAddress {
  return { key: reader.slice(), namespace: reader.slice() };
}
