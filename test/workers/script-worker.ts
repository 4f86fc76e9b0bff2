// The script worker on the TypeScript client. README.md says what it reads and writes.
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import * as ebb from '@ebbstore/client';
import { withWindow } from '../../clients/typescript/test/conformance/with-window.js';
import type { InputSpec, Run, Script, StateSpec } from './script.js';

const say = (line) => process.stdout.write(`${JSON.stringify(line)}\n`);
const block = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
const text = (value) => String(value ?? '-');

function declare({ kind, time = 'processing', ttlMs, renew, notify, window }: StateSpec) {
  const options = { time, ttl: ttlMs, renew, notifyOnExpiry: notify };
  if (kind === 'rules') return ebb.broadcastState(ebb.string(), ebb.string(), options);
  if (kind === 'value') return ebb.valueState(ebb.string(), options);
  const state = kind === 'sum' ? ebb.reducingState('sum', options) : ebb.listState(ebb.string(), options);
  return window ? withWindow(state, window) : state;
}

async function perform(run: Run, script: Script = [], what: string, baseMs: number, context) {
  const { state, emit } = context;
  for (const [verb, a, b, c] of script) {
    const kind = run.states.find(({ name }) => name === a)?.kind;
    const handle = kind && state[a];
    const at = kind === 'rules' ? ['rule'] : [];
    if (verb === 'emit') emit([a]);
    else if (verb === 'side') context.emitTo('side', [a]);
    else if (verb === 'emitAndChange') {
      const list = [a];
      emit(list);
      list[0] = 'changed';
    } else if (verb === 'note') emit([what, text(context.timeMs), text(context.watermarkMs)]);
    else if (verb === 'show')
      emit([a, text(kind === 'list' ? (await handle.values()).join() : await handle.get(...at))]);
    else if (verb === 'showEntry') {
      const entry = await handle.getEntry();
      emit(entry ? [a, entry.value, text(entry.timestampMs)] : [a, '-']);
    } else if (verb === 'put') handle.put(...at, b, c === undefined ? undefined : { ttl: c });
    else if (verb === 'putLarge') handle.put('x'.repeat(b));
    else if (verb === 'putUnstorable') handle.put('\ud800');
    else if (verb === 'bump') handle.put(text(Number((await handle.get()) ?? 0) + 1));
    else if (verb === 'append' || verb === 'add')
      handle[verb](b, c === undefined ? undefined : { eventTimeMs: baseMs + c });
    else if (verb === 'addAndShow') emit([a, text(await handle.add(b))]);
    else if (verb === 'clear') handle.clear();
    else if (verb === 'erase') await context.erase();
    else if (verb === 'timer') baseMs + a > c || context.setTimer(baseMs + a, { namespace: b });
    else if (verb === 'deleteTimer') context.deleteTimer(baseMs + a, { namespace: b });
    else if (verb === 'processingTimer') context.setTimer(baseMs + a, { time: 'processing', namespace: b });
    else if (verb === 'sleep') await sleep(a);
    else if (verb === 'block') block(a);
    else if (verb === 'hang') await new Promise(() => {});
    else throw new Error('Thrown on purpose.');
  }
}

function jobOf(run: Run) {
  const states = Object.fromEntries(run.states.map((state) => [state.name, declare(state)]));
  let job = ebb
    .defineJob(states, { watermarkStep: run.watermarkStepMs })
    .onRejected(({ reason, input, record, message }, { emit }) =>
      emit(['rejected', reason, input, text(record.offset), message]),
    );
  for (const input of run.inputs) {
    job = job[input.broadcast ? 'broadcast' : 'input'](input.name, {
      decode({ value }) {
        if (value.unreadable) throw new Error('Unreadable on purpose.');
        return value.skip ? ebb.SKIP : value;
      },
      key: ({ key }) => key,
      time: input.timed ? ({ time }) => time : undefined,
      disorder: input.disorderMs,
      idleAfter: input.idleAfterMs,
      onRecord: (record, context) => perform(run, record.do, 'record', record.time ?? 0, context),
      ordered: input.ordered ? ebb.json() : undefined,
      onLate: input.onLate && ((record, context) => perform(run, input.onLate, 'late', record.time, context)),
    });
  }
  if (run.onTimer) {
    job = job.onTimer(({ namespace, timeMs }, context) =>
      perform(run, run.onTimer[`${namespace}`], `timer ${namespace} ${timeMs}`, timeMs, context),
    );
  }
  if (run.onWindow) {
    job = job.onWindow(({ state, startMs, endMs, value, late }, context) =>
      perform(
        run,
        run.onWindow,
        `window ${state} ${startMs} ${endMs} ${value}${late ? ' late' : ''}`,
        endMs - 1,
        context,
      ),
    );
  }
  if (!run.onExpiry) return job;
  return job.onExpiry(({ state, entry, expiresAtMs }, context) =>
    perform(run, run.onExpiry, `expiry ${state} ${entry.value} ${expiresAtMs}`, expiresAtMs, context),
  );
}

function sourceOf({ records, batch = records.length, pauseMs, live }: InputSpec) {
  return {
    async *read({ position = 0n }) {
      for (let first = Number(position); first < records.length; first += batch) {
        if (pauseMs) await sleep(pauseMs);
        yield records.slice(first, first + batch).map((value, index) => ({ offset: first + index, value }));
      }
      if (live === 'silent') await new Promise(() => {});
      while (live) yield [];
    },
  };
}

function sinkOf(sink: string, blocksMs = 0) {
  return {
    write(outputs) {
      block(blocksMs);
      const plain = ({ key, timeMs = null, ...rest }) => ({ ...rest, key: key?.toString() ?? null, timeMs });
      say({ sink, outputs: outputs.map(plain) });
    },
  };
}

let worker: ebb.Worker | undefined;

async function start(run: Run) {
  const { store, concurrency, commitRecords, update, renamed, retired, drain } = run;
  const client = ebb.connect(run.address);
  try {
    worker = ebb.createWorker(client, jobOf(run), {
      ...{ store, concurrency, commitRecords, update, renamed, retired },
      commitEvery: run.commitEveryMs,
      handlerTimeout: run.handlerTimeoutMs,
      sources: Object.fromEntries(run.inputs.map((input) => [input.name, sourceOf(input)])),
      sink: sinkOf('', run.sinkBlocksMs),
      sideSinks: { side: sinkOf('side') },
      onCommit: (positions) =>
        void say({ commit: Object.fromEntries([...positions].map(([name, at]) => [name, Number(at)])) }),
    });
    if (drain === undefined) await worker.run();
    else await worker.drain(typeof drain === 'number' ? { toMs: drain } : { all: drain === 'all' });
    say({ end: null });
  } catch (error) {
    const { message, reason = 'HANDLER', input, offset } = error;
    say({ end: { message, reason, input, offset } });
  } finally {
    await client.close();
  }
}

for await (const line of createInterface(process.stdin)) {
  const request = JSON.parse(line);
  if (request === 'stop') worker?.stop().catch(() => {});
  else void start(request);
}
process.exit();
