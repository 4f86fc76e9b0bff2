// `capture/` takes snapshots. This file reads a store that does not change, such as a pinned view, as a Source, in
// slices that give way to clients. `spool.ts` writes that Source to a scratch file, from which it is streamed to a
// client or uploaded as a checkpoint.

import { ByteWriter } from '../../base/bytes.js';
import type { Pacer } from '../../base/concurrency/pacer.js';
import { KIB } from '../../base/limits.js';
import { decodeEntry } from '../../state/encoding/records.js';
import { listPositions } from '../../state/positions.js';
import { isOperatorState, type State } from '../../state/schema/descriptor.js';
import type { Session } from '../../state/session.js';
import { type ChangeRecord, changeAt } from '../../state/transfer/changes.js';
import {
  type Exported,
  isInSnapshots,
  type LogicalRecord,
  type Part,
  partsOfState,
  partsOfStore,
  pointRanges,
} from '../../state/transfer/logical-records.js';
import type { Key, Pair } from '../../storage/key-value.js';
import { SLICE_WORK } from '../../store/maintenance/slices.js';
import { encodeBatches, encodeStoredPoint } from '../format/record-format.js';
import type { EncodedBatch, Header, Source } from '../source.js';

/** Reading an entry costs less than changing one. */
const READ_WORK = 3 * SLICE_WORK;
const ENCODE_WORK = 6 * SLICE_WORK;

/** Returns the whole store as a source. `session` must not change until the source has been read. */
export function capture(store: string, session: Session, pacer: Pacer): Source {
  const parts = partsOfStore(session);
  async function* encoded(): AsyncGenerator<EncodedBatch, void> {
    for (const part of parts)
      yield* part.pointsOf
        ? encodePoints(session, part.pointsOf, pacer)
        : encodeBatches(inSlices(session, [part], pacer));
  }
  return { header: headerOf(store, session), batches: inSlices(session, parts, pacer), encoded: encoded() };
}

/**
 * Returns a delta: the current record, or a removal, for each changed key. `firstNewSerial` is the store's next serial
 * before those changes, and identifies the collections that were created since.
 */
export function captureChanges(
  store: string,
  session: Session,
  changed: Iterable<Key>,
  firstNewSerial: number,
  pacer: Pacer,
): Source<ChangeRecord> {
  const states = [...session.metadata.states.values()];
  // A restore distributes operator state's elements in order, so a delta holds those lists whole.
  const whole = states.filter(isOperatorState);
  const byId = new Map<number, State>(
    states.flatMap((state) => (whole.includes(state) ? [] : [[state.id, state]])),
  );

  async function* batches(): AsyncGenerator<ChangeRecord[], void> {
    let batch: ChangeRecord[] = [];
    let workLimit = session.work + SLICE_WORK;
    for (const key of changed) {
      const record = changeAt(session, byId, key, firstNewSerial);
      if (record) batch.push(record);
      session.spend(record && 'payload' in record ? record.payload.length : 0);
      if (session.work < workLimit) continue;
      yield batch;
      await pacer.giveWay();
      batch = [];
      workLimit = session.work + SLICE_WORK;
    }
    yield batch;
    yield* inSlices(
      session,
      whole.flatMap((state) => partsOfState(session, state)),
      pacer,
    );
  }
  const delta = { wholeStates: whole.map(({ id }) => id) };
  return { header: { ...headerOf(store, session), delta }, batches: batches() };
}

function headerOf(store: string, session: Session): Header {
  const { options, states, progress, ownership } = session.metadata;
  return {
    store,
    options,
    states: [...states.values()],
    clockMs: session.nowMs,
    progress,
    positions: listPositions(session.kv),
    epoch: ownership.epoch,
  };
}

async function* inSlices(
  session: Session,
  parts: readonly Part[],
  pacer: Pacer,
): AsyncGenerator<LogicalRecord[], void> {
  for (const part of parts) {
    for (let resumeAt: Key | undefined = ''; resumeAt !== undefined; await pacer.giveWay()) {
      const batch: LogicalRecord[] = [];
      const workLimit = session.work + READ_WORK;
      const rest: Iterable<Exported> = part.recordsFrom(resumeAt);
      resumeAt = undefined;
      for (const [key, record] of rest) {
        if (session.work >= workLimit) {
          resumeAt = key;
          break;
        }
        session.spend(record && record.type !== 'timer' ? record.payload.length : 0);
        if (record) batch.push(record);
      }
      yield batch;
    }
  }
}

/**
 * Encodes a state without collections straight from its stored bytes. Most of a large store is such entries, and
 * decoding them into objects would double a snapshot's time.
 */
async function* encodePoints(
  session: Session,
  state: State,
  pacer: Pacer,
): AsyncGenerator<EncodedBatch, void> {
  let writer = new ByteWriter();
  let count = 0;
  let workLimit = session.work + ENCODE_WORK;
  for (const { from, to } of pointRanges(state)) {
    for (let resumeAt: Key | undefined = from; resumeAt !== undefined; ) {
      const rest: Iterable<Pair> = session.kv.range({ from: resumeAt, to });
      resumeAt = undefined;
      for (const [key, record] of rest) {
        if (session.work >= workLimit) {
          resumeAt = key;
          break;
        }
        session.spend(record.length);
        const entry = decodeEntry(record);
        if (!isInSnapshots(session, state, entry)) continue;
        encodeStoredPoint(writer, state, key, entry);
        count++;
      }
      if (resumeAt === undefined) break;
      yield { bytes: writer.finish(), count };
      await pacer.giveWay();
      [writer, count, workLimit] = [new ByteWriter(256 * KIB), 0, session.work + ENCODE_WORK];
    }
  }
  yield { bytes: writer.finish(), count };
  await pacer.giveWay();
}
