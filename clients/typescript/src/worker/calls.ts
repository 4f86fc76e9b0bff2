import { invalid, messageOf } from '../errors.js';
import { readEvent } from '../store/events.js';
import type { RunStream } from '../transport/run-stream.js';
import type { Reader } from '../wire/reader.js';
import type { Step } from '../wire/step.js';
import { Writer } from '../wire/writer.js';
import type { Chain } from './chain.js';
import { Invocation, isPending, type Shared, stateViewFor } from './invocation.js';
import type { Plan, Rejection, Timer } from './job.js';
import type { Outbox } from './outbox.js';
import type { Arrival, Records } from './records.js';

/** Handlers that keep the thread for this long make way, so that their reports can leave. */
const BUSY_MS = 20;
const MESSAGE_LENGTH = 300;

type Due = Timer | { readonly type: 'expiry' | 'window'; readonly key: Buffer };

/** Runs the server's calls, and reports what they did. */
export class Calls implements Shared {
  readonly StateView: Shared['StateView'];
  /** What made each call fail, in case the server ends the run for it. */
  readonly causes = new Map<number, unknown>();
  private waiting: Chain[] = [];
  private busySinceMs = 0;
  private isResting = false;
  private asking: Invocation[] = [];
  /** One element for each result that is to come, from `answered` on. */
  private expected: (Step | undefined)[] = [];
  private answered = 0;
  private readonly writers: Writer[] = [];
  private ending: { readonly error: unknown } | undefined;

  constructor(
    private readonly plan: Plan,
    private readonly stream: RunStream,
    private readonly records: Records,
    readonly outbox: Outbox,
  ) {
    this.StateView = stateViewFor(plan.states);
    stream.beforeSending = () => {
      for (const invocation of this.asking.splice(0)) if (invocation.steps) this.report(invocation);
    };
  }

  start(chains: readonly Chain[]): void {
    this.busySinceMs = performance.now();
    for (const chain of chains) this.run(chain);
  }

  answer(result: Reader): void {
    this.expected[this.answered++]?.settle(result, true);
    if (this.answered < 4096) return;
    this.expected = this.expected.slice(this.answered);
    this.answered = 0;
  }

  /** Starts no more handlers, and fails the operations that handlers wait for. */
  end(error: unknown): void {
    this.ending = { error };
    for (const step of this.expected.splice(0).slice(this.answered)) step?.fail(error, true);
  }

  takeWriter(): Writer {
    return this.writers.pop() ?? new Writer();
  }

  ask(invocation: Invocation, isUrgent: boolean): void {
    if (isUrgent) this.report(invocation);
    else this.asking.push(invocation);
    this.stream.sendSoon();
  }

  private run(chain: Chain): void {
    while (!this.ending) {
      if (this.isResting) return void this.waiting.push(chain);
      const { record, waited, event, timeMs, rejection } = chain.call;
      const arrival =
        record === undefined
          ? waited && this.records.readWaited(waited, timeMs)
          : this.records.inHand.get(record);
      const due = event && (readEvent(event, this.plan.states) as Due);
      const key = rejection ? undefined : (arrival ?? due)?.key;
      const invocation = new Invocation(this, chain, key, arrival ? arrival.timeMs : timeMs);
      let returned: unknown;
      try {
        returned = this.call(invocation, arrival, due);
      } catch (thrown) {
        invocation.fail(thrown);
      }
      if (invocation.tasks || isPending(returned)) return void this.finishLater(invocation, returned);
      if (!this.finish(invocation)) return;
    }
  }

  private call(invocation: Invocation, arrival: Arrival | undefined, due: Due | undefined): unknown {
    const { onTimer, onExpiry, onWindow, onRejected } = this.plan;
    const { rejection, waited, isLate } = invocation.chain.call;
    if (due?.type === 'timer') return onTimer?.(due, invocation);
    if (due) return due.type === 'window' ? onWindow?.(due, invocation) : onExpiry?.(due, invocation);
    const { input, record, value, fault = '' } = arrival as Arrival;
    if (waited && fault) throw invalid(fault, 'CODEC_FAILED');
    if (!rejection)
      return isLate
        ? input.functions.onLate?.(value, invocation)
        : input.functions.onRecord(value, invocation);
    const reason = (rejection.find(1) ? rejection.text() : '') as Rejection['reason'];
    const message = (rejection.find(2) && rejection.text()) || fault;
    return onRejected?.({ reason, message, input: input.name, record }, invocation);
  }

  private async finishLater(invocation: Invocation, returned: unknown): Promise<void> {
    try {
      await returned;
    } catch (thrown) {
      invocation.fail(thrown);
    }
    while (invocation.tasks) await invocation.tasks;
    if (this.finish(invocation)) this.run(invocation.chain);
  }

  /** Returns whether the chain has moved on to its next call. */
  private finish(invocation: Invocation): boolean {
    const { chain, fault, emitted } = invocation;
    const { id, record, next, keeps } = chain.call;
    const nowMs = performance.now();
    invocation.isOver = true;
    if (fault) this.causes.set(id, fault.cause);
    // A record whose write no window has taken gets another call, so the server says when such a record can go.
    else if (record !== undefined && !keeps && !chain.hasOwnTimes) this.records.inHand.delete(record);
    if (emitted && !fault) this.outbox.byCall.set(id, emitted);
    this.report(invocation, nowMs);
    this.stream.sendSoon();
    if (nowMs - this.busySinceMs > BUSY_MS) this.rest();
    if (fault || !next || !chain.canGoOn) return false;
    chain.call = next;
    return true;
  }

  /** `endedAtMs` is set for a call's last report. */
  private report(invocation: Invocation, endedAtMs?: number): void {
    const { chain, operations, operationCount, steps, fault, emitted } = invocation;
    const { request } = this.stream;
    const failure = this.ending?.error ?? fault?.cause;
    const isDropped = this.ending !== undefined || fault !== undefined;
    invocation.operations = invocation.steps = undefined;
    invocation.operationCount = 0;
    if (isDropped) for (const step of steps ?? []) step?.fail(failure, true);
    else if (steps) for (let index = 0; index < operationCount; index++) this.expected.push(steps[index]);

    const start = request.open(8);
    request.integer(1, chain.call.id);
    if (operations && !isDropped) request.append(operations);
    request.flag(3, steps && !isDropped);
    if (endedAtMs === undefined) request.flag(4, true);
    else {
      if (emitted) request.integer(5, emitted.length);
      request.integer(6, Math.min(Math.round(1000 * (endedAtMs - invocation.startedAtMs)), 2 ** 32 - 1));
      request.flag(7, chain.call.next && !chain.canGoOn);
      if (fault) request.integer(8, fault.kind);
      if (fault) request.bytes(9, messageOf(fault.cause).slice(0, MESSAGE_LENGTH).toWellFormed());
    }
    request.close(start);
    operations?.reset();
    if (operations) this.writers.push(operations);
  }

  private rest(): void {
    if (this.isResting) return;
    this.isResting = true;
    setImmediate(() => {
      this.isResting = false;
      this.start(this.waiting.splice(0));
    });
  }
}
