import { seededRandom } from '../support/seeded-random.js';
import type { RecordSpec, Run, Script, StateSpec } from './script.js';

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
