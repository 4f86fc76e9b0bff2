// A state's bytes are never read under another codec or kind than they were written with.
import { expect, test } from 'vitest';
import { bytes, Fixture, summary } from './fixture.js';

const fixture = Fixture.shared();
const MAP = { map: {}, codec: 'json', mapKeyCodec: 'string' };
const MISMATCH = { reason: 'DESCRIPTOR_MISMATCH' };
let stores = 0;

const open = (store, state, update = false) =>
  fixture.client.call('Open', { store, states: [{ name: 's', ...state }], update });
const stored = async (store) => (await fixture.client.call('DescribeStore', { store })).states[0].state;
const getAs = (declared) => ({ state: 's', declared, get: { mapKey: bytes('k') } });

async function filled(state = MAP, value = '5') {
  const store = `codecs-${++stores}`;
  await open(store, state);
  await fixture.client.execute(store, { state: 's', put: { mapKey: bytes('k'), value: bytes(value) } });
  return store;
}

test.for([
  ['codec', { codec: 'cents' }, 'has codec "json", and not "cents".'],
  ['map key codec', { mapKeyCodec: 'json' }, 'has map_key_codec "string", and not "json".'],
])('another %s is refused while the state has entries, even with update', async ([, change, text]) => {
  const store = await filled();
  for (const update of [false, true]) {
    const error = await open(store, { ...MAP, ...change, ttl: { ttlMs: 9 } }, update).catch(
      (thrown) => thrown,
    );
    expect(error).toMatchObject(MISMATCH);
    expect(error.details).toContain(text);
    expect(error.details).toContain('ebbstore export');
    expect(error.details).not.toMatch(/update|ttl/);
  }
  await fixture.client.execute(store, { state: 's', clear: {} });
  await open(store, { ...MAP, ...change }, true);
  expect(await stored(store)).toMatchObject(change);
});

test('update changes the TTL of entries whose codecs have no names, and gives them none', async () => {
  const store = await filled({ map: {} });
  await open(store, { ...MAP, ttl: { ttlMs: 60_000 } }, true);
  expect(await stored(store)).toMatchObject({ codec: '', mapKeyCodec: '', ttl: { ttlMs: '60000' } });
});

test('a mismatch of the TTL names only the part that differs', async () => {
  const store = await filled({ ...MAP, ttl: { ttlMs: 60_000 } });
  await expect(open(store, { ...MAP, ttl: { ttlMs: 70_000 } })).rejects.toMatchObject({
    details: 'State "s" has ttl.ttl_ms "60000", and not "70000". Set `update` to change it.',
  });
});

test('RelabelState changes the names that it is given, and no bytes', async () => {
  const { client } = fixture;
  const store = await filled();
  await client.call('RelabelState', { store, state: 's', codec: 'json-v2' });
  expect(await stored(store)).toMatchObject({ codec: 'json-v2', mapKeyCodec: 'string' });
  expect(summary(await client.execute(store, getAs({ ...MAP, codec: 'json-v2' })))).toEqual(['5']);
  await expect(client.execute(store, getAs(MAP))).rejects.toMatchObject(MISMATCH);

  const owner = await client.own({ claim: { store } });
  const relabel = () => client.call('RelabelState', { store, state: 's', mapKeyCodec: '' });
  await expect(relabel()).rejects.toMatchObject({ reason: 'STORE_OWNED' });
  await owner.finish();
  await relabel();
  expect(await stored(store)).toMatchObject({ codec: 'json-v2', mapKeyCodec: '' });
});

test('only a map has a codec for map keys', async () => {
  const invalid = { reason: 'INVALID_DESCRIPTOR' };
  await expect(open('plain', { value: {}, mapKeyCodec: 'json' })).rejects.toMatchObject(invalid);
  await open('plain', { value: {} });
  const relabel = fixture.client.call('RelabelState', { store: 'plain', state: 's', mapKeyCodec: 'json' });
  await expect(relabel).rejects.toMatchObject(invalid);
});

test('a reader that stays connected is refused once a restore has changed the codec', async () => {
  const { client } = fixture;
  const store = await filled();
  const pipeline = client.stream('Pipeline');
  const read = async (declared) =>
    summary(await pipeline.send({ store, operations: [getAs(declared)] }).take(1));
  expect(await read(MAP)).toEqual(['5']);

  const cents = { ...MAP, codec: 'cents' };
  await client.restore({ store, replace: true }, await client.snapshot(await filled(cents, '500')));
  expect(await read(MAP)).toEqual(['DESCRIPTOR_MISMATCH']);
  await expect(client.call('Scan', { store, state: 's', declared: MAP })).rejects.toMatchObject(MISMATCH);
  expect(await read(cents)).toEqual(['500']);
  expect(await read({ map: {} })).toEqual(['500']);
  await pipeline.finish();
});

test('an add is refused once the state was declared again with another reducer', async () => {
  const { client } = fixture;
  const sum = { reducing: { reducer: 'REDUCER_SUM' } };
  await open('folded', sum);
  await client.call('DropState', { store: 'folded', state: 's' });
  await open('folded', { reducing: { reducer: 'REDUCER_MAX' } });
  const add = client.execute('folded', { state: 's', declared: sum, add: { int64Value: 1 } });
  await expect(add).rejects.toMatchObject({ ...MISMATCH, details: expect.stringContaining('kind.reducer') });
});

test('sources merge if one names no codec for map keys, but not if they name two', async () => {
  const { client } = fixture;
  const snapshotOf = async (mapKeyCodec) => {
    const store = `codecs-${++stores}`;
    await open(store, { ...MAP, mapKeyCodec });
    return client.snapshot(store);
  };
  await client.restore({ store: 'merged' }, await snapshotOf('string'), await snapshotOf(''));
  expect(await stored('merged')).toMatchObject({ codec: 'json', mapKeyCodec: '' });
  const clash = client.restore({ store: 'clash' }, await snapshotOf('string'), await snapshotOf('json'));
  await expect(clash).rejects.toMatchObject({ reason: 'SOURCES_CONFLICT' });
});
