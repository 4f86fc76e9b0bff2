// The work of one claim: records and events go in, and transactions come out. After a failure it is thrown away.
import { setImmediate as nextLoopTurn } from 'node:timers/promises';
import { Bell } from '../bell.js';
import { EbbError, hasReason, invalid } from '../errors.js';
import { TimeDomain } from '../gen/ebbstore/v1/state_descriptor_pb.js';
import type { States } from '../state/definitions.js';
import { isRecallable } from '../state/recent-puts.js';
import type { StoreEvent } from '../store/events.js';
import type { Arrival } from './arrival.js';
import { Invocation, type Shared, stateViewFor } from './invocation.js';
import type { Input, Plan } from './job.js';
import { Lanes } from './lanes.js';
import { type EventOrigin, eventId, HandlerError, idOf, type Origin } from './origin.js';
import { Outbox } from './outbox.js';
import { isSetback, Replay, type Suspects } from './recovery.js';
import { notifiesIn, pickRound } from './rounds.js';
import type { Settings } from './settings.js';
import type { Tenure } from './tenure.js';

/** Polling for a few more than the last round used keeps one key's many timers from costing a full page each. */
const LEAST_POLL = 16;

export class Processor {
  /** Rings when a handler has finished, or something has failed. */
  readonly changed = new Bell();
  /** Set it to end a long run of events early. The next claim takes them up. */
  isStopping = false;
  failure: { error: unknown } | undefined;
  private readonly shared: Shared;
  private readonly lanes: Lanes;
  private readonly hasEventHandlers: boolean;
  /** Keys whose other events of this round are void, though they were polled already. */
  private readonly erasedInRound = new Set<string>();
  private handledCount = 0;
  private committedWeight = 0;
  private committedAtMs = performance.now();
  private lastCommit: Promise<void> = Promise.resolve();

  constructor(
    private readonly plan: Plan,
    private readonly tenure: Tenure,
    private readonly settings: Settings,
    private readonly suspects: Suspects,
  ) {
    const { stream, progress } = tenure;
    this.hasEventHandlers = plan.onTimer !== undefined || plan.onExpiry !== undefined;
    this.shared = {
      plan,
      stream,
      progress,
      outbox: new Outbox(settings.store, settings.sink),
      recallable: new Set(
        Object.entries(plan.states).flatMap(([name, { descriptor }]) =>
          isRecallable(descriptor) ? name : [],
        ),
      ),
      StateView: stateViewFor(plan.states),
      onOperationFailed: (error, origin) => this.onOperationFailed(error, origin),
      onErased: (key) => progress.isFiring && this.erasedInRound.add(Buffer.from(key).toString('hex')),
    };
    this.lanes = new Lanes({
      onFinished: this.changed.ring,
      onThrown: (thrown, { origin }) => {
        // It may have read from memory what an operation wrote whose failure is still on its way, and comes first.
        this.lanes.halt();
        void stream.flushed().then(() => this.fail(new HandlerError(origin, thrown)));
      },
    });
    tenure.onFailure = this.fail;
    void stream.ended.then((error) => error && this.fail(error));
  }

  get hasRoom(): boolean {
    return this.lanes.size < this.suspects.allowed(this.settings.concurrency);
  }

  get isFull(): boolean {
    return (
      Math.max(this.handledCount, this.shared.outbox.size) >= this.settings.commitRecords || this.isHeavy
    );
  }

  private get isHeavy(): boolean {
    return this.tenure.stream.totalWeight - this.committedWeight >= this.tenure.commitWeight;
  }

  /** The first failure counts. It rolls the transaction back, which fails whatever waits for the store. */
  readonly fail = (error: unknown): void => {
    this.failure ??= { error };
    this.lanes.halt();
    this.changed.ring();
    queueMicrotask(() => this.tenure.stream.abandon());
  };

  check(): void {
    if (this.failure) throw this.failure.error;
  }

  /** Finishes the step that the last claim was cut off in. */
  async resume(): Promise<void> {
    if (this.tenure.progress.isFiring) await this.fireEvents();
  }

