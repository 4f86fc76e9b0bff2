// An administrative call that arrives before the server has seen its store's owner go.
import { describe, expect, test, vi } from 'vitest';
import { OWNER_GRACE_MS } from '../../src/store/store.js';
import { reasonOf } from '../support/contents.js';
import { InProcessServer } from '../support/in-process.js';
import { testDirectory } from '../support/storage.js';

const store = 's';
const claim = { store, states: [{ name: 'v', value: {} }] };
const drop = (client) => client.call('DropStore', { store });

const CALLS = {
  DropStore: drop,
  DropState: (client) => client.call('DropState', { store, state: 'v' }),
  RelabelState: (client) => client.call('RelabelState', { store, state: 'v', codec: 'json' }),
  Sweep: (client) => client.call('Sweep', { store }),
  Open: (client) => client.call('Open', { store, states: [{ name: 'more', value: {} }] }),
  Restore: async (client) => client.restore({ store, replace: true }, await client.snapshot(store)),
  RestoreCheckpoint: async (client) => {
    await client.call('TakeCheckpoint', { store });
    return client.call('RestoreCheckpoint', { target: { store, replace: true }, sources: [{ store }] });
  },
};

/** Makes the call while an owner is connected, and returns once the server has met that owner. */
async function meetOwner(options, call) {
  const server = await InProcessServer.start(options);
  const owner = await server.client.own({ claim });
  const waits = vi.spyOn(server.host.registry.serving(store), 'waitUntilUnowned');
  const answer = call(server.client);
  const isWaiting = expect.poll(() => waits, { timeout: 30_000, interval: 5 }).toHaveBeenCalled();
  await Promise.race([answer, isWaiting]);
  return { server, owner, answer };
}

describe.each([
  ['without a repository', () => ({}), Object.keys(CALLS).filter((rpc) => rpc !== 'RestoreCheckpoint')],
  ['with a repository', () => ({ repository: testDirectory() }), Object.keys(CALLS)],
])('%s', (_where, options, rpcs) => {
  test.each(rpcs)('%s waits for an owner that is going', async (rpc) => {
    const { server, owner, answer } = await meetOwner(options(), CALLS[rpc]);
    server.clock.advance(OWNER_GRACE_MS - 1);
    owner.call.cancel();
    await expect(answer).resolves.toBeDefined();
  });

  test.each(rpcs)('%s is refused by an owner that stays, and does not disturb it', async (rpc) => {
    const { server, owner, answer } = await meetOwner(options(), CALLS[rpc]);
    server.clock.advance(OWNER_GRACE_MS);
    expect(await reasonOf(answer)).toBe('STORE_OWNED');
    expect(await owner.run({ commit: {} })).toEqual([{}]);
  });
});

test.each(['DropStore', 'DropState'])(
  'a %s that waits holds up no claim, and gives way to it',
  async (rpc) => {
    const { server, answer } = await meetOwner({}, CALLS[rpc]);
    const reason = reasonOf(answer);
    await server.client.own({ claim });
    expect(await reason).toBe('STORE_OWNED');
  },
);

test('an owner that a shutdown cuts off has not left, so its store stays', async () => {
  const { server, answer } = await meetOwner({}, drop);
  const reason = reasonOf(answer);
  await server.restart();
  expect(await reason).toBe('STORE_OWNED');
  expect((await server.client.call('ListStores')).stores).toEqual([store]);
});
