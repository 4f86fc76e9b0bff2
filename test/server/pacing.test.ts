import { expect, test } from 'vitest';
import { systemClock } from '../../src/base/clock.js';
import { Pacer } from '../../src/base/concurrency/pacer.js';
import { InProcessServer } from '../support/in-process.js';

const entry = { state: 'v', key: Buffer.from('k') };
const store = 's';
const operations = [{ ...entry, put: {} }];

/** The pacer's time stands still, so the test does not depend on how long the call takes. */
async function countsAsTraffic(call) {
  const pacer = new Pacer({ ...systemClock, monotonicMs: () => 0 });
  const { client } = await InProcessServer.start({ pacer });
  await client.call('Open', { store, states: [{ name: 'v', value: {} }] });
  expect(pacer.areRequestsComing).toBe(false);
  await call(client);
  return pacer.areRequestsComing;
}

test.each([
  ['GetValue', entry],
  ['PutValue', entry],
  ['ClearValue', entry],
  ['Scan', { state: 'v' }],
  ['DescribeKey', { key: entry.key }],
  ['Execute', { operations }],
  ['Lookup', { stores: [store], operations: [{ ...entry, get: {} }] }],
])('background jobs give way to %s', async (name, request) => {
  expect(await countsAsTraffic((client) => client.call(name, { store, ...request }))).toBe(true);
});

test.each([
  ['Pipeline', { store }],
  ['Own', { claim: { store } }],
])('background jobs give way to %s', async (name, request) => {
  const call = (client) =>
    client
      .stream(name)
      .send({ ...request, operations })
      .finish();
  expect(await countsAsTraffic(call)).toBe(true);
});

test.each(['DescribeStore', 'Sweep', 'Verify'])('%s slows no job, not even its own', async (name) => {
  expect(await countsAsTraffic((client) => client.call(name, { store }))).toBe(false);
});