  /** Gives a promise only if the record cannot simply join its lane. Await that before the next call. */
  take(arrival: Arrival): Promise<void> | undefined {
    const { input, timeMs } = arrival;
    const { progress } = this.tenure;
    let mustStep = false;
    if (input.hasWatermark && timeMs !== undefined) {
      const message = progress.lateness(input, timeMs);
      if (message) arrival.fault = { reason: 'late', message };
      // Without event handlers, no result depends on when the store hears of a step, so that waits for the commit.
      else mustStep = progress.observe(input, timeMs) && this.hasEventHandlers;
    }
    if (mustStep || input.isBroadcast || this.suspects.any) return this.takeSlowly(arrival, mustStep);
    this.startRecord(arrival);
    return undefined;
  }

  /** Moves inputs' watermarks without a record. */
  async advance(inputs: readonly Input[], to: number | 'idle'): Promise<void> {
    for (const input of inputs) this.tenure.progress.advance(input, to);
    await this.step();
  }

  /** A job in event time alone is never polled between steps, since then its results would depend on when. */
  async fireProcessingEvents(): Promise<void> {
    if (!this.tenure.progress.hasProcessingTimers && !notifiesIn(this.plan.states, TimeDomain.PROCESSING))
      return;
    await this.quiet();
    await this.fireEvents();
  }

  /** Does not wait for the disk: the store refuses all that follows a commit that fails. */
  async commit(): Promise<void> {
    const { tenure } = this;
    const { outbox, stream } = this.shared;
    await this.quiet();
    if (!this.hasEventHandlers && (await tenure.sendWatermarks())) await this.fireEvents();
    const moved = tenure.sendProgress();
    await this.committed();
    if (outbox.size > 0) {
      // Output of a transaction that is known to be doomed stays here.
      await stream.flushed();
      this.check();
      await this.unlessFailed(outbox.flush());
    }
    const hasChanges = stream.totalWeight !== this.committedWeight;
    if (hasChanges) {
      const done = stream.commit().then(() => this.settings.afterCommit(moved, tenure.positions(moved)));
      this.lastCommit = done.catch(this.fail);
    }
    this.handledCount = 0;
    this.committedWeight = stream.totalWeight;
    this.committedAtMs = performance.now();
    // Lets the commit leave, so that the server works on it while the next records are started.
    if (hasChanges) await nextLoopTurn();
  }

  /** Waits until the last commit is on disk, and its hooks have run. */
  committed(): Promise<void> {
    return this.unlessFailed(this.lastCommit);
  }

  private async takeSlowly(arrival: Arrival, mustStep: boolean): Promise<void> {
    if (mustStep) await this.step();
    if (this.isStopping) return;
    const verdict = this.suspects.verdictOn(idOf(arrival));
    if (verdict instanceof Error) arrival.fault = { reason: 'oversized', message: verdict.message };
    if (verdict === 'alone') await this.commit();
    if (arrival.input.isBroadcast) await this.quiet();
    this.startRecord(arrival);
    if (arrival.input.isBroadcast) await this.quiet();
    if (verdict === 'alone') await this.commit();
  }

  private startRecord(arrival: Arrival): void {
    const { input, record, key, timeMs, fault } = arrival;
    this.tenure.pass(input, record.offset);
    if (fault) this.start(arrival, undefined, undefined, -Infinity, this.handleRejected);
    else this.start(arrival, key, timeMs, this.tenure.progress.watermarkMs, handleRecord);
  }

  private readonly handleRejected = (context: Invocation): unknown => {
    const { input, record, fault } = context.origin as Arrival;
    return fault && this.plan.onRejected?.({ ...fault, input: input.name, record }, context);
  };

  private startEvent(origin: EventOrigin): void {
    const { event } = origin;
    const { onTimer, onExpiry, states } = this.plan;
    const { watermarkMs } = this.tenure.progress;
    const handler = event.type === 'timer' ? onTimer : onExpiry;
    if (!handler) {
      const missing = event.type === 'timer' ? 'onTimer' : 'onExpiry';
      throw new HandlerError(origin, invalid(`The store holds this event, and the job has no ${missing}.`));
    }
    const eventMs = eventTimeOf(event, states);
    const timeMs = eventMs === undefined ? watermarkMs : eventMs - Number(event.type === 'timer');
    const passedMs = Math.min(eventMs ?? Infinity, watermarkMs);
    const isVoid = (): boolean =>
      this.erasedInRound.size > 0 && this.erasedInRound.has(event.key.toString('hex'));
    const call = (context: Invocation): unknown => isVoid() || handler(event as never, context);
    this.start(origin, event.key, timeMs === -Infinity ? undefined : timeMs, passedMs, call);
  }

