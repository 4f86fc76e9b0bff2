// `capture/` takes snapshots. This file reads a store that does not change, such as a pinned view, as a Source, in
// slices that give way to clients. `spool.ts` writes that Source to a scratch file, from which it is streamed to a
// client or uploaded as a savepoint.

import { ByteWriter } from '../../base/bytes.js';
import type { Pacer } from '../../base/concurrency/pacer.js';
import { KIB } from '../../base/limits.js';
import { decodeEntry } from '../../state/encoding/records.js';
import { listPositions } from '../../state/positions.js';
import type { State } from '../../state/schema/descriptor.js';
import type { Session } from '../../state/session.js';
import {
  type Exported,
  isInSnapshots,
  type LogicalRecord,
  type Part,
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
