// The sequential run, written as plainly as it can be: one record or event at a time, with no index and no batching.
// It shares no code with the server. It knows finite sources, and no TTL or timer in processing time.
import { createHash } from 'node:crypto';
import protobuf from 'protobufjs';
import type { Run, Script } from './script.js';
import type { Output } from './script-process.js';

type Job = Omit<Run, 'address' | 'store'>;

const text = (value) => (value === undefined || value === -Infinity ? '-' : String(value));
const base64 = (value) => Buffer.from(value).toString('base64url');
const compare = (a, b) =>
  a.map((each, index) => Number(each > b[index]) - Number(each < b[index])).find(Boolean) ?? 0;
const first = (items, orderOf) => items.toSorted((a, b) => compare(orderOf(a), orderOf(b)))[0];

/** Gives the outputs of the job on a new store. A rejection's message is left out. */
export function sequentialRun(job: Job): Output[] {
  return new Model(job).run();
}

class Model {
  outputs: Output[] = [];
  /** Each is {key, state, value, stampMs, ttlMs}. A list's are in order. */
  entries = [];
  /** Entries that have left their state as expired, and have not been handled. */
  ended = [];
  timers = [];
  watermarkMs = -Infinity;
  /** The key, id, time and event clock of the record or event that is being handled. */
  now;

  constructor(readonly job: Job) {}

  run() {
    const { inputs, watermarkStepMs = 1000, drain } = this.job;
    const feeds = inputs.map((input) => ({ ...input, offset: 0, highestMs: -Infinity }));
    const timed = feeds.filter((feed) => feed.timed && !feed.broadcast);
    const timeOf = ({ time = -Infinity, skip, unreadable }) => (skip || unreadable ? -Infinity : time);
    for (;;) {
      const unread = feeds.filter(({ offset, records }) => offset < records.length);
      const feed = first(unread, (each) => [timeOf(each.records[each.offset]), !each.broadcast]);
      if (!feed) break;
      const offset = feed.offset++;
      const { key, time, skip, unreadable, do: script = [] } = feed.records[offset];
      if (skip) continue;
      const id = `record:${feed.name}:${offset}`;
      let reason = unreadable && 'unreadable';
      if (!reason && timed.includes(feed)) {
        if (time < feed.highestMs - (feed.disorderMs ?? 0) || time <= this.watermarkMs) reason = 'late';
        else feed.highestMs = Math.max(feed.highestMs, time);
        const lowestMs = Math.min(...timed.map(({ highestMs, disorderMs = 0 }) => highestMs - disorderMs));
        this.advance(Math.floor(lowestMs / watermarkStepMs) * watermarkStepMs - 1);
      }
      if (script.some(([verb]) => verb === 'putUnstorable')) reason ||= 'unstorable';
      if (reason)
        this.outputs.push({
          id: `${id}#0`,
          key: null,
          value: ['rejected', reason, feed.name, `${offset}`],
          timeMs: null,
        });
      else {
        const { watermarkMs } = this;
        this.handle(
          {
            id,
            key: feed.broadcast ? null : `${key}`,
            timeMs: time,
            clockMs: watermarkMs,
            passedMs: watermarkMs,
          },
          script,
          'record',
          time,
        );
      }
    }
    if (typeof drain === 'number') this.advance(drain);
    return this.outputs;
  }

  /** Moves the watermark, and handles every event that is due, in time order. */
  advance(watermarkMs) {
    this.watermarkMs = Math.max(this.watermarkMs, watermarkMs);
    for (;;) {
      const timer = first(this.timers, ({ timeMs, key, namespace }) => [
        timeMs,
        key,
        namespace.length,
        namespace,
      ]);
      const expiring = [...this.ended, ...this.entries.filter(({ state }) => state.notify)];
      const expiry = first(expiring, (entry) => [
        deadlineOf(entry),
        entry.key,
        entry.state.name,
        bytesOf(entry).toString('latin1'),
      ]);
      const [timerMs, expiryMs] = [timer?.timeMs ?? Infinity, expiry ? deadlineOf(expiry) : Infinity];
      if (Math.min(timerMs, expiryMs) > this.watermarkMs) return;
      if (timerMs <= expiryMs) this.fire(timer);
      else this.expire(expiry);
    }
  }

  fire(timer) {
    const { key, namespace, timeMs } = timer;
    this.timers = this.timers.filter((each) => each !== timer);
    const id = `timer:event:${timeMs}:${base64(key)}.${base64(namespace)}`;
    const now = { id, key, timeMs: timeMs - 1, clockMs: timeMs - 1, passedMs: timeMs };
    this.handle(now, this.job.onTimer[namespace], `timer ${namespace} ${timeMs}`, timeMs);
  }

