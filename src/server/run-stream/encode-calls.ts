// Calls and emissions are encoded by hand, as results are. The general encoder adds the parts that few of them have.
import { ByteWriter } from '../../base/bytes.js';
import type { Call as CallMessage } from '../../gen/ebbstore/v1/Call.js';
import type { Emission as EmissionMessage } from '../../gen/ebbstore/v1/Emission.js';
import type { Event as EventMessage } from '../../gen/ebbstore/v1/Event.js';
import type { RunResponse } from '../../gen/ebbstore/v1/RunResponse.js';
import { TimeDomain } from '../../gen/ebbstore/v1/TimeDomain.js';
import type { Timer as TimerMessage } from '../../gen/ebbstore/v1/Timer.js';
import type { Job } from '../../job/plan/job.js';
import { outputTimeOf, type Task, type TaskEvent } from '../../job/plan/task.js';
import { directEncoder, tagsOf } from '../codec/contract.js';
import { entryMessage } from '../codec/messages.js';

const RESPONSE = tagsOf<RunResponse>('RunResponse');
const CALL = tagsOf<CallMessage>('Call');
const EVENT = tagsOf<EventMessage>('Event');
const TIMER = tagsOf<TimerMessage>('Timer');
const EMISSION = tagsOf<EmissionMessage>('Emission');
const encodeCall = directEncoder<CallMessage>('Call');
const encodeEvent = directEncoder<EventMessage>('Event');

/** Builds the `calls` and `emissions` of a RunResponse. */
export class CallEncoder {
  private fields = new ByteWriter();
  /** One scratch writer for each level of nesting. */
  private readonly outer = new ByteWriter();
  private readonly event = new ByteWriter();
  private readonly timer = new ByteWriter();
  private readonly indexOfState: ReadonlyMap<string, number>;

  constructor({ states }: Job) {
    this.indexOfState = new Map(states.map(({ name }, index) => [name, index]));
  }

  addCall(task: Task, isChained: boolean): void {
    const { input, event, rejection, moment, timeMs } = task;
    const call = this.outer.clear().uint8(CALL.id).varint(task.callId);
    if (isChained) call.uint8(CALL.chained).uint8(1);
    if (input) call.uint8(CALL.record).varint(task.recordNumber);
    if (event) nest(call, CALL.event, this.encodeEvent(task, event));
    if (event) writeTime(call, CALL.timeMs, timeMs);
    writeTime(call, CALL.watermarkMs, moment.watermarkMs);
    if (rejection) call.raw(encodeCall({ rejection }));
    if (!isChained) {
      for (const { name, ttl } of task.carried) {
        const index = this.indexOfState.get(name) as number;
        call.uint8(CALL.carried).varint(index);
        if (ttl?.updateType === 'on-read-and-write') call.uint8(CALL.echoed).varint(index);
      }
    }
    nest(this.fields, RESPONSE.calls, call);
  }

  addEmission(task: Task, id: string): void {
    const idBytes = Buffer.from(id);
    const emission = this.outer.clear().uint8(EMISSION.call).varint(task.callId);
    emission.uint8(EMISSION.id).varint(idBytes.length).raw(idBytes);
    emission.uint8(EMISSION.firstIndex).varint(task.firstOutput);
    writeTime(emission, EMISSION.timeMs, outputTimeOf(task));
    nest(this.fields, RESPONSE.emissions, emission);
  }

  /** Returns all that was added since the last call. */
  take(): Buffer {
    const { fields } = this;
    this.fields = new ByteWriter(Math.max(256, fields.length));
    return fields.finish();
  }

  private encodeEvent({ keyBytes }: Task, { namespace, timer, expiry }: TaskEvent): ByteWriter {
    const event = this.event.clear().uint8(EVENT.key).varint(keyBytes.length).slice(keyBytes);
    if (namespace.length > 0) event.uint8(EVENT.namespace).varint(namespace.length).slice(namespace);
    if (expiry)
      event.raw(encodeEvent({ expiry: { state: expiry.state, entry: entryMessage(expiry.entry) } }));
    if (!timer) return event;
    const domain =
      timer.timeDomain === 'event' ? TimeDomain.TIME_DOMAIN_EVENT : TimeDomain.TIME_DOMAIN_PROCESSING;
    writeTime(this.timer.clear().uint8(TIMER.timeDomain).uint8(domain), TIMER.timeMs, timer.timeMs);
    nest(event, EVENT.timer, this.timer);
    return event;
  }
}

function nest(writer: ByteWriter, tag: number, message: ByteWriter): void {
  writer.uint8(tag).varint(message.length).slice(message.written());
}

/** Leaves out a time that is unset, or before all others. */
function writeTime(writer: ByteWriter, tag: number, timeMs = -Infinity): void {
  if (timeMs >= 0) writer.uint8(tag).varint(timeMs);
  else if (timeMs > -Infinity) {
    // A negative int64 takes ten bytes, in two's complement.
    let rest = BigInt.asUintN(64, BigInt(timeMs));
    for (writer.uint8(tag); rest > 127n; rest >>= 7n) writer.uint8(Number(rest & 127n) | 128);
    writer.uint8(Number(rest));
  }
}
