// Reads that a worker answers from memory. `getEntry` always asks the server, and so is the judge.
import {
  arraySource,
  bytes,
  createWorker,
  defineJob,
  json,
  mapState,
  testJob,
  valueState,
} from '@ebbstore/client';
import { expect, test } from 'vitest';
import { useServer } from '../../clients/typescript/test/fixture.js';
import { seededRandom } from '../support/seeded-random.js';

const it = useServer();
const OVERSIZED = Buffer.alloc(4 << 20);
const states = {
  plain: valueState(bytes()),
  renewed: valueState(bytes(), { ttl: '1h', renew: 'read-and-write' }),
  map: mapState({ encode: (textOrBytes) => textOrBytes, decode: String }, bytes(), {
    ttl: '1h',
    renew: 'never',
  }),
  timed: valueState(bytes(), { time: 'event', ttl: 20 }),
};
// Text and bytes for one key, and two keys that read as the same text.
const KEYS = ['a', Buffer.from('a'), Buffer.of(0xfe), Buffer.of(0xff), '\ufffd', ''];
const PLACES = [undefined, '', 'x', Buffer.from('x'), 'xy'];
const VERBS = 'get get get get put put put put ifAbsent large remove clear'.split(' ');

async function outputsOf(job, records, options = {}) {
  const outputs = [];
  const sink = { write: (batch) => void outputs.push(...batch.map(({ value }) => value)) };
  const sources = { in: arraySource(records) };
  await createWorker(it.client, job, { store: it.name(), sources, sink, ...options }).run();
  return outputs;
}

const jobOf = (declared, onRecord, more = {}) =>
  defineJob(declared)
    .input('in', { decode: ({ value }) => value, key: ({ key = 'k' }) => key, onRecord, ...more })
    .onRejected(({ reason, record }, { emit }) => emit(`${reason} ${record.offset}`));

test('seeded operations give the results of the server', async () => {
  const draw = seededRandom(1);
  const pick = (choices) => choices[draw(choices.length)];
  const records = Array.from({ length: 200 }, (_, index) => ({
    key: pick(KEYS),
    time: index - draw(40),
    steps: Array.from({ length: 6 }, () => ({
      verb: draw(60) === 0 ? 'erase' : index % 80 === 40 && draw(2) === 0 ? 'oversized' : pick(VERBS),
      name: pick(Object.keys(states)),
      namespace: pick(PLACES),
      mapKey: pick(PLACES.slice(1)),
      value: `${draw(1000)}`,
    })),
  }));
  const run = (read, options) => {
    const onRecord = async ({ steps }, { state, emit, erase }) => {
      for (const { verb, name, namespace, mapKey, value } of steps) {
        const [handle, at] = [state[name], name === 'map' ? [mapKey] : []];
        const reused = Buffer.from(verb === 'large' ? value.repeat(12_000) : value);
        if (verb === 'erase') await erase();
        else if (verb === 'get') {
          const found = await read(handle, [...at, { namespace }]);
          emit(found && `${found.length} ${found.subarray(0, 4)}`);
          found?.fill(0);
        } else if (verb === 'remove' && name === 'map') handle.remove(mapKey, { namespace });
        else if (verb === 'remove' || verb === 'clear') handle.clear({ namespace });
        else
          handle.put(...at, verb === 'oversized' ? OVERSIZED : reused, {
            namespace,
            ifAbsent: verb === 'ifAbsent',
          });
        reused.fill(0);
      }
    };
    return outputsOf(jobOf(states, onRecord, { time: ({ time }) => time, disorder: 40 }), records, options);
  };
  const expected = await run(async (handle, at) => (await handle.getEntry(...at))?.value);
  expect(expected.filter(Boolean).length).toBeGreaterThan(80);
  expect(expected).toContain('oversized 40');
  for (const commitRecords of [7, 1000]) {
    expect(await run((handle, at) => handle.get(...at), { commitRecords })).toEqual(expected);
  }
});

test("a busy key's reads stay off the wire, until a commit lets time pass", async () => {
  const job = jobOf({ count: valueState(json(), { ttl: 10 }) }, async (_record, { state, emit }) => {
    const count = ((await state.count.get()) ?? 0) + 1;
    state.count.put(count);
    emit(count);
  });
  const store = it.name();
  const records = Array(500).fill({});
  expect((await outputsOf(job, records, { store, commitEvery: '1h' })).at(-1)).toBe(500);
  const { operations } = await it.client.admin.describeSkew(store, 'count');
  expect(operations).toBeLessThan(600n);

  const harness = await testJob(it.client, job);
  expect([await harness.send('in', {}), await harness.send('in', {})]).toEqual([[1], [2]]);
  await harness.advanceClock(10);
  expect(await harness.send('in', {})).toEqual([1]);
  await harness.close();
});

test('a handler that throws over what an oversized record wrote is not held to it', async () => {
  const job = jobOf(
    { mark: valueState(json()), blob: valueState(bytes()) },
    async ({ isHuge }, { state, emit }) => {
      if (await state.mark.get()) throw new Error('It saw a write that is undone.');
      emit('clean');
      if (!isHuge) return;
      state.mark.put(true);
      state.blob.put(OVERSIZED);
    },
  );
  expect(await outputsOf(job, [{ isHuge: true }, {}])).toEqual(['oversized 0', 'clean']);
});
