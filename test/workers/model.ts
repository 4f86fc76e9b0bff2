// The sequential run, written as plainly as it can be: one record or event at a time, with no index and no batching.
// It shares no code with the server. It knows finite sources, and no TTL, timer or window in processing time.
import { createHash } from 'node:crypto';
import protobuf from 'protobufjs';
import {
  boundsAround,
  closesAt,
  type Firing,
  isAt,
  pass,
  type Window,
  windowAt,
  write,
  writesAt,
} from '../model/windows.js';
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
  windows: Window[] = [];
  /** Windows that have fired, and have not been handled. */
  fired: Firing[] = [];
  /** The records of ordered inputs. */
  waiting = [];
  watermarkMs = -Infinity;
  /** The key, id, time and event clock of the record or event that is being handled. */
  now;

  constructor(readonly job: Job) {}

  run() {
    const { inputs, watermarkStepMs = 1000, drain } = this.job;
    const feeds = inputs.map((input, index) => ({ ...input, index, offset: 0, highestMs: -Infinity }));
    const timed = feeds.filter((feed) => feed.timed && !feed.broadcast);
    const timeOf = ({ time = -Infinity, skip, unreadable }) => (skip || unreadable ? -Infinity : time);
    for (;;) {
      const unread = feeds.filter(({ offset, records }) => offset < records.length);
      const feed = first(unread, (each) => [timeOf(each.records[each.offset]), !each.broadcast]);
      if (!feed) break;
      const offset = feed.offset++;
      const { key, time, skip, unreadable, do: script = [] } = feed.records[offset];
      if (skip) continue;
      const record = { feed, offset, key: feed.broadcast ? null : `${key}`, time, script, isLate: false };
      if (!unreadable && timed.includes(feed)) {
        record.isLate = time < feed.highestMs - (feed.disorderMs ?? 0) || time <= this.watermarkMs;
        if (!record.isLate) feed.highestMs = Math.max(feed.highestMs, time);
        const lowestMs = Math.min(...timed.map(({ highestMs, disorderMs = 0 }) => highestMs - disorderMs));
        this.advance(Math.floor(lowestMs / watermarkStepMs) * watermarkStepMs - 1);
      }
      const { watermarkMs } = this;
      this.begin(`record:${feed.name}:${offset}`, record.key, time, watermarkMs, watermarkMs);
      if (unreadable) this.reject(record, 'unreadable');
      else if (feed.ordered && !record.isLate) this.waiting.push(record);
      else this.handleRecord(record);
    }
    if (typeof drain === 'number') this.advance(drain);
    return this.outputs;
  }

  /** Moves the watermark, and handles every event that is due, in time order. */
  advance(watermarkMs) {
    this.watermarkMs = Math.max(this.watermarkMs, watermarkMs);
    for (;;) {
      const expiring = [...this.ended, ...this.entries.filter(({ state }) => state.notify)];
      const closing = this.windows.filter(({ isClosed, rule }) => !isClosed && rule.type !== 'rolling');
      const events = [
        ...this.waiting.map((record) => ({
          order: [record.time, 0, record.key, record.feed.index, record.offset],
          handle: () => this.release(record),
        })),
        ...this.timers.map((timer) => ({
          order: [timer.timeMs, 1, timer.key, timer.namespace.length, timer.namespace],
          handle: () => this.fire(timer),
        })),
        ...expiring
          .filter((entry) => deadlineOf(entry) <= this.watermarkMs)
          .map((entry) => ({
            order: [deadlineOf(entry), 2, entry.key, entry.state.name, bytesOf(entry).toString('latin1')],
            handle: () => this.expire(entry),
          })),
        ...[...this.fired, ...closing].map((window) => ({
          order: [closesAt(window), 2, window.key, window.state, window.startMs],
          handle: () => this.close(window),
        })),
      ];
      const due = events.filter(({ order: [timeMs] }) => timeMs <= this.watermarkMs);
      if (due.length === 0) return;
      first(due, ({ order }) => order).handle();
      this.firePassedTimers();
    }
  }

  /** Starts on a record or an event. The event clock stands at `clockMs`, and timers up to `passedMs` have fired. */
  begin(id, key, timeMs, clockMs, passedMs) {
    this.now = { id, key, timeMs, clockMs, passedMs, watermarkMs: this.watermarkMs, count: 0 };
    const { windows, fired } = pass(this.windows, () => clockMs);
    this.windows = windows;
    this.fired.push(...fired);
  }

  release(record) {
    const { feed, offset, key, time } = record;
    this.waiting = this.waiting.filter((each) => each !== record);
    this.begin(`record:${feed.name}:${offset}@${time}:${base64(key)}`, key, time, time - 1, time - 1);
    this.now.watermarkMs = time - 1;
    this.handleRecord(record);
  }

  fire(timer) {
    const { key, namespace, timeMs } = timer;
    this.begin(
      `timer:event:${timeMs}:${base64(key)}.${base64(namespace)}`,
      key,
      timeMs - 1,
      timeMs - 1,
      timeMs,
    );
    this.handleTimer(timer);
  }

  close(window) {
    const { state, key, startMs, endMs } = window;
    this.begin(`window:${state}:${startMs}:${endMs}:${base64(key)}.`, key, endMs - 1, endMs - 1, endMs - 1);
    this.handleWindow(this.fired.find((each) => each.writes === window.writes));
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
    this.begin(id, key, timeMs, timeMs, timeMs);
    this.perform(this.job.onExpiry, `expiry ${state.name} ${value} ${timeMs}`, timeMs);
  }

  handleRecord(record) {
    const { feed, time, script, isLate } = record;
    let isTaken = false;
    if (!isLate || (!feed.ordered && this.mayTake(time))) {
      if (script.some(([verb]) => verb === 'putUnstorable')) return this.reject(record, 'unstorable');
      const taken = this.offer(script, 'record', time);
      isTaken = taken.every(Boolean) && (!isLate || taken.length > 0);
    }
    if (!isTaken && feed.onLate) isTaken = this.offer(feed.onLate, 'late', time).every(Boolean);
    if (!isTaken) this.reject(record, 'late');
    this.firePassedTimers();
  }

  mayTake(timeMs) {
    return this.job.states
      .filter(({ window }) => window && window.type !== 'rolling')
      .map((state) => this.placeOf(state).rule)
      .some((rule) => rule.type === 'session' || boundsAround(rule, timeMs, this.now.clockMs).length > 0);
  }

  /** Runs a record's handler and those of the windows that it fires. Says of each write whether a window took it. */
  offer(script, what, timeMs) {
    this.now.timeMs = timeMs;
    const taken = this.perform(script, what, timeMs);
    for (;;) {
      const window = this.fired.find(({ isLate }) => isLate);
      if (!window) return taken;
      this.handleWindow(window);
    }
  }

  reject({ feed, offset }, reason) {
    const value = ['rejected', reason, feed.name, `${offset}`];
    this.outputs.push({ id: `${this.now.id}#${this.now.count++}`, key: null, value, timeMs: null });
  }

  firePassedTimers() {
    for (;;) {
      const timer = first(
        this.timers.filter(({ isPassed }) => isPassed),
        ({ timeMs }) => [timeMs],
      );
      if (!timer) return;
      this.handleTimer(timer);
    }
  }

  handleTimer(timer) {
    const { namespace, timeMs } = timer;
    this.timers = this.timers.filter((each) => each !== timer);
    this.now.timeMs = Math.max(timeMs - 1, this.now.clockMs);
    this.perform(this.job.onTimer[namespace], `timer ${namespace} ${timeMs}`, timeMs);
  }

  handleWindow(window: Firing) {
    const { state, startMs, endMs, writes, isLate } = window;
    this.fired = this.fired.filter((each) => each !== window);
    this.now.timeMs = this.now.clockMs;
    const what = `window ${state} ${startMs} ${endMs} ${contentOf(writes)}${isLate ? ' late' : ''}`;
    this.perform(this.job.onWindow, what, endMs - 1);
  }

  perform(script: Script = [], what, baseMs): boolean[] {
    const taken = [];
    const { now } = this;
    const { key } = now;
    const emit = (...value) =>
      this.outputs.push({ id: `${now.id}#${now.count++}`, key, value, timeMs: baseMs ?? null });
    for (const [verb, a, b, c] of script) {
      const state = this.job.states.find(({ name }) => name === a);
      if (state?.window) {
        const place = this.placeOf(state);
        const isRolling = place.rule.type === 'rolling';
        if (verb === 'clear') this.windows = this.windows.filter((window) => !isAt(place)(window));
        else if (verb === 'show') emit(a, this.showWindows(state));
        else {
          const isTaken = this.writeToWindows(place, c === undefined ? now.timeMs : baseMs + c, b);
          if (!isRolling) taken.push(isTaken);
          if (verb === 'addAndShow') emit(a, isTaken ? this.showWindows(state) : '-');
        }
      } else if (verb === 'emit') emit(a);
      else if (verb === 'note') emit(what, text(now.timeMs), text(now.watermarkMs));
      else if (verb === 'show') {
        const values = this.read(state).map(({ value }) => value);
        emit(a, state.kind === 'list' ? values.join() : text(values[0]));
      } else if (verb === 'showEntry') {
        const [entry] = this.read(state);
        emit(a, ...(entry ? [entry.value, text(entry.stampMs)] : ['-']));
      } else if (verb === 'put') this.write(state, b, c);
      else if (verb === 'bump') this.write(state, text(Number(this.read(state)[0]?.value ?? 0) + 1));
      else if (verb === 'append') {
        const entry = { key, state, value: b, stampMs: now.timeMs };
        if (!this.isLate(entry)) this.entries.push(entry);
      } else if (verb === 'add' || verb === 'addAndShow') {
        const sum = (this.live(state)[0]?.value ?? 0) + b;
        const isStored = this.write(state, sum);
        if (verb === 'addAndShow') emit(a, isStored ? text(sum) : '-');
      } else if (verb === 'clear') this.take((each) => this.isOurs(each, state), now.timeMs);
      else if (verb === 'erase') {
        for (const kind of ['entries', 'ended', 'timers', 'windows', 'fired'])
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
    return taken;
  }

  placeOf({ name, window }) {
    return { state: name, key: this.now.key, namespace: '', rule: { ...window, isEventTime: true } };
  }

  showWindows(state) {
    const { timeMs, clockMs } = this.now;
    const place = this.placeOf(state);
    if (state.kind === 'list')
      return writesAt(this.windows, place)
        .map(({ content }) => content)
        .join();
    const window = windowAt(this.windows, place, timeMs, clockMs);
    return window ? contentOf(window.writes) : '-';
  }

  writeToWindows(place, timeMs, content) {
    const change = write(this.windows, place, [{ timeMs, content }], this.now.clockMs);
    if (!change) return false;
    this.windows = change.windows;
    this.fired.push(...change.fired);
    return true;
  }

  isOurs(entry, state) {
    return entry.state === state && (state.kind === 'rules' || entry.key === this.now.key);
  }

  live(state) {
    const asOfMs = Math.max(this.now.timeMs, this.now.clockMs);
    return this.entries.filter((entry) => this.isOurs(entry, state) && deadlineOf(entry) > asOfMs);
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
    const stamp =
      old && state.renew === 'never' ? old : { stampMs: Math.max(old?.stampMs ?? timeMs, timeMs), ttlMs };
    const entry = { ...stamp, key, state, value };
    if (!old && this.isLate(entry)) return false;
    this.take((each) => this.isOurs(each, state), timeMs);
    this.entries.push(entry);
    return true;
  }

  isLate(entry) {
    return deadlineOf(entry) <= this.now.clockMs;
  }

  /** Removes entries. Those that have expired by the time are still to be handled. */
  take(isTaken, timeMs) {
    this.ended.push(
      ...this.entries.filter((each) => isTaken(each) && each.state.notify && deadlineOf(each) <= timeMs),
    );
    this.entries = this.entries.filter((each) => !isTaken(each));
  }
}

function contentOf(writes): string {
  const contents = writes.map(({ content }) => content);
  return typeof contents[0] === 'string' ? contents.join() : text(contents.reduce((a, b) => a + b));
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
