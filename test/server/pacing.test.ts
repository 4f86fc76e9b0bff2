import { expect, onTestFinished, test, vi } from 'vitest';
import { areRequestsComing } from '../../src/base/concurrency/pacer.js';
import { InProcessServer } from '../support/in-process.js';

const entry = { state: 'v', key: Buffer.from('k') };
const store = 's';
const operations = [{ ...entry, put: {} }];
let nowMs = 0;

/** Time stands still during the call, so the test does not depend on how long it takes. */
async function countsAsTraffic(call) {
  const { client } = await InProcessServer.start();
  await client.call('Open', { store, states: [{ name: 'v', value: {} }] });
  nowMs = Math.max(nowMs, performance.now()) + 1000;
  const frozen = vi.spyOn(performance, 'now').mockReturnValue(nowMs);
  onTestFinished(() => frozen.mockRestore());
  expect(areRequestsComing()).toBe(false);
  await call(client);
  return areRequestsComing();
}

test.each([
  ['GetValue', entry],
  ['PutValue', entry],
  ['ClearValue', entry],
  ['Scan', { state: 'v' }],
  ['DescribeKey', { key: entry.key }],
  ['Execute', { operations }],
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
