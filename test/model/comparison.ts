// Takes the real store and the model through one history, and throws at the first difference.
import assert from 'node:assert/strict';
import { shuttingDown } from '../../src/base/errors.js';
import { partitionOf } from '../../src/state/partitioners.js';
import { sweep } from '../../src/state/ttl/sweep.js';
import { describe } from '../../src/store/describe.js';
import { dropState, sweepAll } from '../../src/store/maintenance/admin-tasks.js';
import type { Owner } from '../../src/store/ownership/owner.js';
import { type Core, START_MS, STORE } from './core.js';
import { consistent, KEYS } from './generators.js';
import { answerOf, isSameEvent, show } from './store-rules.js';
import { type Answer, type Descriptor, DONE, type Event, isAlike, type Op } from './vocabulary.js';
import { compare, World } from './world.js';

const PATIENCE_MS = 600_000;

export class Comparison {
  /** What is committed. */
  private world = new World();
  private transaction: World | undefined;
  private hasFailed = false;
  private owner: Owner | undefined;
  private isClaimed = false;
  private saved: { file: Buffer; world: World } | undefined;
  /** Every token ever given, with what it named. */
  private readonly named = new Map<string, Event>();
  /** The tokens whose effect the model can tell, oldest first. */
  private tokens: string[] = [];
  readonly trace: unknown[] = [];

  constructor(private readonly core: Core) {}

  async follow({ inputs, states, steps }): Promise<void> {
    const { core, world } = this;
    core.clock.stepTo(START_MS);
    if (core.host.registry.has(STORE)) await core.host.drop(STORE);
    await core.open(states, inputs);
    world.setInputs(inputs);
    for (const state of states) world.declare(state);
    this.readClock();
    for (const step of steps) {
      this.trace.push(step.ops ? step.do : step);
      await this[step.do](step);
    }
    await this.scanAll();
    await this.verify();
    await this.drain();
    assert.deepEqual(core.errors, []);
  }

  // The steps of a history.

  async run({ ops, via, end }): Promise<void> {
    const resolved = ops.map((op) => this.resolve(op));
    if (!this.isClaimed) await this[via](resolved);
    else await this.asOwner(end === 'stay' ? resolved : [...resolved, { type: end }]);
  }

  async runAsOutsider({ ops, via }): Promise<void> {
    const wellFormed = ops.filter(
      (op) => op.offsetMs !== undefined || op.type === 'get' || op.type === 'range',
    );
    await this[via](wellFormed.map((op) => this.resolve(op)));
  }

  pass({ byMs }): void {
    // A step and no passing of time, so that background cleanup runs only when a step says so.
    this.core.clock.stepTo(this.core.clock.nowMs() + byMs);
    this.readClock();
  }

  async stepBack({ byMs, restarts }): Promise<void> {
    await this.endTransaction();
    // Whatever a client was told has expired must stay so.
    await this.scanAll();
    this.core.clock.stepTo(this.core.clock.nowMs() - byMs);
    if (restarts) await this.restart();
    await this.followWallClock();
  }

  async handleEvents({ limit }): Promise<boolean> {
    const [{ events = [], more }] = await this.write([{ type: 'pollEvents', limit }]);
    await this.write([{ type: 'ackEvents', tokens: events.map(({ token }) => token) }]);
    return more || events.length > 0;
  }

  async pageThrough({ op }): Promise<void> {
    const first = this.resolve(op);
    for (let pageToken = '', pages = 0; pages === 0 || (pageToken && pages < 8); pages++) {
      pageToken = (await this.write([{ ...first, pageToken }]))[0].nextPageToken;
      if (!this.transaction) await this.slice({ work: 2 });
    }
  }

  async fill({ count, op }): Promise<void> {
    const values = Array.from({ length: count }, (_, at) => `m${at}`);
    const base = this.resolve(op);
    const puts = values.map((value) => ({ ...base, type: 'put', mapKey: value, value }));
    await this.write(
      this.world.states[op.state].kind.type === 'list' ? [{ ...base, type: 'append', values }] : puts,
    );
  }

