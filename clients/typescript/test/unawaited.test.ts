import * as ebb from '@ebbstore/client';
import { beforeAll, expect, test } from 'vitest';
import { failsWith, useServer } from './fixture.js';
import { linkModules, runProgram } from './manual.js';

const it = useServer();
const inEventTime = { time: 'event', ttl: 10 } as const;
const states = {
  v: ebb.valueState(ebb.json(), inEventTime),
  list: ebb.listState(ebb.json(), inEventTime),
  map: ebb.mapState(ebb.string(), ebb.json(), inEventTime),
  sum: ebb.reducingState('sum', inEventTime),
  word: ebb.customReducingState(ebb.string(), (a, b) => a + b, inEventTime),
};
const [LATE, TIMELY] = [{ eventTimeMs: 5 }, { eventTimeMs: 200 }];
const counting = (count) => ({ metadata: expect.objectContaining({ count: String(count) }) });

beforeAll(() => linkModules(it.server.directory));

async function openAt100(client = it.client) {
  const store = await client.open(it.name(), states);
  await store.advanceWatermark(100);
  return store;
}

function writeLate(target) {
  target.v.put('late', 1, LATE).catch(() => {});
  target.list.append('late', 1, LATE).finally(() => {});
  target.list.replace('late', [1], LATE);
  target.map.put('late', 'm', 1, LATE);
  target.sum.add('late', 1, LATE);
}

test('flush reports the late writes that nobody looked at, once', async () => {
  const store = await openAt100();
  writeLate(store);
  await failsWith(store.flush(), 'LATE_WRITE', counting(5));
  const lookedAtLater = store.v.put('late', 1, LATE);
  expect(await store.sum.add('late', 1, LATE).catch(() => 0)).toBeUndefined();
  expect(await lookedAtLater).toBe('late');
  store.v.put('k', 1, TIMELY);
  store.v.put('k', 2, { ...TIMELY, ifAbsent: true });
  await store.flush();
});

test('close reports them, and closes all the same', async () => {
  const client = ebb.connect(it.server.address);
  writeLate(await openAt100(client));
  await failsWith(client.close(), 'LATE_WRITE', counting(5));
  await failsWith(client.admin.listStores(), 'CLOSED');
  await client.close();
});

test('a batch reports those that it does not return, and has stored the rest', async () => {
  const store = await openAt100();
  expect(await store.batch((batch) => [batch.v.put('late', 1, LATE)])).toEqual(['late']);
  const batch = store.batch((batch) => {
    writeLate(batch);
    batch.v.put('k', 1, TIMELY);
  });
  await failsWith(batch, 'LATE_WRITE', { ...counting(5), message: expect.stringContaining('was committed') });
  expect(await store.v.get('k')).toBe(1);
});

test('a commit reports those of its own transaction, and has stored the rest', async () => {
  const reader = await openAt100();
  const owner = await it.client.own(reader.name, states);
  const transaction = owner.transaction(async () => {
    writeLate(owner);
    owner.word.add('late', 'a', LATE);
    await owner.word.get('late');
    expect(await owner.word.add('late', 'a', LATE)).toBeUndefined();
    owner.v.put('k', 1, TIMELY);
  });
  await failsWith(transaction, 'LATE_WRITE', {
    ...counting(6),
    message: expect.stringContaining('was committed'),
  });
  expect(await reader.v.get('k')).toBe(1);
  writeLate(owner);
  await owner.rollback();
  const first = owner.commit();
  writeLate(owner);
  await Promise.all([first, failsWith(owner.commit(), 'LATE_WRITE', counting(5))]);
  await owner.release();
});

test.each([
  ['failed', `store.v.put('k', 1); await store.flush();`, 'EVENT_TIME_REQUIRED'],
  ['late', `store.v.put('k', 1, { eventTimeMs: 5 });`, 'LATE_WRITE'],
])('a %s write that nothing else reports ends the program with its error', async (_name, code, reason) => {
  const program = `
    import { connect, json, valueState } from '@ebbstore/client';
    const states = { v: valueState(json(), { time: 'event', ttl: 10 }) };
    const store = await connect(process.env.EBBSTORE_ADDRESS).open('${(await openAt100()).name}', states);
    ${code}`;
  await expect(runProgram(program, it.server.directory, it.server.address)).rejects.toMatchObject({
    code: 1,
    stderr: expect.stringContaining(reason),
  });
});
