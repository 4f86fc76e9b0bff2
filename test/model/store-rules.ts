// What any operation does to the model: timers, events, watermarks and positions here, states next door.
import assert from 'node:assert/strict';
import { inspect } from 'node:util';
import { StateOperation } from './state-rules.js';
import { type Answer, DONE, type Event, isAlike, type Op, Refusal } from './vocabulary.js';
import { WindowOperation } from './window-rules.js';
import type { World } from './world.js';

const READS = ['get', 'range', 'expect'];

/** The answer that the real one, `seen`, must equal. A refused operation changes nothing. */
export function answerOf(world: World, op: Op, seen?: Answer, isOutsider = false): Answer {
  try {
    if (isOutsider && !READS.includes(op.type)) throw new Refusal('STORE_OWNED');
    if (op.state === undefined) return STORE_RULES[op.type](world, op, seen);
    const state = world.states[op.state];
    if (!state) throw new Refusal('STATE_NOT_FOUND');
    const Rules = state.window ? WindowOperation : StateOperation;
    const answer = new Rules(world, isOutsider ? { ...op, peek: true } : op, seen)[op.type]();
    const goesByClock = state.timeDomain === 'event' && op.eventTimeMs === undefined;
    return goesByClock && (answer.entry || answer.entries)
      ? { ...answer, asOfMs: world.eventClockMs }
      : answer;
  } catch (thrown) {
    if (thrown instanceof Refusal) return { type: 'failure', reason: thrown.reason };
    throw thrown;
  }
}

const STORE_RULES: Record<string, (world: World, op: Op, seen?: Answer) => Answer> = {
  setTimer(world, op) {
    STORE_RULES.deleteTimer(world, op);
    world.timers = [...world.timers, timerOf(op)];
    return DONE;
  },

  deleteTimer(world, op) {
    world.timers = world.timers.filter((timer) => !isSameEvent(timer, timerOf(op)));
    return DONE;
  },

  /** The order of events is partly open, so this checks the real ones, and learns their tokens. */
  pollEvents(world, { limit }, seen) {
    world.moveEventClock();
    if (seen?.type !== 'events') return { type: 'events' };
    const left = world.dueEvents();
    for (const event of seen.events) {
      const same = left.filter((due) => isSameEvent(due, event));
      const due = same.find(({ token }) => token === event.token) ?? same.find(({ token }) => !token);
      if (!due) assert.fail(`Not due, or its token changed: ${show(event)}\nDue: ${show(left)}`);
      const earliest = left.find(
        ({ key, namespace, window }) =>
          key === due.key && namespace === due.namespace && window?.state === due.window?.state,
      );
      assert(!due.window || isSameEvent(earliest, due), 'Windows came out of order');
      left.splice(left.indexOf(due), 1);
      const overtaken = left.find(
        ({ timer }) =>
          timer && timer.timeDomain === event.timer?.timeDomain && timer.timeMs < event.timer.timeMs,
      );
      assert(!overtaken, 'Timers came out of order');
      const learn = (other) => (other === due ? { ...due, token: event.token } : other);
      world.timers = world.timers.map(learn);
      world.queued = world.queued.map(learn);
    }
    if (!seen.more && left.length > 0) assert.fail(`Due, but not given: ${show(left)}`);
    assert(!limit || seen.events.length <= limit, 'A poll is over its limit');
    return seen;
  },

  ackEvents(world, { tokens }) {
    world.timers = world.timers.filter(({ token }) => !tokens.includes(token));
    world.queued = world.queued.filter(({ token }) => !tokens.includes(token));
    return DONE;
  },

  /** How much it finds depends on cleanup. */
  eraseKey(world, { key }, seen) {
    for (const kind of ['items', 'windows', 'timers', 'queued'])
      world[kind] = world[kind].filter((each) => each.key !== key);
    return { ...seen, type: 'erased', more: false };
  },

  advanceWatermark(world, { input, progress }, seen) {
    const old = world.inputs[input];
    if (!old) throw new Refusal('INVALID_OPERATION');
    if (progress === 'idle') world.inputs = { ...world.inputs, [input]: { ...old, isIdle: true } };
    else if (!(progress < old.timeMs)) world.inputs = { ...world.inputs, [input]: { timeMs: progress } };
    world.moveWatermark();
    world.moveEventClock();
    const { watermarkMs, eventClockMs } = world;
    // The contract allows a false alarm, and no missed one.
    return {
      type: 'clocks',
      watermarkMs,
      eventClockMs,
      eventsDue: world.dueEvents().length > 0 || seen?.eventsDue,
    };
  },

  setPosition(world, { source, offset, expectedOffset }) {
    const stored = world.positions[source];
    const isRefused = expectedOffset === undefined ? offset <= stored : expectedOffset !== (stored ?? 0n);
    if (isRefused) throw new Refusal('POSITION_MISMATCH');
    world.positions = { ...world.positions, [source]: offset };
    return DONE;
  },
};

function timerOf({ key, namespace, timeDomain, timeMs }: Op) {
  return { key, namespace, timer: { timeDomain, timeMs } };
}

export function isSameEvent(a: Event, b: Event): boolean {
  return ['key', 'namespace', 'timer', 'expiry', 'window'].every((field) => isAlike(a[field], b[field]));
}

export function show(value: unknown): string {
  return inspect(value, { depth: 6, breakLength: 160, maxArrayLength: 20 });
}