  /** Writes at many times, so that one key has many windows. */
  async spread({ op, times, everyMs }): Promise<void> {
    const isEventTime = this.world.states[op.state].timeDomain === 'event';
    const ops = Array.from({ length: times }, (_, at) => this.resolve({ ...op, offsetMs: at * everyMs }));
    if (isEventTime) return void (await this.write(ops));
    for (const each of ops) {
      await this.write([each]);
      this.pass({ byMs: everyMs });
    }
  }

  async scan({ state, prefix = '', limit = 0 }): Promise<void> {
    const expected = this.world.stored(state).filter(({ key }) => key.startsWith(prefix));
    const byAddress = (a, b) =>
      compare(a.key, b.key) ||
      compare(a.namespace, b.namespace) ||
      compare(a.entry.window?.startMs, b.entry.window?.startMs);
    const seen = await this.core.scan(state, prefix, expected.length > 30 ? limit * 40 : limit);
    check(`Scan of ${state}`, seen.sort(byAddress), expected.sort(byAddress));
  }

  /** Cleanup that stops half-way, of the states in which it must not show. */
  async slice({ work }): Promise<void> {
    await this.endTransaction();
    const { store } = this.core;
    const states = [...store.metadata.states.values()].filter(
      ({ ttl }) => ttl?.visibility !== 'return-expired',
    );
    for (const state of states) {
      await store.withLock((lock) =>
        lock.begin('write').run((session) => sweep(session, state, { workLimit: work })),
      );
    }
  }

  async background(): Promise<void> {
    await this.endTransaction();
    await this.core.host.cleanup.tick();
    this.world.cleanUp(({ ttl }) => !ttl?.disableBackground);
  }

  async sweep(): Promise<void> {
    this.leave();
    await sweepAll(this.core.store);
    this.world.cleanUp(() => true);
    const { states, timers, queuedExpiries, watermarkMs, eventClockMs, positions } = await describe(
      this.core.store,
    );
    const { world } = this;
    for (const { descriptor, entries } of states) {
      // How many records hold a key's windows is the store's own affair.
      const counted = descriptor.window ? Math.sign : Number;
      check('The count of entries', counted(entries), counted(world.stored(descriptor.name).length));
    }
    check(
      'The description',
      [timers, queuedExpiries, watermarkMs, eventClockMs],
      [world.timers.length, world.queued.length, world.watermarkMs, world.eventClockMs],
    );
    check(
      'Positions',
      Object.fromEntries(positions.map(({ source, offset }) => [source, offset])),
      world.positions,
    );
  }

  async flush(): Promise<void> {
    await this.core.store.engine.flush();
  }

  async restart(): Promise<void> {
    this.leave();
    await this.scanAll();
    await this.core.restart();
    // A reading of the clock that told no client anything need not outlive the server.
    const nowMs = this.core.store.clock.read();
    assert(nowMs <= this.world.nowMs && nowMs >= this.core.clock.nowMs(), 'The clock is out of bounds');
    this.sweepIfFarAhead();
    this.world.setTime(nowMs);
    await this.followWallClock();
  }

  async snapshot(): Promise<void> {
    const world = this.exported(({ ttl }) => !ttl?.keepExpiredInSnapshots);
    this.saved = { file: await this.core.snapshot(), world };
  }

  async restore({ isFresh }): Promise<void> {
    if (isFresh || !this.saved) await this.snapshot();
    this.leave();
    await this.core.restore(this.saved.file);
    await this.become(this.saved.world.copy());
  }

  /** The first part's watermark moves on by `aheadMs` before the merge, if nothing holds it back. */
  async rescale({ count, aheadMs }): Promise<void> {
    this.leave();
    const world = this.exported(() => true);
    const inputs = Object.entries(world.inputs);
    const isFree =
      !this.isClaimed &&
      inputs.every(([, { timeMs, isIdle }]) => timeMs !== undefined && !isIdle) &&
      world.timers.every(({ timer }) => timer.timeDomain !== 'event');
    const progress = Math.max(world.watermarkMs, ...inputs.map(([, { timeMs }]) => timeMs)) + aheadMs;
    const ops =
      isFree && aheadMs > 0 ? inputs.map(([input]) => ({ type: 'advanceWatermark', input, progress })) : [];
    const positions = Object.entries(world.positions).map(([source, offset]) => ({ source, offset }));
    await this.core.rescale(count, positions, ops);
    const isFirst = (key) => partitionOf(Buffer.from(key, 'latin1'), 'murmur2', count) === 0;
    if (ops.length > 0) world.moveAhead(KEYS.filter(isFirst), progress);
    await this.become(world);
  }

