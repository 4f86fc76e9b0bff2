import { customReducingState, json, valueState } from '@ebbstore/client';
import { expect, onTestFinished, test } from 'vitest';
import { failsWith, useServer } from './fixture.js';

const it = useServer();
const states = { v: valueState(json()), sum: customReducingState(json<number>(), (a, b) => a + b) };

async function newOwner() {
  const owner = await it.client.own(it.name(), states);
  onTestFinished(() => owner.abandon());
  return { owner, reader: await it.client.open(owner.name, states) };
}

function gate() {
  let open: () => void;
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

test('a transaction that throws does not undo one that waits', async () => {
  const { owner, reader } = await newOwner();
  const { open, opened } = gate();
  const first = owner.transaction(async () => {
    await owner.v.put('first', 1);
    await opened;
    owner.setPosition('s', 1);
  });
  const second = owner.transaction(() => {
    owner.v.put('second', 2);
    throw new Error('No');
  });
  const results = Promise.allSettled([first, second]);
  await reader.v.get('first');
  open();
  expect((await results).map(({ status }) => status)).toEqual(['fulfilled', 'rejected']);
  expect([await reader.v.get('first'), await reader.v.get('second')]).toEqual([1, undefined]);
});

test('concurrent transactions lose no update', async () => {
  const { owner, reader } = await newOwner();
  const count = () => owner.transaction(async () => owner.v.put('k', ((await owner.v.get('k')) ?? 0) + 1));
  await Promise.all(Array.from({ length: 20 }, count));
  expect(await reader.v.get('k')).toBe(20);
});

test('what comes from outside a running transaction is refused, and leaves it whole', async () => {
  const { owner, reader } = await newOwner();
  const { open, opened } = gate();
  const running = owner.transaction(() => owner.v.put('inside', 1).then(() => opened));
  const intrusions = [
    () => owner.v.put('outside', 1),
    () => owner.v.get('inside'),
    () => owner.sum.add('outside', 1),
    () => owner.eraseKey('inside'),
    () => owner.commit(),
    () => owner.rollback(),
  ];
  for (const intrude of intrusions) await failsWith(intrude(), 'TRANSACTION_CONFLICT');
  open();
  await running;
  expect([await reader.v.get('inside'), await reader.v.get('outside')]).toEqual([1, undefined]);
});

test('nesting is an error on one owner, and works across two', async () => {
  const [{ owner }, { owner: other, reader }] = [await newOwner(), await newOwner()];
  const nested = owner.transaction(() => other.transaction(() => owner.transaction(() => 1)));
  await failsWith(nested, 'TRANSACTION_CONFLICT', { message: expect.stringContaining('nest') });
  await other.transaction(() => owner.transaction(() => void other.v.put('k', 1)));
  expect(await reader.v.get('k')).toBe(1);
});

test('a transaction does not take over writes that are open', async () => {
  const { owner, reader } = await newOwner();
  await owner.v.put('k', 1);
  await failsWith(
    owner.transaction(() => Promise.reject(new Error('No'))),
    'TRANSACTION_CONFLICT',
  );
  await owner.commit();
  expect(await reader.v.get('k')).toBe(1);
  await owner.v.get('k');
  expect(await owner.transaction(() => owner.v.get('k'))).toBe(1);
});

test('work that outlives its transaction cannot write into the next', async () => {
  const { owner, reader } = await newOwner();
  const { open, opened } = gate();
  let straggler: Promise<unknown>;
  let followUp: Promise<unknown>;
  const failed = owner.transaction(() => {
    straggler = opened.then(() => owner.v.put('straggler', 1));
    followUp = straggler.catch(() => owner.transaction(() => owner.v.put('follow-up', 1)));
    throw new Error('No');
  });
  await expect(failed).rejects.toThrow('No');
  open();
  await failsWith(straggler, 'TRANSACTION_CONFLICT');
  await followUp;
  expect([await reader.v.get('straggler'), await reader.v.get('follow-up')]).toEqual([undefined, 1]);
});

test('a rollback that waits for a fold does not undo the next transaction', async () => {
  const { owner, reader } = await newOwner();
  owner.sum.add('k', 1);
  await Promise.all([owner.rollback(), owner.transaction(() => void owner.v.put('k', 1))]);
  expect([await reader.sum.get('k'), await reader.v.get('k')]).toEqual([undefined, 1]);
});