  private start(
    origin: Origin,
    key: Invocation['ownKey'],
    timeMs: number | undefined,
    passedMs: number,
    handler: Invocation['handler'],
  ): void {
    this.handledCount++;
    this.lanes.add(new Invocation(this.shared, origin, key, timeMs, passedMs, handler));
  }

  /** All records before the step are done, then all events of the step, and only then any record after it. */
  private async step(): Promise<void> {
    await this.quiet();
    if (await this.tenure.sendWatermarks()) await this.fireEvents();
  }

  private async fireEvents(): Promise<void> {
    const { owner, progress } = this.tenure;
    const { commitEveryMs } = this.settings;
    const concurrency = this.suspects.allowed(this.settings.concurrency);
    const repeats = new Map<string, number>();
    progress.isFiring = true;
    for (let limit = concurrency; !this.isStopping; ) {
      const { events, more } = await this.poll(limit);
      if (events.length === 0 && !more) {
        progress.isFiring = false;
        return;
      }
      const round = this.suspects.cut(pickRound(events, this.plan.states), eventId);
      if (round.isAlone) await this.commit();
      if (round.items.length > 0) this.tenure.watch(owner.ackEvents(round.items));
      for (const event of round.items) {
        if (!this.hasRoom) await this.until(() => this.hasRoom);
        this.startEvent({ event, id: this.uniqueId(event, repeats) });
      }
      await this.quiet();
      this.erasedInRound.clear();
      const isOld = performance.now() - this.committedAtMs >= commitEveryMs;
      if (round.isAlone || this.isFull || isOld) await this.commit();
      limit = Math.min(concurrency, Math.max(LEAST_POLL, 2 * round.items.length));
    }
  }

  /** Expiries are put in order here, so their page must be the largest, and not depend on the settings. */
  private async poll(limit: number): Promise<{ events: StoreEvent[]; more: boolean }> {
    const page = await this.tenure.owner.pollEvents(limit);
    return page.more && page.events.at(-1)?.type === 'expiry' ? this.tenure.owner.pollEvents() : page;
  }

  /** Only a list can hold two entries that are alike in everything. */
  private uniqueId(event: StoreEvent, repeats: Map<string, number>): string {
    const id = eventId(event);
    if (event.type === 'timer' || this.plan.states[event.state]?.descriptor.kind.case !== 'list') return id;
    const count = repeats.get(id) ?? 0;
    repeats.set(id, count + 1);
    return count === 0 ? id : `${id}~${count}`;
  }

  private onOperationFailed(error: unknown, origin: Origin): void {
    if (this.failure) return;
    if (this.isHeavy && (hasReason(error, 'TOO_LARGE') || hasReason(error, 'LIMIT_REACHED')))
      this.suspects.narrow();
    if (hasReason(error, 'TOO_LARGE') && this.suspects.accuse(origin, error)) this.fail(new Replay());
    else if (error instanceof EbbError && (isSetback(error) || error.reason === 'FENCED')) this.fail(error);
    else this.fail(new HandlerError(origin, error));
  }

  private quiet(): Promise<void> {
    return this.until(() => this.lanes.size === 0);
  }

  private async until(isReady: () => boolean): Promise<void> {
    await this.changed.until(() => isReady() || this.failure !== undefined);
    this.check();
  }

  /** A sink or a hook that hangs must not keep a worker that has been fenced or abandoned. */
  async unlessFailed(work: Promise<void>): Promise<void> {
    let isDone = false;
    void work.catch(this.fail).then(() => {
      isDone = true;
      this.changed.ring();
    });
    await this.until(() => isDone);
  }
}

function handleRecord(context: Invocation): unknown {
  const { input, value } = context.origin as Arrival;
  return input.functions.onRecord(value, context);
}

/** Undefined for an event in processing time. */
function eventTimeOf(event: StoreEvent, states: States): number | undefined {
  if (event.type === 'timer') return event.time === 'event' ? event.timeMs : undefined;
  return states[event.state]?.descriptor.timeDomain === TimeDomain.EVENT ? event.expiresAtMs : undefined;
}
