// Reads a store that holds still, such as a pinned one, as a source.
import { type ChangeRecord, changeAt } from '../state/changes.js';
import { isOperatorState, type State } from '../state/descriptor.js';
import {
  type Exported,
  type LogicalRecord,
  recordSources,
  recordsOfState,
} from '../state/logical-records.js';
import { listPositions } from '../state/positions.js';
import type { Session } from '../state/session.js';
import type { Key } from '../storage/key-value.js';
import { nextLoopTurn, SLICE_WORK } from '../store/slices.js';
import type { Header, Source } from './source.js';

/** Reading an entry costs less than changing one. */
const READ_WORK = 2 * SLICE_WORK;

export function capture(store: string, session: Session): Source {
  return { header: headerOf(store, session), batches: inSlices(session, recordSources(session)) };
}

/** What has become of the changed keys. `firstNewSerial` is the store's next serial before those changes. */
export function captureChanges(
  store: string,
  session: Session,
  changed: Iterable<Key>,
  firstNewSerial: number,
): Source<ChangeRecord> {
  const states = [...session.ledger.states.values()];
  // A restore deals these lists out in order, which only one file can give.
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
      await nextLoopTurn();
      batch = [];
      workLimit = session.work + SLICE_WORK;
    }
    yield batch;
    yield* inSlices(
      session,
      whole.flatMap((state) => recordsOfState(session, state)),
    );
  }
  const delta = { wholeStates: whole.map(({ id }) => id) };
  return { header: { ...headerOf(store, session), delta }, batches: batches() };
}

function headerOf(store: string, session: Session): Header {
  const { options, states, progress, ownership } = session.ledger;
  return {
    store,
    options,
    states: [...states.values()],
    clockMs: session.nowMs,
    progress,
    positions: listPositions(session.kv.base),
    epoch: ownership.epoch,
  };
}

async function* inSlices(
  session: Session,
  parts: readonly ((resumeAt: Key) => Iterable<Exported>)[],
): AsyncGenerator<LogicalRecord[], void> {
  for (const part of parts) {
    for (let resumeAt: Key | undefined = ''; resumeAt !== undefined; await nextLoopTurn()) {
      const batch: LogicalRecord[] = [];
      const workLimit = session.work + READ_WORK;
      const rest: Iterable<Exported> = part(resumeAt);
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
