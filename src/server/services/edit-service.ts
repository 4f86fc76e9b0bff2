import type { Logger } from 'pino';
import { invalidOperation } from '../../base/errors.js';
import { Slice } from '../../base/slices/slice.js';
import type { CounterEdit__Output } from '../../gen/ebbstore/v1/CounterEdit.js';
import type { EditRequest__Output } from '../../gen/ebbstore/v1/EditRequest.js';
import type { EditResponse } from '../../gen/ebbstore/v1/EditResponse.js';
import type { EditServiceHandlers } from '../../gen/ebbstore/v1/EditService.js';
import type { EditTarget__Output } from '../../gen/ebbstore/v1/EditTarget.js';
import { TimeDomain } from '../../gen/ebbstore/v1/TimeDomain.js';
import type { Timer__Output } from '../../gen/ebbstore/v1/Timer.js';
import type { WatermarkEdit__Output } from '../../gen/ebbstore/v1/WatermarkEdit.js';
import { editStore, releaseStore } from '../../host/edit-store.js';
import type { Host } from '../../host/host.js';
import { checkJobFinished, movePosition, moveWatermark } from '../../job/plan/progress-edits.js';
import type { Result, Timer } from '../../state/operations/operation.js';
import { eventBytes } from '../../state/operations/result-size.js';
import {
  addToCounter,
  deleteEntries,
  eraseWholeKey,
  putEntry,
  removeTimer,
  setCounter,
  type Target,
} from '../../store/edits/entry-edits.js';
import { changeTtl } from '../../store/edits/store-edits.js';
import { showTimers } from '../../store/transactions/shorthands.js';
import type { WriteLock } from '../../store/transactions/write-lock.js';
import type { Calls } from '../calls.js';
import { eventMessage, resultMessage } from '../codec/messages.js';
import { answerClient } from './answer-client.js';

/** What the log says about each edit. It omits keys and values, which may be the very thing to be forgotten. */
const LOG_LINES = {
  put: 'Wrote an entry',
  delete: 'Deleted entries',
  counter: 'Corrected a counter',
  eraseKey: 'Erased a key',
  deleteTimer: 'Deleted a timer',
  ttl: 'Changed a TTL',
  position: 'Set a position',
  watermark: 'Advanced a watermark',
  release: 'Returned a store to shared use',
} as const;
const KINDS = Object.keys(LOG_LINES) as (keyof typeof LOG_LINES)[];

export function editService(host: Host, calls: Calls, log: Logger): EditServiceHandlers {
  const { registry } = host;
  return {
    Edit: calls.unary(async (request) => {
      const { store } = request;
      const [kind, other] = KINDS.filter((each) => request[each]);
      if (!kind || other)
        throw invalidOperation('The request needs exactly one edit that this server knows.');
      const { value, checkpointFailure: error } = await (request.release
        ? releaseStore(host, store, checkJobFinished)
        : editStore(host, store, (lock) => apply(lock, request)));
      log.info({ store, err: error }, LOG_LINES[kind]);
      return {
        ...(value ?? {}),
        checkpointFailure: error && resultMessage({ type: 'failure', error }).failure,
      };
    }),
    ListTimers: calls.unary(async (request, { meter }) => {
      const { timers, nextPageToken } = await registry.use(request.store, (store) =>
        answerClient(registry.context.pacer, showTimers(store, request)),
      );
      meter.admit(timers.reduce((sum, timer) => sum + eventBytes(timer), 0));
      return { timers: timers.map(eventMessage), nextPageToken };
    }),
  };
}

async function apply(lock: WriteLock, request: EditRequest__Output): Promise<EditResponse> {
  const { put, delete: removal, counter, eraseKey, deleteTimer, ttl, position, watermark } = request;
  let result: Result | undefined;
  if (watermark) return editWatermark(lock, watermark);
  if (put) result = await putEntry(lock, targetOf(put.target), Slice.of(put.value), put.ifAbsent);
  if (removal) result = await deleteEntries(lock, targetOf(removal.target));
  if (counter) result = await editCounter(lock, counter);
  if (eraseKey) result = await eraseWholeKey(lock, Slice.of(eraseKey.key));
  if (deleteTimer) {
    const { key, namespace, timer } = deleteTimer;
    result = await removeTimer(lock, Slice.of(key), Slice.of(namespace), timerOf(timer));
  }
  if (ttl) await changeTtl(lock, ttl.state, ttl.ttlMs?.toNumber());
  if (position)
    lock
      .begin('write')
      .run((session) => movePosition(session, { ...position, offset: position.offset.toBigInt() }));
  return { result: result && resultMessage(result) };
}

function editCounter(lock: WriteLock, edit: CounterEdit__Output): Promise<Result> {
  const { int64Value, doubleValue, stats, add } = edit;
  const given = [int64Value?.toBigInt(), doubleValue, stats && { ...stats, count: stats.count.toNumber() }];
  const [content, other] = given.filter((each) => each !== undefined && each !== null);
  if (content === undefined || other !== undefined)
    throw invalidOperation('A counter edit needs exactly one content.');
  if (!add) return setCounter(lock, targetOf(edit.target), content);
  if (typeof content === 'object') throw invalidOperation('Only a number can be added.');
  return addToCounter(lock, targetOf(edit.target), content);
}

async function editWatermark(
  lock: WriteLock,
  { input, timeMs, idle }: WatermarkEdit__Output,
): Promise<EditResponse> {
  if (!timeMs === !idle) throw invalidOperation('A watermark edit needs exactly one of a time and idle.');
  const { pendingMs, ...clocks } = await lock
    .begin('write')
    .run((session) => moveWatermark(lock.store.context, session, input, timeMs?.toNumber() ?? 'idle'))
    .whenDurable();
  return { result: { clocks }, pendingWatermarkMs: pendingMs };
}

function targetOf(target: EditTarget__Output | null): Target {
  if (!target) throw invalidOperation('The edit has no target.');
  const { state, key, namespace, mapKey, eventTimeMs, ttlMs } = target;
  return {
    state,
    key: Slice.of(key),
    namespace: Slice.of(namespace),
    mapKey: mapKey && Slice.of(mapKey),
    eventTimeMs: eventTimeMs?.toNumber(),
    ttlMs: ttlMs?.toNumber(),
  };
}

function timerOf(timer: Timer__Output | null): Timer {
  if (!timer) throw invalidOperation('The edit names no timer.');
  const isEvent = timer.timeDomain === TimeDomain.TIME_DOMAIN_EVENT;
  return { timeDomain: isEvent ? 'event' : 'processing', timeMs: timer.timeMs.toNumber() };
}