  async change({ state: { name, ttl, kind } }): Promise<void> {
    const old = this.world.states[name];
    const state = consistent({ ...old, ttl, kind: kind.type === 'list' ? kind : old.kind });
    if (isAlike(old, state)) return;
    if (this.isClaimed) await this.claim({ states: [state] });
    else await this.core.open([state]);
    this.world.declare(state);
  }

  async redeclare({ state }): Promise<void> {
    this.leave();
    await dropState(this.core.store, state.name);
    this.world.drop(state.name);
    await this.core.open([state]);
    this.world.declare(state);
  }

  async setInputs({ inputs }): Promise<void> {
    this.leave();
    await this.core.open([], inputs);
    this.world.setInputs(inputs);
  }

  async claim({ states = [] } = {}): Promise<void> {
    const { owner, watermarkMs } = await this.core.claim(states);
    if (this.owner) assert.equal((await this.owner.ended).reason, 'FENCED');
    this.rollBack();
    this.owner = owner;
    this.isClaimed = true;
    check('The watermark of a claim', watermarkMs, this.world.watermarkMs);
  }

  // The three ways to send operations.

  private write(ops: Op[]): Promise<Answer[]> {
    return this.isClaimed ? this.asOwner(ops) : this.execute(ops);
  }

  private async execute(ops: Op[]): Promise<Answer[]> {
    const world = this.world.copy();
    const seen = await this.core.execute(ops).catch((error) => error);
    if (seen instanceof Error) {
      this.trace.push({ ops, seen: seen.message });
      const answers = ops.map((op) => answerOf(world, op, undefined, this.isClaimed));
      const index = answers.findIndex(({ type }) => type === 'failure');
      check(
        seen.stack,
        [seen.reason, Number(seen.metadata?.operation_index)],
        [answers[index]?.reason, index],
      );
      return [answers[index]];
    }
    for (const [at, op] of ops.entries())
      this.judge(op, seen[at], () => answerOf(world, op, seen[at], this.isClaimed));
    world.moveEventClock();
    this.world = world;
    return seen;
  }

  private async pipeline(all: Op[]): Promise<void> {
    const ops = all.filter(({ type }) => type !== 'setPosition');
    const seen = await this.core.pipeline(ops);
    for (const [at, op] of ops.entries()) {
      this.judge(op, seen[at], () => answerOf(this.world, op, seen[at], this.isClaimed));
      this.world.moveEventClock();
    }
  }

  private async asOwner(ops: Op[]): Promise<Answer[]> {
    if (!this.owner) await this.claim();
    const seen = await this.core.asOwner(this.owner, ops);
    for (const [at, op] of ops.entries()) this.judge(op, seen[at], () => this.ownersAnswer(op, seen[at]));
    // An owner usually rolls back soon, and a history spent in failure would show little.
    if (this.hasFailed && ops.length % 4 > 0) await this.asOwner([{ type: 'rollback' }]);
    return seen;
  }

  private ownersAnswer(op: Op, seen: Answer): Answer {
    if (this.hasFailed && op.type !== 'rollback') return { type: 'failure', reason: 'TRANSACTION_FAILED' };
    if (op.type === 'commit' || op.type === 'rollback') {
      if (op.type === 'commit') this.commit();
      else this.rollBack();
      return DONE;
    }
    const isFirst = !this.transaction;
    this.transaction ??= this.world.copy();
    const answer = answerOf(this.transaction, op, seen);
    if (isFirst && answer.events?.length === 0) this.commit();
    if (answer.type === 'failure') {
      this.rollBack();
      this.hasFailed = true;
    }
    return answer;
  }

  private judge(op: Op, seen: Answer, expected: () => Answer): void {
    this.trace.push({ op, seen });
    for (const event of seen.events ?? []) {
      assert(isSameEvent(this.named.get(event.token) ?? event, event), 'A token names two events');
      this.named.set(event.token, event);
      this.tokens.push(event.token);
    }
    check('An answer', seen, expected());
  }

  // Keeping the model in step.

