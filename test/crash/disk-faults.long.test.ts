import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { status } from '@grpc/grpc-js';
import { expect, test } from 'vitest';
import { COMMIT, Fixture, put, summary } from '../server/fixture.js';
import { testDirectory } from '../support/storage.js';

const STORAGE_FAILED = { reason: 'STORAGE_FAILED', code: status.UNAVAILABLE };
const MIB = 1024 * 1024;

function onceRecovered(fixture, store, ...keys) {
  return expect.poll(() => fixture.read(store, ...keys), { timeout: 30_000, interval: 20 });
}

function flipped(bytes, at) {
  bytes[at] ^= 1;
  return bytes;
}

function fromLaterRelease(journal) {
  journal.writeUInt32BE(3, 4);
  journal.writeUInt32BE(crc32(journal.subarray(0, 12)), 12);
  return journal;
}

test('a damaged store is out of service and can be replaced, while the others go on', async () => {
  const damages = [
    ['data', () => undefined],
    ['data', (bytes) => bytes.subarray(0, 0)],
    ['data', (bytes) => bytes.subarray(0, 8192)],
    ['data', (bytes) => bytes.subarray(0, bytes.length / 2)],
    ['data', (bytes) => Buffer.alloc(bytes.length, 'garbage')],
    ['data', (bytes) => bytes.fill('garbage', bytes.length / 2)],
    ['journal', (bytes) => flipped(bytes, 40)],
    ['journal', fromLaterRelease, { reason: 'UNSUPPORTED_FORMAT', code: status.FAILED_PRECONDITION }],
  ];
  const fixture = await Fixture.forTest();
  const fill = async () => {
    const store = await fixture.newStore();
    await fixture.client.execute(
      store,
      ...Array.from({ length: 500 }, (_, key) => put(`${key}`, 'v'.repeat(100))),
    );
    // Verify flushes what came before it.
    await fixture.client.call('Verify', { store });
    for (const value of ['1', '2']) await fixture.client.execute(store, put('k', value));
    return store;
  };
  const [sound, ...damaged] = await Promise.all([0, ...damages].map(fill));
  await fixture.server.stop('SIGKILL');
  const stores = join(fixture.server.dataDirectory, 'stores');
  const pathOf = (directory, start) =>
    join(
      directory,
      readdirSync(directory).find((name) => name.startsWith(start)),
    );
  for (const [index, [file, damage]] of damages.entries()) {
    const path = pathOf(pathOf(stores, `${damaged[index]}.`), file);
    const bytes = damage(readFileSync(path));
    bytes ? writeFileSync(path, bytes) : rmSync(path);
  }
  await fixture.resume();

  for (const [index, store] of damaged.entries()) {
    const refusal = damages[index][2] ?? { reason: 'CORRUPT_STORE', code: status.DATA_LOSS };
    await expect(fixture.read(store, 'k')).rejects.toMatchObject(refusal);
    await expect(fixture.client.call('Open', { store })).rejects.toMatchObject(refusal);
  }
  await fixture.client.restore({ store: damaged[0], replace: true }, await fixture.client.snapshot(sound));
  expect(await fixture.read(damaged[0], 'k')).toEqual(['2']);
  await fixture.client.call('DropStore', { store: damaged[1] });
  expect((await fixture.client.call('Open', { store: damaged[1] })).created).toBe(true);
});

test('after a failed fsync the store recovers from disk, and the server lives', async () => {
  const faults = testDirectory();
  const preload = new URL('./failing-disk.mjs', import.meta.url);
  const fixture = await Fixture.forTest({
    env: { NODE_OPTIONS: `--import=${preload}`, FAULT_DIRECTORY: faults },
  });
  const { client } = fixture;
  const [shared, owned] = [await fixture.newStore(), await fixture.newStore()];
  const both = (value) => [put('a', value), put('b', value)];
  await client.execute(shared, ...both('1'));
  const owner = await client.own({ claim: { store: owned } });
  await owner.run(...both('1'), COMMIT);

  writeFileSync(join(faults, 'fdatasync'), '');
  await expect(client.execute(shared, ...both('2'))).rejects.toMatchObject(STORAGE_FAILED);
  const results = await client
    .stream('Pipeline')
    .send({ store: shared, operations: both('2') })
    .finish();
  expect(summary(results[0].results)).toEqual(['STORAGE_FAILED', 'STORAGE_FAILED']);
  expect(summary(await owner.run(...both('2'), COMMIT)).at(-1)).toBe('STORAGE_FAILED');
  await expect(owner.next()).rejects.toMatchObject(STORAGE_FAILED);
  rmSync(join(faults, 'fdatasync'));

  for (const store of [shared, owned]) {
    await onceRecovered(fixture, store, 'a', 'b').toBeOneOf([
      ['1', '1'],
      ['2', '2'],
    ]);
    expect(await client.call('Verify', { store })).toEqual({ problems: [] });
  }
  expect(await (await client.own({ claim: { store: owned } })).run(put('a', '3'), COMMIT)).toEqual([{}, {}]);

  writeFileSync(join(faults, 'fsync'), '');
  await expect(fixture.newStore()).rejects.toMatchObject({
    reason: 'DISK_FULL',
    code: status.RESOURCE_EXHAUSTED,
  });
  expect((await client.call('ListStores')).stores).toEqual([shared, owned]);
});

test('writes that the kernel refuses, in the journal or in a flush, lose nothing that was acknowledged', async () => {
  // No file may grow past 2 MiB, in the 512-byte blocks that POSIX counts.
  const fixture = await Fixture.forTest({ through: ['sh', '-c', 'ulimit -f 4096 && exec "$@"', 'sh'] });
  const { client, server } = fixture;
  const [store, other] = [await fixture.newStore(), await fixture.newStore()];
  await client.execute(store, put('a', '1'));
  const torn = client.execute(store, put('a', '2'), put('large', Buffer.alloc(3 * MIB)));
  await expect(torn).rejects.toMatchObject(STORAGE_FAILED);
  await onceRecovered(fixture, store, 'a', 'large').toEqual(['1', 'done']);

  const values = ['x', 'y'].map((letter) => letter.repeat(1.25 * MIB));
  await client.execute(store, put('0', values[0]));
  await client.call('Verify', { store });
  await client.execute(store, put('1', values[1]));
  await expect(client.call('Verify', { store })).rejects.toMatchObject(STORAGE_FAILED);
  await expect(fixture.read(store, 'a')).rejects.toMatchObject(STORAGE_FAILED);
  expect(await client.execute(other, put('k', 'v'))).toEqual([{}]);
  expect(await server.stop()).toBe(0);

  server.options.through = [];
  await fixture.resume();
  expect((await fixture.read(store, '0', '1')).join() === values.join()).toBe(true);
  expect(await fixture.client.call('Verify', { store })).toEqual({ problems: [] });
});
