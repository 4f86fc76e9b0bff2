import { expect, test } from 'vitest';
import { bytes, put, reasonOf, storeContents } from '../support/contents.js';
import { InProcessServer } from '../support/in-process.js';

const STATES = [
  { name: 'v', value: {} },
  { name: 'l', list: {} },
  { name: 'told', map: {}, ttl: { ttlMs: 10, cleanup: { disableBackground: true } }, notifyOnExpiry: true },
  { name: 'rules', map: {}, scope: 'SCOPE_BROADCAST' },
];

async function opened() {
  const server = await InProcessServer.start();
  await server.client.call('Open', { store: 's', states: STATES, options: { manualClock: true } });
  return server;
}

/** Gives each key one of everything: entries, a queued expiry, an expired entry that is not queued yet, timers. */
async function populate(client, keys: string[]): Promise<void> {
  const each = (operations) =>
    client.execute('s', ...keys.flatMap((key) => operations.map((more) => ({ key: bytes(key), ...more }))));
  const told = (mapKey: string) => ({ state: 'told', put: { mapKey: bytes(mapKey), value: bytes('last') } });
  await each([told('queued')]);
  await client.execute(
    's',
    { setClock: { timeMs: 10 } },
    { pollEvents: {} },
    { state: 'rules', put: { mapKey: bytes('r') } },
  );
  await each([
    told('expired'),
    ...['', 'n'].map((namespace) => ({
      state: 'v',
      namespace: bytes(namespace),
      put: { value: bytes('x') },
    })),
    { state: 'l', append: { values: Array(40).fill(bytes('e')) } },
    ...[1, 2].map((timeDomain) => ({ namespace: bytes('n'), setTimer: { timeDomain, timeMs: 99 } })),
  ]);
  await client.execute('s', { setClock: { timeMs: 20 } });
}

async function shown(client, key: string) {
  const all = { entries: [], events: [], pages: 0 };
  let pageToken: Buffer | undefined;
  do {
    const page = await client.call('DescribeKey', { store: 's', key: bytes(key), pageToken });
    all.entries.push(...page.entries);
    all.events.push(...page.events);
    all.pages++;
    pageToken = page.nextPageToken;
  } while (pageToken?.length);
  return all;
}

const NEIGHBOURS = ['', 'user', 'user\0', 'user-100', 'user-1000'];

test("a key's entries, timers and queued expiries are shown, and no other key's", async () => {
  const { client } = await opened();
  await populate(client, NEIGHBOURS);
  const { entries, events } = await shown(client, 'user');
  expect(entries.map(({ state, namespace }) => `${state}/${namespace}`)).toEqual([
    'v/',
    'v/n',
    ...Array(40).fill('l/'),
  ]);
  expect(events.map(({ timer, expiry }) => timer?.timeDomain ?? `${expiry.entry.mapKey}`)).toEqual([
    'queued',
    'TIME_DOMAIN_PROCESSING',
    'TIME_DOMAIN_EVENT',
  ]);
});

test.each(NEIGHBOURS)(
  'erasing %j leaves nothing of it, makes no event, and spares the others',
  async (key) => {
    const { client } = await opened();
    await populate(client, NEIGHBOURS);
    const records = async () => (await storeContents(client, 's')).filter((line) => line.key !== undefined);
    const others = (await records()).filter((line) => line.key !== key || line.state === 'rules');

    const [{ erased }] = await client.execute('s', { key: bytes(key), eraseKey: {} });
    expect(erased).toMatchObject({ entries: '43', timers: '2', more: false });
    expect(await records()).toEqual(others);
    const [{ events }] = await client.execute('s', { pollEvents: {} });
    expect(events.events.filter((event) => event.key.equals(bytes(key)))).toEqual([]);
    await client.call('Sweep', { store: 's' });
    expect((await client.call('Verify', { store: 's' })).problems).toEqual([]);
  },
);

test('a key with very many namespaces and timers is shown and erased in pages', async () => {
  const { client } = await opened();
  const many = Array.from({ length: 4500 }, (_, index) => [
    put('v', 'k', 'x', { namespace: bytes(`${index}`) }),
    { key: bytes('k'), setTimer: { timeMs: 1000 + index } },
  ]);
  await client.execute('s', ...many.flat());
  const all = await shown(client, 'k');
  expect([all.entries.length, all.events.length, all.pages]).toEqual([4500, 4500, 2]);

  const erase = { key: bytes('k'), eraseKey: {} };
  expect((await client.execute('s', erase, erase, erase)).map(({ erased }) => erased.more)).toEqual([
    true,
    true,
    false,
  ]);
  expect(await shown(client, 'k')).toEqual({ entries: [], events: [], pages: 1 });
});

test('on a claimed store only the owner erases, and a rollback undoes it', async () => {
  const { client } = await opened();
  await client.execute('s', put('v', 'k', 'x'));
  const owner = await client.own({ claim: { store: 's' } });
  const erase = { key: bytes('k'), eraseKey: {} };
  expect(await reasonOf(client.execute('s', erase))).toBe('STORE_OWNED');
  await owner.run(erase, { rollback: {} });
  expect((await shown(client, 'k')).entries).toHaveLength(1);
  await owner.run(erase, { commit: {} });
  expect((await shown(client, 'k')).entries).toEqual([]);
});

test('skew shows the hottest keys, the largest collections and the shards', async () => {
  const { client, clock } = await opened();
  const append = (key: string, count = 1) => ({
    state: 'l',
    key: bytes(key),
    append: { values: Array(count).fill(bytes('e')) },
  });
  // A third of the traffic goes to one key, and the rest to 14,000 others.
  await client.execute(
    's',
    append('big', 9000),
    ...Array.from({ length: 21_000 }, (_, index) => append(index % 3 ? `${index}` : 'hot')),
  );
  const describe = () => client.call('DescribeSkew', { store: 's', state: 'l' });
  const skew = await describe();
  expect(`${skew.hotKeys[0].key}`).toBe('hot');
  expect(skew.hotKeys[0].operations / skew.operations).toBeCloseTo(1 / 3, 1);
  expect(skew.largestCollections.slice(0, 2).map(({ key, entries }) => `${key}:${entries}`)).toEqual([
    'big:9000',
    'hot:7000',
  ]);
  expect(skew.shardEntries.reduce((sum, count) => sum + Number(count), 0)).toBe(30_000);

  clock.advance(60_000);
  expect(Number((await describe()).operations)).toBe(Math.floor(skew.operations / 2));
  await client.execute('s', { key: bytes('hot'), eraseKey: {} });
  const { hotKeys, largestCollections } = await describe();
  expect([...hotKeys, ...largestCollections].map(({ key }) => `${key}`)).not.toContain('hot');
});
