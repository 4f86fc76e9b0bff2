import { seededRandom } from '../support/seeded-random.js';
import type { InputSpec, RecordSpec, Run, Script, StateSpec } from './script.js';

const MS_PER_RECORD = 6;

/** A job that mixes hot and cold keys, disorder, timers in the past and future, expiries, rules and bad records. */
export function seededJob(seed: number, recordCount: number): Omit<Run, 'address' | 'store'> {
  const draw = seededRandom(seed);
  const pick = (choices) => choices[draw(choices.length)];
  const endMs = recordCount * MS_PER_RECORD + 300;
  const timed = (name, kind, notify): StateSpec => ({
    ...{ name, kind, notify, time: 'event', ttlMs: pick([15, 40, 200]) },
    renew: pick(['write', 'write', 'read-and-write', 'never']),
  });
  const states: StateSpec[] = [
    { name: 'count', kind: 'value' },
    { name: 'rules', kind: 'rules' },
    timed('mark', 'value', draw(4) > 0),
    timed('quiet', 'value', false),
    timed('sum', 'sum', draw(2) > 0),
    timed('trail', 'list', draw(2) > 0),
  ];
  const reads = () =>
    pick([
      ['show', pick(states).name],
      ['show', 'mark'],
      ['show', 'quiet'],
      ['showEntry', pick(['mark', 'quiet'])],
    ]);
  const writes = () =>
    pick([
      ['put', pick(['mark', 'quiet']), `${draw(9)}`],
      ['put', pick(['mark', 'quiet']), `${draw(9)}`, draw(5) === 0 ? 5 + draw(90) : undefined].filter(
        (each) => each !== undefined,
      ),
      ['bump', pick(['count', 'mark', 'quiet'])],
      ['append', 'trail', `${draw(2)}`],
      [pick(['add', 'add', 'addAndShow']), 'sum', draw(5) - 2],
      ['clear', pick(['mark', 'quiet', 'sum', 'trail'])],
    ]);
  const timers = (namespaces) => [
    pick(['timer', 'timer', 'deleteTimer']),
    10 * draw(12) - 50,
    pick(namespaces),
  ];
  const rare = () => (draw(6) > 0 ? reads() : pick([['erase'], ['sleep', 1], ['sleep', 1]]));
  const script = (length, makers): Script => [['note'], ...Array.from({ length }, () => pick(makers)())];
  // Some jobs set no timers, so that their hot keys get long chains.
  const hasTimers = draw(4) > 0;
  const ofRecord = [
    reads,
    reads,
    writes,
    writes,
    rare,
    ...(hasTimers ? [() => timers(['', 'a', 'bb'])] : []),
  ];

  const keyCount = pick([1, 4, 30]);
  const record = (index, stride): RecordSpec => ({
    key: draw(2) === 0 ? 'hot' : draw(keyCount),
    time: (index * stride * MS_PER_RECORD - draw(5) * draw(12)) & ~1,
    do: [...script(draw(5), ofRecord), ...(draw(50) === 0 ? [['putUnstorable', 'count'] as const] : [])],
    ...(draw(25) === 0 && pick([{ skip: true }, { unreadable: true }])),
  });
  const input = (name, stride) => ({
    ...{ name, timed: true, disorderMs: pick([10, 40]), batch: pick([1, 7, 1000]) },
    records: Array.from({ length: Math.floor(recordCount / stride) }, (_, index) => record(index, stride)),
  });
  const rules = Array.from({ length: draw(6) }, (_, index) => ({
    time: Math.floor((index * endMs) / 8),
    do: [
      ['put', 'rules', `rule ${index}`],
      ['emit', 'rule'],
    ] as Script,
  }));
  return {
    states,
    inputs: [
      input('main', 1),
      ...(draw(2) ? [input('other', 5)] : []),
      { name: 'rules', timed: true, broadcast: true, records: rules },
    ],
    // Each namespace sets timers only in later ones, or later in time, so that every job ends.
    onTimer: {
      '': script(3, [reads, writes, () => timers(['a', 'bb'])]),
      a: script(3, [reads, writes, rare, () => timers(['bb'])]),
      bb: [
        ...script(1, [reads, writes]),
        ...(draw(3) === 0 ? [['timer', 20 * (10 + draw(10)), 'bb', endMs] as const] : []),
      ],
    },
    onExpiry: script(3, [
      reads,
      reads,
      () => ['bump', 'quiet'],
      () => ['clear', 'trail'],
      () => ['timer', 10 * draw(5) - 20, 'z'],
    ]),
    watermarkStepMs: pick([1, 25, 300]),
    concurrency: pick([1, 5, 1024, 1024]),
    commitRecords: pick([3, 40, 50_000, 50_000]),
    drain: endMs,
  };
}

