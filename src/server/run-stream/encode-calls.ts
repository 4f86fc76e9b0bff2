// Calls and emissions are encoded by hand, as results are. The general encoder adds the parts that few of them have.
import { sliceOfLatin1 } from '../../base/bytes.js';
import type { Slice } from '../../base/slices/slice.js';
import type { Bounds as BoundsMessage } from '../../gen/ebbstore/v1/Bounds.js';
import type { Call as CallMessage } from '../../gen/ebbstore/v1/Call.js';
import type { ClosedWindow as WindowMessage } from '../../gen/ebbstore/v1/ClosedWindow.js';
import type { Emission as EmissionMessage } from '../../gen/ebbstore/v1/Emission.js';
import type { Event as EventMessage } from '../../gen/ebbstore/v1/Event.js';
import type { RunResponse } from '../../gen/ebbstore/v1/RunResponse.js';
import { TimeDomain } from '../../gen/ebbstore/v1/TimeDomain.js';
import type { Timer as TimerMessage } from '../../gen/ebbstore/v1/Timer.js';
import type { WaitedRecord as WaitedMessage } from '../../gen/ebbstore/v1/WaitedRecord.js';
import type { ClaimedState } from '../../job/plan/job.js';
import { idOf, outputTimeOf, type Task, type TaskEvent } from '../../job/plan/task.js';
import type { ClosedWindow } from '../../state/operations/operation.js';
import { directEncoder, tagsOf } from '../codec/contract.js';
import { writeEntryField } from '../codec/encode-results.js';
import { entryMessage } from '../codec/messages.js';
import type { WireWriter } from '../codec/wire-writer.js';

const RESPONSE = tagsOf<RunResponse>('RunResponse');
const CALL = tagsOf<CallMessage>('Call');
const EVENT = tagsOf<EventMessage>('Event');
const TIMER = tagsOf<TimerMessage>('Timer');
const WINDOW = tagsOf<WindowMessage>('ClosedWindow');
const BOUNDS = tagsOf<BoundsMessage>('Bounds');
const WAITED = tagsOf<WaitedMessage>('WaitedRecord');
const EMISSION = tagsOf<EmissionMessage>('Emission');
const encodeCall = directEncoder<CallMessage>('Call');
const encodeEvent = directEncoder<EventMessage>('Event');

/** `carried` is set for the first call of a chain. */
export function writeCall(
  writer: WireWriter,
  task: Task,
  carried: readonly ClaimedState[] | undefined,
): void {
  const { input, event, payload, rejection, moment, timeMs } = task;
  const start = writer.open(RESPONSE.calls);
  writer.numberField(CALL.id, task.callId);
  if (!carried) writer.numberField(CALL.chained, 1);
  if (payload) writeWaited(writer, task, payload);
  else if (input) writer.numberField(CALL.record, task.recordNumber);
  if (event) writeEvent(writer, task, event);
  if (event || payload) writeTime(writer, CALL.timeMs, timeMs);
  writeTime(writer, CALL.watermarkMs, moment.watermarkMs);
  if (rejection) writer.raw(encodeCall({ rejection }));
  else if (task.isKept)
    writer.numberField(CALL.keep, 1).numberField(CALL.late, task.isForLateHandler ? 1 : 0);
  if (carried) {
    for (const { index, state } of carried) {
      writer.numberField(CALL.carried, index);
      if (state.ttl?.updateType === 'on-read-and-write') writer.numberField(CALL.echoed, index);
    }
  }
  writer.close(start);
}

export function writeEmission(writer: WireWriter, task: Task): void {
  const start = writer.open(RESPONSE.emissions);
  writer.numberField(EMISSION.call, task.callId);
  const id = Buffer.from(idOf(task));
  writer.fieldHeader(EMISSION.id, id.length).raw(id);
  writer.numberField(EMISSION.firstIndex, task.firstOutput);
  writeTime(writer, EMISSION.timeMs, outputTimeOf(task));
  writer.close(start);
}

function writeEvent(
  writer: WireWriter,
  { keyBytes }: Task,
  { namespace, timer, expiry, window }: TaskEvent,
): void {
  const start = writer.open(CALL.event);
  writer.bytesField(EVENT.key, keyBytes);
  if (namespace.length > 0) writer.bytesField(EVENT.namespace, namespace);
  if (expiry) writer.raw(encodeEvent({ expiry: { state: expiry.state, entry: entryMessage(expiry.entry) } }));
  if (window) writeWindow(writer, window);
  if (timer) {
    const domain =
      timer.timeDomain === 'event' ? TimeDomain.TIME_DOMAIN_EVENT : TimeDomain.TIME_DOMAIN_PROCESSING;
    const timerStart = writer.open(EVENT.timer);
    writeTime(writer.numberField(TIMER.timeDomain, domain), TIMER.timeMs, timer.timeMs);
    writer.close(timerStart);
  }
  writer.close(start);
}

function writeWindow(writer: WireWriter, { state, startMs, endMs, entries, isLate }: ClosedWindow): void {
  const start = writer.open(EVENT.window);
  writer.bytesField(WINDOW.state, sliceOfLatin1(state));
  const boundsStart = writer.open(WINDOW.bounds);
  writeTime(writer, BOUNDS.startMs, startMs);
  writeTime(writer, BOUNDS.endMs, endMs);
  writer.close(boundsStart);
  for (const entry of entries) writeEntryField(writer, WINDOW.entries, entry);
  if (isLate) writer.numberField(WINDOW.late, 1);
  writer.close(start);
}

function writeWaited(writer: WireWriter, { input, offset, keyBytes }: Task, payload: Slice): void {
  const start = writer.open(CALL.waited);
  writer.numberField(WAITED.input, input?.index ?? 0);
  writeInt64(writer, WAITED.offset, offset);
  writer.bytesField(WAITED.key, keyBytes).bytesField(WAITED.payload, payload);
  writer.close(start);
}

/** Leaves out a time that is unset, or before all others. */
function writeTime(writer: WireWriter, tag: number, timeMs = -Infinity): void {
  if (timeMs > -Infinity) writeInt64(writer, tag, timeMs);
}

function writeInt64(writer: WireWriter, tag: number, value: number | bigint): void {
  if (typeof value === 'number' && value >= 0) writer.uint8(tag).varint(value);
  else {
    // A negative int64 takes ten bytes, in two's complement.
    let rest = BigInt.asUintN(64, BigInt(value));
    for (writer.uint8(tag); rest > 127n; rest >>= 7n) writer.uint8(Number(rest & 127n) | 128);
    writer.uint8(Number(rest));
  }
}