  /** Resolves the relative values of a generated operation into actual times, inputs and tokens. */
  private resolve({ offsetMs, last, period, ...op }): Op {
    const world = this.transaction ?? this.world;
    const eventTimeMs = offsetMs === undefined ? undefined : (world.watermarkMs ?? 0) + offsetMs;
    if (op.type === 'ackEvents') return { ...op, tokens: this.tokens.slice(-last) };
    if (op.type === 'advanceWatermark') {
      const inputs = Object.keys(world.inputs);
      return {
        ...op,
        input: inputs[op.input % inputs.length],
        progress: offsetMs === 'idle' ? 'idle' : eventTimeMs,
      };
    }
    if (op.timeDomain)
      return { ...op, timeMs: op.timeDomain === 'event' ? eventTimeMs : world.nowMs + offsetMs };
    if (!op.state) return op;
    const isEventTime = world.states[op.state].timeDomain === 'event';
    const [fromTimeMs, toTimeMs] = (period ?? []).map((ms) =>
      ms === undefined ? ms : (isEventTime ? (world.watermarkMs ?? 0) : world.nowMs) + ms,
    );
    return { ...op, eventTimeMs, fromTimeMs, toTimeMs, ifNewer: op.ifNewer && isEventTime };
  }

  /** The world that a snapshot holds. */
  private exported(isCleaned: (state: Descriptor) => boolean): World {
    const world = this.world.copy();
    world.cleanUp(isCleaned);
    const withoutToken = (event) => ({ ...event, token: undefined });
    world.timers = world.timers.map(withoutToken);
    world.queued = world.queued.map(withoutToken);
    return world;
  }

  private async become(world: World): Promise<void> {
    this.world = world;
    this.forgetDoubtfulTokens();
    this.readClock();
    await this.followWallClock();
  }

  private readClock(): void {
    this.core.store.clock.read();

    if (!this.transaction) this.world.setTime(Math.max(this.world.nowMs, this.core.clock.nowMs()));
  }

  private async followWallClock(): Promise<void> {
    await this.core.store.withLock(() => {});
    if (this.sweepIfFarAhead()) this.world.setTime(this.core.clock.nowMs());
  }

  private sweepIfFarAhead(): boolean {
    const isFarAhead = this.world.nowMs - this.core.clock.nowMs() > PATIENCE_MS;
    if (isFarAhead) this.world.cleanUp(({ timeDomain }) => timeDomain === 'processing');
    return isFarAhead;
  }

  private commit(): void {
    this.world = this.transaction ?? this.world;
    this.transaction = undefined;
    this.world.moveEventClock();
    this.readClock();
  }

  private rollBack(): void {
    this.hasFailed = false;
    if (!this.transaction) return;
    this.transaction = undefined;
    this.readClock();
    this.forgetDoubtfulTokens();
  }

  /** A token from a history that was undone may still name its event, or may name none. */
  private forgetDoubtfulTokens(): void {
    const { timers, queued } = this.world;
    const unnamed = [...timers, ...queued].filter(({ token }) => !token);
    this.tokens = this.tokens.filter(
      (token) => !unnamed.some((event) => isSameEvent(event, this.named.get(token))),
    );
  }

  private async endTransaction(): Promise<void> {
    if (this.transaction) await this.asOwner([{ type: 'commit' }]);
  }

  private leave(): void {
    this.owner?.end(shuttingDown());
    this.owner = undefined;
    this.rollBack();
  }

  private async scanAll(): Promise<void> {
    for (const state of Object.keys(this.world.states)) await this.scan({ state });
  }

  private async verify(): Promise<void> {
    assert.deepEqual(await this.core.host.verify(STORE), []);
  }

  /** Lets all time pass, and takes every event that is owed. */
  private async drain(): Promise<void> {
    this.leave();
    this.pass({ byMs: 2 * PATIENCE_MS });
    const progress = (this.world.watermarkMs ?? 0) + 1000;
    await this.write(
      Object.keys(this.world.inputs).map((input) => ({ type: 'advanceWatermark', input, progress })),
    );
    for (let polls = 0; await this.handleEvents({ limit: 0 }); polls++)
      assert(polls < 100, 'Events never end');
    await this.endTransaction();
    await this.sweep();
    await this.verify();
  }
}

function check(what: string, seen: unknown, expected: unknown): void {
  if (!isAlike(seen, expected)) assert.fail(`${what}\nStore: ${show(seen)}\nModel: ${show(expected)}`);
}
