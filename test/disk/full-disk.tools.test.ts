import { createCipheriv } from 'node:crypto';
import { readdirSync, rmSync, statfsSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { status } from '@grpc/grpc-js';
import { describe, expect, test } from 'vitest';
import { KIB, MIB } from '../../src/base/limits.js';
import { bytes, COMMIT, Fixture, get, put, ROLLBACK, STATES, summary } from '../server/fixture.js';
import { InProcessServer } from '../support/in-process.js';
import { testDirectory } from '../support/storage.js';
import { canMount, smallDisk } from './small-disk.js';

const DISK_FULL = { reason: 'DISK_FULL', code: status.RESOURCE_EXHAUSTED };
const PATIENTLY = { timeout: 60_000, interval: 50 };
const DAY_MS = 86_400_000;

/** Bytes that do not compress, and follow from the number. */
const noise = (number, sizeBytes) =>
  createCipheriv('aes-128-ctr', Buffer.alloc(16, `${number} `), Buffer.alloc(16)).update(
    Buffer.alloc(sizeBytes),
  );
const clear = (key) => ({ state: 'value', key: bytes(key), clear: {} });
const range = (from, count) => Array.from({ length: count }, (_, index) => from + index);
const freeBytes = (path) => statfsSync(path).bavail * statfsSync(path).bsize;

async function serverOn(disk) {
  const directory = testDirectory();
  symlinkSync(disk, join(directory, 'data'));
  return Fixture.forTest({ directory });
}

/** Numbered values in one store, written in batches of about 256 KiB. */
class Values {
  acknowledged = 0;
  private readonly batch: number;

  constructor(
    private readonly server,
    readonly store: string,
    private readonly valueBytes: number,
  ) {
    this.batch = Math.ceil((256 * KIB) / (valueBytes + 150));
  }

  async add() {
    const puts = range(this.acknowledged, this.batch).map((number) => ({
      ...put(`${number}`, noise(number, this.valueBytes)),
      ttlMs: DAY_MS,
    }));
    await this.server.client.execute(this.store, ...puts);
    this.acknowledged += this.batch;
  }

  async addUntilRefused() {
    for (;;) await this.add();
  }

  /** Flushes give a little room back, so this goes on until one gives none. */
  async fill() {
    for (let before = -1; before < this.acknowledged; ) {
      before = this.acknowledged;
      await expect(this.addUntilRefused()).rejects.toMatchObject(DISK_FULL);
      expect(await this.server.client.call('Verify', { store: this.store })).toEqual({ problems: [] });
    }
  }

  async expectKept() {
    for (let from = 0; from < this.acknowledged; from += this.batch) {
      const numbers = range(from, this.batch);
      const results = await this.server.client.execute(
        this.store,
        ...numbers.map((number) => get(`${number}`)),
      );
      const lost = numbers.filter(
        (number, at) => !results[at].entry?.value.equals(noise(number, this.valueBytes)),
      );
      expect(lost).toEqual([]);
    }
  }
}

const onceItWorks = (call) => expect.poll(() => call().then(() => true), PATIENTLY).toBe(true);

describe.skipIf(!canMount)(
  'on a small file system (needs `unshare`, and user namespaces)',
  { timeout: 300_000 },
  () => {
    test('a full disk refuses new data, serves all else, and takes writes again after a mass expiry', async () => {
      const disk = await smallDisk(64);
      const fixture = await serverOn(disk);
      const [store, owned, doomed] = [
        await fixture.newStore(),
        await fixture.newStore(),
        await fixture.newStore(),
      ];
      const owner = await fixture.client.own({ claim: { store: owned } });
      const timer = { key: bytes('k'), setTimer: { timeMs: 0, timeDomain: 'TIME_DOMAIN_PROCESSING' } };
      await owner.run(put('k', 'v'), put('erased', 'v'), timer, COMMIT);
      const snapshot = await fixture.client.snapshot(owned);
      const values = new Values(fixture, store, 3000);
      await values.fill();
      expect(freeBytes(disk) / MIB).toSatisfy((freeMib) => freeMib > 2 && freeMib < 10);
      // Another program takes whatever is left above the reserve.
      writeFileSync(join(disk, 'other'), Buffer.alloc(Math.max(0, freeBytes(disk) - 6 * MIB)));
      await expect(fixture.newStore()).rejects.toMatchObject(DISK_FULL);
      await expect(fixture.client.snapshot(owned)).rejects.toMatchObject(DISK_FULL);
      await expect(fixture.client.restore({ store: 'copy' }, snapshot)).rejects.toMatchObject(DISK_FULL);
      const adding = [
        put('new', 'v'),
        { state: 'sum', add: { int64Value: 1 } },
        { state: 'list', append: { values: [bytes('v')] } },
        { state: 'list', replace: { values: [bytes('v')] } },
        timer,
      ];
      for (const operation of adding) {
        expect(summary(await owner.run(clear('k'), operation, ROLLBACK))).toEqual([
          'done',
          'DISK_FULL',
          'done',
        ]);
      }
      const [kept, polled] = await owner.run(get('k'), { pollEvents: { limit: 1 } });
      const freeing = [
        { ackEvents: { tokens: [polled.events.events[0].token] } },
        clear('k'),
        { state: 'list', replace: {} },
        { key: bytes('erased'), eraseKey: {} },
        { setPosition: { source: 'input', offset: 1 } },
        COMMIT,
      ];
      expect(summary([kept, ...(await owner.run(...freeing))])).toEqual(['v', ...freeing.map(() => 'done')]);
      await fixture.client.call('DropStore', { store: doomed });
      expect((await fixture.client.call('ListStores')).stores).toEqual([store, owned]);

      await fixture.server.stop('SIGKILL');
      await fixture.resume();
      await values.expectKept();
      expect(await fixture.read(store, `${values.acknowledged}`)).toEqual(['done']);
      await fixture.client.execute(store, { setClock: { timeMs: DAY_MS } });
      await expect.poll(() => freeBytes(disk), PATIENTLY).toBeGreaterThan(48 * MIB);
      await fixture.client.restore({ store: 'copy' }, snapshot);
      await values.add();
      expect(fixture.server.logs.filter(({ level }) => level === 'error' || level >= 50)).toEqual([]);
    });

    test('deleting less than a compaction would need lets the store reuse its own pages', async () => {
      const fixture = await serverOn(await smallDisk(32));
      const values = new Values(fixture, await fixture.newStore(), 12_000);
      await values.fill();
      const { store, acknowledged } = values;
      await fixture.client.execute(store, ...range(0, acknowledged / 4).map((number) => clear(`${number}`)));
      await expect(fixture.client.call('Compact', { store })).rejects.toMatchObject(DISK_FULL);
      await values.fill();
      expect(values.acknowledged).toBeGreaterThan(1.1 * acknowledged);
    });

    test('overwrites of twice its size never fill it', async () => {
      const fixture = await serverOn(await smallDisk(32));
      const values = new Values(fixture, await fixture.newStore(), 50_000);
      for (let round = 0; round < 256; round++) {
        if (round % 16 === 0) values.acknowledged = 0;
        await values.add();
      }
      await values.expectKept();
    });

    test('a snapshot or a restore that outgrows the room is given up before it takes the reserve', async () => {
      const disk = await smallDisk(48);
      const fixture = await serverOn(disk);
      const values = new Values(fixture, await fixture.newStore(), 50_000);
      for (let round = 0; round < 50; round++) await values.add();
      const snapshot = await fixture.client.snapshot(values.store);
      for (let round = 0; round < 50; round++) await values.add();
      await expect(fixture.client.snapshot(values.store)).rejects.toMatchObject(DISK_FULL);
      await expect(fixture.client.restore({ store: 'copy' }, snapshot)).rejects.toMatchObject(DISK_FULL);
      expect(readdirSync(join(disk, 'scratch'))).toEqual([]);
      await values.add();
    });

    test('when another program takes the last byte, nothing is lost, and the server serves again', async () => {
      const disk = await smallDisk(32);
      const fixture = await serverOn(disk);
      const values = new Values(fixture, await fixture.newStore(), 1000);
      for (const restarts of [false, true]) {
        for (let round = 0; round < 3; round++) await values.add();
        // Verify flushes. What follows is then too little to start a flush, and is sure to be in the buffer.
        await fixture.client.call('Verify', { store: values.store });
        for (let round = 0; round < 3; round++) await values.add();
        expect(() => writeFileSync(join(disk, 'other'), Buffer.alloc(32 * MIB))).toThrow('ENOSPC');
        const refusal = { reason: expect.stringMatching(/DISK_FULL|STORAGE_FAILED/) };
        await expect(fixture.newStore()).rejects.toMatchObject(refusal);
        await expect(values.addUntilRefused()).rejects.toMatchObject(refusal);
        await expect(fixture.client.call('Verify', { store: values.store })).rejects.toMatchObject(refusal);
        if (restarts) {
          await fixture.server.stop('SIGKILL');
          await fixture.resume();
        }
        expect((await fixture.client.call('ListStores')).stores).toEqual([values.store]);
        rmSync(join(disk, 'other'));
        await onceItWorks(() => values.add());
        await values.expectKept();
      }
    });

    test('a store is dropped though the disk has no room for its last checkpoint', async () => {
      const server = await InProcessServer.start({ repository: testDirectory() });
      const disk = await smallDisk(64);
      await server.stop();
      rmSync(server.dataDirectory, { recursive: true });
      symlinkSync(disk, server.dataDirectory);
      await server.start();
      await server.client.call('Open', { store: 's', states: STATES });
      await server.client.execute('s', put('k', noise(0, 2 * MIB)));
      writeFileSync(join(disk, 'filler'), Buffer.alloc(freeBytes(disk) - 4 * MIB));
      await server.client.call('DropStore', { store: 's' });
      expect(server.host.registry.names).toEqual([]);
      expect(server.logs).toContainEqual(
        expect.objectContaining({
          msg: expect.stringContaining('a last checkpoint'),
          err: expect.objectContaining({ reason: 'DISK_FULL' }),
        }),
      );
    });

    test('copies that another server has superseded give way, and one that may be the newest stays', async () => {
      const repository = testDirectory();
      const [old, other] = [
        await InProcessServer.start({ repository }),
        await InProcessServer.start({ repository }),
      ];
      const disk = await smallDisk(64);
      await old.stop();
      rmSync(old.dataDirectory, { recursive: true });
      symlinkSync(disk, old.dataDirectory);
      await old.start();
      const claim = async ({ client }, store, ...operations) => {
        const owner = await client.own({ claim: { store, states: STATES } });
        await owner.run(...operations, COMMIT);
        if (store !== 'unpublished') await owner.finish();
      };
      for (const store of ['moved', 'returned']) await claim(old, store, put('k', noise(0, 2 * MIB)));
      await old.client.call('Open', { store: 'unpublished', states: STATES });
      for (const store of ['moved', 'returned', 'unpublished']) await claim(other, store, put('k', 'later'));
      await claim(old, 'returned');
      for (const store of ['moved', 'unpublished']) {
        await expect(old.host.takeCheckpoint(store, false)).rejects.toMatchObject({ reason: 'FENCED' });
      }
      const held = () => [readdirSync(join(disk, 'aside')).length, ...old.host.registry.names];
      expect(held()).toEqual([1, 'moved', 'returned', 'unpublished']);

      await old.client.call('Open', { store: 'growing', states: STATES });
      const values = new Values(old, 'growing', 50_000);
      for (; old.host.registry.has('moved'); old.clock.advance(100)) await values.add();
      expect(held()).toEqual([0, 'growing', 'returned', 'unpublished']);
      expect(old.host.disk).toMatchObject({ totalBytes: 64 * MIB, isFull: false });
    });
  },
);
