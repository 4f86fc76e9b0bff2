import { expect, onTestFinished, test, vi } from 'vitest';
import { puts, START_MS, startCore, stateOf } from '../../../test/model/core.js';
import { LIMITS, MIB } from '../../base/limits.js';
import type { Session } from '../../state/session.js';
import { WriteLock } from './write-lock.js';

const COMMIT = { type: 'commit' };
const ROLLBACK = { type: 'rollback' };
const GET = { type: 'get', state: 's', key: '0' };
const value = 'x'.repeat(MIB);
const outcomes = (answers) => answers.map(({ reason, type }) => reason ?? type);

async function owned(fields = {}, ops = []) {
  const core = await startCore([stateOf('s', fields)]);
  await core.pipeline(ops);
  const { owner } = await core.claim();
  let session: Session;
  const { begin } = WriteLock.prototype;
  const spy = vi.spyOn(WriteLock.prototype, 'begin').mockImplementation(function (purpose) {
    const transaction = begin.call(this, purpose);
    session = transaction.session;
    return transaction;
  });
  onTestFinished(() => spy.mockRestore());
  const heldBytes = () => session.kv.sizeBytes;
  return { core, heldBytes, run: (...ops) => core.asOwner(owner, ops) };
}

test('a transaction times out after 60 s, and lets go of the store at once', async () => {
  const { core, run } = await owned();
  await run(...puts('s', 1));
  core.clock.advance(LIMITS.transactionMs - 1);
  expect(outcomes(await run(GET))).toEqual(['entry']);
  core.clock.advance(1);
  await core.store.withLock(() => {});
  expect(outcomes(await run(COMMIT, COMMIT, ROLLBACK, GET))).toEqual([
    'TRANSACTION_TIMEOUT',
    'TRANSACTION_FAILED',
    'done',
    'done',
  ]);
});

test('an owner that has committed, or only polls, never times out', async () => {
  const { core, run } = await owned();
  await run(...puts('s', 1), COMMIT, { type: 'pollEvents' });
  core.clock.advance(2 * LIMITS.transactionMs);
  expect(outcomes(await run(GET))).toEqual(['entry']);
});

test.each([
  ['plain', {}],
  ['renewing', { updateType: 'on-read-and-write' }],
])('an owner that did one %s get holds neither the clock nor its timers', async (_name, ttl) => {
  const timer = { timeDomain: 'processing', timeMs: START_MS + 2000 };
  const { core, run } = await owned({ ttl: { ttlMs: 1000, ...ttl } }, [
    ...puts('s', 1),
    { type: 'setTimer', key: 'k', ...timer },
  ]);
  expect(outcomes(await run(GET))).toEqual(['entry']);
  core.clock.advance(4000);
  expect(outcomes(await core.execute([GET]))).toEqual(['done']);
  expect((await run({ type: 'pollEvents' }))[0].events).toMatchObject([{ timer }]);
  core.clock.advance(2 * LIMITS.transactionMs);
  expect(outcomes(await run(...puts('s', 1), COMMIT))).toEqual(['done', 'done']);
});

test('a get and the put that follows it see one time, and the put holds the clock', async () => {
  const { core, run } = await owned({ ttl: { ttlMs: 100 } }, puts('s', 1));
  await run(GET);
  core.clock.advance(200);
  await run(...puts('s', 1));
  core.clock.advance(4000);
  expect(outcomes(await core.execute([GET]))).toEqual(['entry']);
  expect((await run(GET))[0].entry.timestampMs).toBe(START_MS);
});

test('a transaction holds 32 MiB, however often it rewrites a key', async () => {
  const { core, run } = await owned();
  const answers = await run(...puts('s', 31, { value }), ...puts('s', 32, { value }), ROLLBACK, GET);
  expect(outcomes(answers)).toEqual([...Array(62).fill('done'), 'TOO_LARGE', 'done', 'done']);
  expect(core.store.context.openTransactions.sizeBytes).toBe(0);
});

test("the server's budget for transactions refuses, and is given back", async () => {
  const { core, run } = await owned();
  const budget = core.store.context.openTransactions;
  const othersBytes = LIMITS.openTransactionBytes - 1.5 * MIB;
  budget.sizeBytes = othersBytes;
  expect(outcomes(await run(...puts('s', 2, { value })))).toEqual(['done', 'LIMIT_REACHED']);
  expect(budget.sizeBytes).toBe(othersBytes);
});

const notifying = { notifyOnExpiry: true, ttl: { ttlMs: 10, disableBackground: true } };

test.each([
  ['reads', notifying, puts('s', 40).map(({ key }) => ({ ...GET, key }))],
  [
    'incremental cleanup',
    { ...notifying, ttl: { ...notifying.ttl, incrementalEntries: 9 } },
    Array(40).fill({ ...GET, key: 'k' }),
  ],
  ['polls', notifying, Array(5).fill({ type: 'pollEvents' })],
])('cleanup by %s neither fails a transaction nor grows it without bound', async (_name, fields, ops) => {
  const { core, heldBytes, run } = await owned(fields, puts('s', 40, { value }));
  core.clock.stepTo(core.clock.nowMs() + 10);
  expect(outcomes(await run(...ops))).not.toContain('TOO_LARGE');
  expect(heldBytes()).toBeLessThan(20 * MIB);
  expect(core.store.context.openTransactions.sizeBytes).toBe(heldBytes());
});

test('acknowledged expiries do not raise the limit of a transaction', async () => {
  const { core, run } = await owned(notifying, puts('s', 4, { value }));
  core.clock.stepTo(core.clock.nowMs() + 10);
  for (let polls = 0; polls < 4; polls++) {
    const [{ events }] = await run({ type: 'pollEvents', limit: 1 });
    await run({ type: 'ackEvents', tokens: [events[0].token] });
  }
  expect(outcomes(await run(...puts('s', 32, { value }))).indexOf('TOO_LARGE')).toBe(31);
});