  expire(entry) {
    const { key, state, value } = entry;
    const timeMs = deadlineOf(entry);
    this.take((each) => each.key === key && each.state.notify && deadlineOf(each) === timeMs, timeMs);
    this.ended = this.ended.filter((each) => each !== entry);
    const alike = this.ended.filter(
      (each) => each.key === key && each.state === state && bytesOf(each).equals(bytesOf(entry)),
    );
    const digest = createHash('sha256').update(bytesOf(entry)).digest().subarray(0, 15);
    const id = `expiry:${state.name}:${base64(digest)}:${base64(key)}.${alike.length > 0 ? `~${alike.length}` : ''}`;
    const now = { id, key, timeMs, clockMs: timeMs, passedMs: timeMs };
    this.handle(now, this.job.onExpiry, `expiry ${state.name} ${value} ${timeMs}`, timeMs);
  }

  /** Runs the handler, and then the timers that were set for times already passed. */
  handle(now, script: Script, what, baseMs) {
    this.now = { ...now, count: 0 };
    this.perform(script, what, baseMs);
    for (;;) {
      const timer = first(
        this.timers.filter(({ isPassed }) => isPassed),
        ({ timeMs }) => [timeMs],
      );
      if (!timer) return;
      this.timers = this.timers.filter((each) => each !== timer);
      this.now.timeMs = Math.max(timer.timeMs - 1, now.clockMs);
      this.perform(
        this.job.onTimer[timer.namespace],
        `timer ${timer.namespace} ${timer.timeMs}`,
        timer.timeMs,
      );
    }
  }

  perform(script: Script = [], what, baseMs) {
    const { now } = this;
    const { key } = now;
    const emit = (...value) =>
      this.outputs.push({ id: `${now.id}#${now.count++}`, key, value, timeMs: baseMs ?? null });
    for (const [verb, a, b, c] of script) {
      const state = this.job.states.find(({ name }) => name === a);
      if (verb === 'emit') emit(a);
      else if (verb === 'note') emit(what, text(now.timeMs), text(this.watermarkMs));
      else if (verb === 'show') {
        const values = this.read(state).map(({ value }) => value);
        emit(a, state.kind === 'list' ? values.join() : text(values[0]));
      } else if (verb === 'showEntry') {
        const [entry] = this.read(state);
        emit(a, ...(entry ? [entry.value, text(entry.stampMs)] : ['-']));
      } else if (verb === 'put') this.write(state, b, c);
      else if (verb === 'bump') this.write(state, text(Number(this.read(state)[0]?.value ?? 0) + 1));
      else if (verb === 'append') this.entries.push({ key, state, value: b, stampMs: now.timeMs });
      else if (verb === 'add' || verb === 'addAndShow') {
        const sum = (this.live(state)[0]?.value ?? 0) + b;
        this.write(state, sum);
        if (verb === 'addAndShow') emit(a, text(sum));
      } else if (verb === 'clear') this.take((each) => this.isOurs(each, state), now.timeMs);
      else if (verb === 'erase') {
        for (const kind of ['entries', 'ended', 'timers'])
          this[kind] = this[kind].filter((each) => each.key !== key);
      } else if (verb === 'timer' || verb === 'deleteTimer') {
        const [timeMs, namespace] = [baseMs + a, b ?? ''];
        if (timeMs > c) continue;
        this.timers = this.timers.filter((each) =>
          compare([each.key, each.timeMs, each.namespace], [key, timeMs, namespace]),
        );
        if (verb === 'timer') this.timers.push({ key, timeMs, namespace, isPassed: timeMs <= now.passedMs });
      } else if (verb !== 'sleep') throw new Error(`The model does not know ${verb}.`);
    }
  }

  isOurs(entry, state) {
    return entry.state === state && (state.kind === 'rules' || entry.key === this.now.key);
  }

  live(state) {
    return this.entries.filter((entry) => this.isOurs(entry, state) && deadlineOf(entry) > this.now.timeMs);
  }

  read(state) {
    const live = this.live(state);
    if (state.renew === 'read-and-write')
      for (const entry of live) entry.stampMs = Math.max(entry.stampMs, this.now.timeMs);
    return live;
  }

  write(state, value, ttlMs?) {
    const { key, timeMs } = this.now;
    const [old] = this.live(state);
    this.take((each) => this.isOurs(each, state), timeMs);
    const stamp =
      old && state.renew === 'never' ? old : { stampMs: Math.max(old?.stampMs ?? timeMs, timeMs), ttlMs };
    this.entries.push({ ...stamp, key, state, value });
  }

  /** Removes entries. Those that have expired by the time are still to be handled. */
  take(isTaken, timeMs) {
    this.ended.push(
      ...this.entries.filter((each) => isTaken(each) && each.state.notify && deadlineOf(each) <= timeMs),
    );
    this.entries = this.entries.filter((each) => !isTaken(each));
  }
}

function deadlineOf({ state, stampMs, ttlMs = state.ttlMs }) {
  return state.time === 'event' && ttlMs ? stampMs + ttlMs : Infinity;
}

/** The contract's Entry. */
function bytesOf(entry): Buffer {
  const writer = protobuf.Writer.create();
  if (entry.state.kind === 'sum') writer.uint32(0x10).sint64(entry.value);
  else writer.uint32(0x0a).string(entry.value);
  const deadlineMs = Math.min(deadlineOf(entry), Number.MAX_SAFE_INTEGER);
  return Buffer.from(writer.uint32(0x30).int64(entry.stampMs).uint32(0x38).int64(deadlineMs).finish());
}