/** A seeded job that also has windows, a rolling sum, and perhaps ordered inputs and handlers for late records. */
export function seededWindowJob(seed: number, recordCount: number): Omit<Run, 'address' | 'store'> {
  const job = seededJob(seed, recordCount);
  const draw = seededRandom(~seed >>> 0);
  const pick = (choices) => choices[draw(choices.length)];
  const closing = (name): StateSpec => {
    const window = pick([
      { type: 'tumbling', sizeMs: pick([10, 50]), offsetMs: pick([0, 1]) },
      { type: 'hopping', sizeMs: pick([30, 50]), slideMs: pick([10, 20]), offsetMs: pick([0, 1]) },
      { type: 'session', sizeMs: pick([6, 15, 40]) },
    ]);
    const latenessMs = pick([0, 0, 12, 60]);
    return { name, kind: pick(['sum', 'list']), time: 'event', window: { ...window, latenessMs } };
  };
  // One is named to come before the states that notify, and one after them.
  const windowed = ['early', 'wide'].slice(draw(2)).map(closing);
  const rolling: StateSpec = {
    ...{ name: 'recent', kind: 'sum', time: 'event' },
    window: { type: 'rolling', sizeMs: pick([20, 60]), slideMs: pick([5, 20]) },
  };
  const write = (...afterMs) => {
    const { name, kind } = pick(windowed);
    return kind === 'sum'
      ? ['add', name, 1 + draw(9), ...afterMs]
      : ['append', name, `${draw(99)}`, ...afterMs];
  };
  const show = () => ['show', pick([...windowed, rolling]).name];
  const roll = () => [pick(['add', 'addAndShow']), 'recent', 1 + draw(9)];
  const rare = () => (draw(3) > 0 ? write(draw(80) - 50) : ['clear', pick([...windowed, rolling]).name]);
  const some = (most, makers): Script => Array.from({ length: draw(most + 1) }, () => pick(makers)());
  // Some jobs only write, so that their hot keys get long chains.
  const ofRecord = draw(3) === 0 ? [write] : [write, write, write, write, show, roll, rare];
  const record = (spec: RecordSpec): RecordSpec => ({
    ...spec,
    time: spec.time - (draw(8) === 0 ? draw(100) : 0),
    do: [...some(2, ofRecord), ...spec.do, ...some(1, ofRecord)],
  });
  const input = (spec: InputSpec): InputSpec => ({
    ...spec,
    ordered: draw(3) === 0,
    onLate: draw(2) === 0 ? [['note'], ...some(3, [write, show, () => ['bump', 'count']])] : undefined,
    records: spec.records.map(record),
  });
  const timer = () => ['timer', 10 * draw(5) - 20, 'z'];
  return {
    ...job,
    states: [...job.states, ...windowed, rolling],
    inputs: job.inputs.map((spec) => (spec.broadcast ? spec : input(spec))),
    onTimer: { ...job.onTimer, a: [...job.onTimer.a, show()] },
    onExpiry: [...job.onExpiry, ...some(2, [show, roll, () => write(1 + draw(30))])],
    onWindow: [
      ['note'],
      ...some(3, [show, roll, timer, () => ['bump', 'quiet'], () => pick([['show', 'mark'], ['erase']])]),
    ],
  };
}

/** Outputs as the model gives them, with repeats dropped as a consumer would drop them. Throws if a repeat differs. */
export function deduplicated(outputs) {
  const byId = new Map();
  for (const { value, ...rest } of outputs) {
    const output = { ...rest, value: value[0] === 'rejected' ? value.slice(0, 4) : value };
    const earlier = byId.get(output.id) ?? output;
    if (JSON.stringify(earlier) !== JSON.stringify(output))
      throw new Error(`Two outputs differ, and have the id ${output.id}.`);
    byId.set(output.id, earlier);
  }
  return [...byId.values()];
}
