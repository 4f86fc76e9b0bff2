// Calls and emissions are encoded by hand, as results are. The general encoder adds the parts that few of them have.
import type { Call as CallMessage } from '../../gen/ebbstore/v1/Call.js';
import type { Emission as EmissionMessage } from '../../gen/ebbstore/v1/Emission.js';
import type { Event as EventMessage } from '../../gen/ebbstore/v1/Event.js';
import type { RunResponse } from '../../gen/ebbstore/v1/RunResponse.js';
import { TimeDomain } from '../../gen/ebbstore/v1/TimeDomain.js';
import type { Timer as TimerMessage } from '../../gen/ebbstore/v1/Timer.js';
import type { ClaimedState } from '../../job/plan/job.js';
import { idOf, outputTimeOf, type Task, type TaskEvent } from '../../job/plan/task.js';
import { directEncoder, tagsOf } from '../codec/contract.js';
import { entryMessage } from '../codec/messages.js';
import type { WireWriter } from '../codec/wire-writer.js';

const RESPONSE = tagsOf<RunResponse>('RunResponse');
const CALL = tagsOf<CallMessage>('Call');
const EVENT = tagsOf<EventMessage>('Event');
const TIMER = tagsOf<TimerMessage>('Timer');
const EMISSION = tagsOf<EmissionMessage>('Emission');
const encodeCall = directEncoder<CallMessage>('Call');
const encodeEvent = directEncoder<EventMessage>('Event');

/** `carried` is set for the first call of a chain. */
export function writeCall(
  writer: WireWriter,
  task: Task,
  carried: readonly ClaimedState[] | undefined,
): void {
  const { input, event, rejection, moment, timeMs } = task;
  const start = writer.open(RESPONSE.calls);
  writer.numberField(CALL.id, task.callId);
  if (!carried) writer.numberField(CALL.chained, 1);
  if (input) writer.numberField(CALL.record, task.recordNumber);
  if (event) writeEvent(writer, task, event);
  if (event) writeTime(writer, CALL.timeMs, timeMs);
  writeTime(writer, CALL.watermarkMs, moment.watermarkMs);
  if (rejection) writer.raw(encodeCall({ rejection }));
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

function writeEvent(writer: WireWriter, { keyBytes }: Task, { namespace, timer, expiry }: TaskEvent): void {
  const start = writer.open(CALL.event);
  writer.bytesField(EVENT.key, keyBytes);
  if (namespace.length > 0) writer.bytesField(EVENT.namespace, namespace);
  if (expiry) writer.raw(encodeEvent({ expiry: { state: expiry.state, entry: entryMessage(expiry.entry) } }));
  if (timer) {
    const domain =
      timer.timeDomain === 'event' ? TimeDomain.TIME_DOMAIN_EVENT : TimeDomain.TIME_DOMAIN_PROCESSING;
    const timerStart = writer.open(EVENT.timer);
    writeTime(writer.numberField(TIMER.timeDomain, domain), TIMER.timeMs, timer.timeMs);
    writer.close(timerStart);
  }
  writer.close(start);
}

/** Leaves out a time that is unset, or before all others. */
function writeTime(writer: WireWriter, tag: number, timeMs = -Infinity): void {
  if (timeMs >= 0) writer.uint8(tag).varint(timeMs);
  else if (timeMs > -Infinity) {
    // A negative int64 takes ten bytes, in two's complement.
    let rest = BigInt.asUintN(64, BigInt(timeMs));
    for (writer.uint8(tag); rest > 127n; rest >>= 7n) writer.uint8(Number(rest & 127n) | 128);
    writer.uint8(Number(rest));
  }
}
