import {
  existsSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import {
  appendTo,
  changesOf,
  contentOf,
  emptyStore,
  PART,
  testEngine,
  testFile,
  testWriteBuffers,
  writesOf,
} from '../../test/support/storage.js';
import { shuttingDown } from '../base/errors.js';
import { KIB } from '../base/limits.js';
import { HashedKey } from './hashed-key.js';
import { LmdbFile } from './lmdb/lmdb-file.js';
import { WriteBatch } from './memtable/write-batch.js';
import { segmentName } from './wal/segment-files.js';
import { WriteAheadLog } from './wal/write-ahead-log.js';

afterEach(() => vi.restoreAllMocks());

const FAILED = { reason: 'STORAGE_FAILED' };

/** A store whose journal has one segment for each commit, as a crash leaves it. */
async function crashedStore(...commits) {
  const directory = await emptyStore();
  const wal = new WriteAheadLog(directory, { first: 1, next: 1 }, (cause) => cause as Error);
  for (const commit of commits) {
    appendTo(wal, writesOf(commit));
    wal.endSegment();
  }
  await wal.close();
  return directory;
}

async function spyOnFsync() {
  const handle = await open(import.meta.filename);
  await handle.close();
  return vi.spyOn(Object.getPrototypeOf(handle), 'datasync');
}

describe('recovery', () => {
  const first = { a: '1', b: '1', c: null, d: '1' };

  test.each([0, 1, 2, 3, 4])(
    'restores the same content after a flush that stored %i of 4 writes',
    async (count) => {
      const directory = await crashedStore(first, { a: '2', b: null });
      const file = new LmdbFile(directory);
      await file.write([...writesOf({ c: '0', e: '0' }), ...writesOf(first).slice(0, count)]);
      await file.close();
      const engine = await testEngine(directory);
      expect(contentOf(engine)).toEqual({ a: '2', d: '1', e: '0' });
      await engine.flush();
      expect(contentOf(engine)).toEqual({ a: '2', d: '1', e: '0' });
      expect(readdirSync(directory).sort()).toEqual(['data.mdb', 'lock.mdb']);
    },
  );

  test('does not replay a flushed segment whose removal was lost', async () => {
    const directory = await crashedStore({ a: 'old' });
    const path = join(directory, segmentName(1));
    const segment = readFileSync(path);
    const engine = await testEngine(directory);
    engine.commit(changesOf({ a: null }));
    await engine.flush();
    await engine.close(shuttingDown());
    writeFileSync(path, segment);
    expect(contentOf(await testEngine(directory))).toEqual({});
  });

  test.each([1, 2])('refuses a journal without its segment %i, and keeps the rest', async (segment) => {
    const directory = await crashedStore({ a: '1' }, { a: '2' }, { a: '3' });
    rmSync(join(directory, segmentName(segment)));
    await expect(testEngine(directory)).rejects.toMatchObject({ reason: 'CORRUPT_STORE' });
    expect(readdirSync(directory)).toContain(segmentName(3));
  });
});

describe('durability', () => {
  test('commits share an fsync, and none is durable or in LMDB before that returns', async () => {
    const engine = await testEngine();
    engine.commit(changesOf({ a: '0' }));
    await engine.durable();
    let finish: () => void;
    const fsync = (await spyOnFsync()).mockReturnValue(new Promise((resolve) => (finish = resolve)));
    const flushWrite = vi.spyOn(LmdbFile.prototype, 'write');
    const answered = vi.fn(() => fsync.mock.calls.length);
    for (const name of 'abc') engine.commit(changesOf({ [name]: '1' }));
    void engine.durable().then(answered);
    const flushed = engine.flush();
    await vi.waitFor(() => expect(fsync).toHaveBeenCalled());
    expect([answered.mock.calls, flushWrite.mock.calls]).toEqual([[], []]);
    finish();
    await flushed;
    expect(answered).toHaveReturnedWith(1);
  });

  test.each([1, 2, 3, 4, 5, 6, 7])('when fsync %i fails, a whole prefix comes back', async (failing) => {
    const directory = await emptyStore();
    const engine = await testEngine(directory);
    let calls = 0;
    (await spyOnFsync()).mockImplementation(async () => {
      if (++calls === failing) throw new Error('EIO');
    });
    let acknowledged = 0;
    const run = async () => {
      for (let count = 1; ; count++) {
        engine.commit(changesOf({ a: `${count}`, b: `${count}` }));
        await engine.durable();
        acknowledged = count;
        if (count % 2 === 0) await engine.flush();
      }
    };
    await expect(run()).rejects.toMatchObject(FAILED);
    expect(await engine.failed).toMatchObject(FAILED);
    expect(() => engine.get(`${PART}a`)).toThrow(expect.objectContaining(FAILED));
    await engine.close(shuttingDown());
    const { a = '0', b = '0' } = contentOf(await testEngine(directory));
    expect(b).toBe(a);
    expect([acknowledged, acknowledged + 1]).toContain(Number(a));
  });

  test('a failed flush stops the engine, frees its buffers and loses nothing', async () => {
    const directory = await emptyStore();
    const writeBuffers = testWriteBuffers(64 * KIB);
    const engine = await testEngine(directory, writeBuffers);
    vi.spyOn(LmdbFile.prototype, 'write').mockRejectedValueOnce(new Error('EIO'));
    const value = 'x'.repeat(100 * KIB);
    engine.commit(changesOf({ a: value }));
    expect(await engine.failed).toMatchObject(FAILED);
    await writeBuffers.room(engine);
    await engine.close(shuttingDown());
    expect(contentOf(await testEngine(directory))).toEqual({ a: value });
  });
});

describe('after a flush', () => {
  async function flushedStore() {
    const directory = await emptyStore();
    const engine = await testEngine(directory);
    engine.commit(changesOf({ a: '1' }));
    await engine.flush();
    return { directory, engine };
  }

  test.runIf(existsSync('/proc/self/fd'))('no removed file stays open, holding its space', async () => {
    const { directory } = await flushedStore();
    const fdPaths = readdirSync('/proc/self/fd').map((fd) => `/proc/self/fd/${fd}`);
    const openFiles = fdPaths.filter(existsSync).map((path) => readlinkSync(path));
    expect(openFiles).toContain(join(directory, 'data.mdb'));
    expect(openFiles.filter((path) => path.startsWith(directory) && path.endsWith('(deleted)'))).toEqual([]);
  });

  test('the next write waits for one fsync', async () => {
    const { engine } = await flushedStore();
    const fsync = await spyOnFsync();
    engine.commit(changesOf({ a: '2' }));
    await engine.durable();
    expect(fsync).toHaveBeenCalledOnce();
  });

  test('a write that meets the start of the next file waits for its own fsync, and a read for none', async () => {
    const directory = await emptyStore();
    const engine = await testEngine(directory);
    engine.commit(changesOf({ a: '1' }));
    await engine.durable();
    const finishes = [];
    const fsync = (await spyOnFsync()).mockImplementation(
      () => new Promise((resolve) => finishes.push(resolve)),
    );
    const nextFsync = () => vi.waitUntil(() => finishes.shift(), { interval: 1 });
    const flushed = engine.flush();
    const finishOldFile = await nextFsync();
    await engine.durable();

    const answered = vi.fn();
    engine.commit(changesOf({ a: '2' }));
    const durable = engine.durable().then(answered);
    finishOldFile();
    (await nextFsync())();
    const finishWrite = await nextFsync();
    await flushed;
    expect(answered).not.toHaveBeenCalled();
    finishWrite();
    await durable;
    fsync.mockRestore();
    await engine.close(shuttingDown());
    expect(contentOf(await testEngine(directory))).toEqual({ a: '2' });
  });

  test('a close leaves no journal, and the next start loses nothing', async () => {
    const { directory, engine } = await flushedStore();
    await engine.close(shuttingDown());
    expect(readdirSync(directory).sort()).toEqual(['data.mdb', 'lock.mdb']);
    const next = await testEngine(directory);
    next.commit(changesOf({ b: '2' }));
    await next.close(shuttingDown());
    expect(contentOf(await testEngine(directory))).toEqual({ a: '1', b: '2' });
  });
});

describe('the write buffer manager', () => {
  test('lets a quiet store write a little while a busy one waits', async () => {
    const writeBuffers = testWriteBuffers(64 * KIB * KIB);
    const [busy, quiet] = [
      await testEngine(undefined, writeBuffers),
      await testEngine(undefined, writeBuffers),
    ];
    const heldPermits = [
      await writeBuffers.flushPermits.acquire(),
      await writeBuffers.flushPermits.acquire(),
    ];
    const kibWrittenTo = (engine) => {
      let count = 0;
      for (; writeBuffers.hasRoomFor(engine); count++)
        engine.commit(changesOf({ [count]: 'x'.repeat(16 * KIB) }));
      return 16 * count;
    };
    expect(kibWrittenTo(busy)).toBeGreaterThan(32 * KIB);
    expect(kibWrittenTo(quiet)).toSatisfy((kib) => kib > 0 && kib <= 2 * KIB);
    for (const release of heldPermits) release();
  });

  test('makes writers wait at its bound, over all stores, until flushes catch up', async () => {
    const writeBuffers = testWriteBuffers(1024 * KIB);
    const engines = [await testEngine(undefined, writeBuffers), await testEngine(undefined, writeBuffers)];
    const heldPermits = [
      await writeBuffers.flushPermits.acquire(),
      await writeBuffers.flushPermits.acquire(),
    ];
    let writtenKib = 0;
    for (; writeBuffers.hasRoomFor(engines[0]) && writtenKib <= 2048; writtenKib++) {
      engines[writtenKib % 2].commit(changesOf({ [writtenKib]: 'x'.repeat(KIB) }));
    }
    expect(writtenKib).toBeGreaterThan(400);
    expect(writtenKib).toBeLessThanOrEqual(1024);
    const admitted = vi.fn();
    const waiting = writeBuffers.room(engines[0]).then(admitted);
    await Promise.all(engines.map((engine) => engine.durable()));
    expect(admitted).not.toHaveBeenCalled();
    for (const release of heldPermits) release();
    await waiting;
    expect(engines.flatMap((engine) => Object.keys(contentOf(engine)))).toHaveLength(writtenKib);
  });

  test('keeps the journal of one hot key short', async () => {
    const directory = await emptyStore();
    const writeBuffers = testWriteBuffers(256 * KIB);
    const engine = await testEngine(directory, writeBuffers);
    for (let count = 0; count < 2000; count++) {
      await writeBuffers.room(engine);
      engine.commit(changesOf({ hot: 'x'.repeat(KIB) }));
    }
    await engine.close(shuttingDown());
    const journals = readdirSync(directory).filter((name) => name.startsWith('journal'));
    expect(journals.reduce((sum, name) => sum + statSync(join(directory, name)).size, 0)).toBeLessThan(
      300 * KIB,
    );
  });
});

describe('a flush that leaves the buffer in use', () => {
  test('sends no later read to LMDB, and overwrites take no more memory', async () => {
    const engine = await testEngine();
    const all = (text) =>
      changesOf(Object.fromEntries(Array.from({ length: 2000 }, (_, key) => [key, text])));
    engine.commit(all('one'));
    const { activeBytes } = engine;
    await engine.flush();
    const fileRead = vi.spyOn(LmdbFile.prototype, 'get');
    expect(engine.get(`${PART}7`).toString()).toBe('one');
    engine.commit(all('two'));
    expect([fileRead.mock.calls, engine.activeBytes]).toEqual([[], activeBytes]);
  });

  test('puts no overwrite in LMDB before the journal has it', async () => {
    const directory = await emptyStore();
    const writeBuffers = testWriteBuffers();
    const engine = await testEngine(directory, writeBuffers);
    engine.commit(changesOf({ a: '1' }));
    await engine.durable();
    const permits = [await writeBuffers.flushPermits.acquire(), await writeBuffers.flushPermits.acquire()];
    const flushed = engine.flush();
    await new Promise(setImmediate);
    (await spyOnFsync()).mockRejectedValue(new Error('EIO'));
    engine.commit(changesOf({ a: '2' }));
    for (const release of permits) release();
    await expect(flushed).rejects.toMatchObject(FAILED);
    await engine.close(shuttingDown());
    expect(contentOf(testFile(directory))).toEqual({});
  });
});

test('pages can be fetched while the file is flushed, reopened and closed', async () => {
  const engine = await testEngine(undefined, testWriteBuffers(8 * KIB));
  const keys = Array.from({ length: 500 }, (_, index) => HashedKey.of(PART + index));
  // A small file is not read ahead.
  engine.commit(WriteBatch.of([['part-z', Buffer.alloc(9 * KIB * KIB)]]));
  const fetched = vi.spyOn(LmdbFile.prototype, 'fetchPages');
  for (let round = 0; round < 10; round++) {
    engine.commit(changesOf({ [round]: 'x'.repeat(9 * KIB) }));
    await Promise.all([engine.fetchPages(keys), engine.flush(), engine.fetchPages(keys)]);
    engine.stopWriting();
  }
  expect(Object.keys(contentOf(engine))).toHaveLength(10);
  await Promise.all([engine.fetchPages(keys), engine.close(shuttingDown())]);
  expect(fetched).toHaveBeenCalled();
});

describe('a pin', () => {
  test('shows the moment of its call, although a flush from a buffer in use is under way', async () => {
    const engine = await testEngine();
    engine.commit(changesOf({ a: '1' }));
    engine.startFlush();
    const pinning = engine.pin();
    engine.commit(changesOf({ a: '2' }));
    expect(contentOf(await pinning)).toEqual({ a: '1' });
  });

  test('shows the moment of its call, whatever is written and flushed later', async () => {
    const engine = await testEngine();
    engine.commit(changesOf({ a: '1', b: '1' }));
    const pinning = engine.pin();
    engine.commit(changesOf({ a: '2', b: null, c: '2' }));
    await engine.flush();
    expect(contentOf(await pinning)).toEqual({ a: '1', b: '1' });
    expect(contentOf(engine)).toEqual({ a: '2', c: '2' });
  });

  test('fails with the reason for which its engine closed', async () => {
    const engine = await testEngine();
    const view = await engine.pin();
    await engine.close(shuttingDown());
    expect(() => view.get(PART)).toThrow(expect.objectContaining({ reason: 'SHUTTING_DOWN' }));
  });
});

describe('a key that is new to the store', () => {
  const key = HashedKey.of(`${PART}k`);

  function insert(engine) {
    const batch = new WriteBatch(engine);
    batch.reserve(key, 1, true).setByte(0, 49);
    engine.commit(batch);
  }

  test('never reaches the data file if it is removed before the flush', async () => {
    const engine = await testEngine();
    const written = [];
    const { write } = LmdbFile.prototype;
    vi.spyOn(LmdbFile.prototype, 'write').mockImplementation(function (writes, ...rest) {
      const all = [...writes];
      written.push(...all.map(([each]) => HashedKey.of(each).text).filter((text) => text.startsWith(PART)));
      return write.call(this, all, ...rest);
    });
    insert(engine);
    engine.commit(changesOf({ k: null, other: '1' }));
    await engine.flush();
    expect(written).toEqual([`${PART}other`]);
  });

  const STEPS = {
    nothing: () => {},
    'a flush': (engine) => engine.flush(),
    'the start of a flush': (engine) => engine.startFlush(),
    'a freeze': (engine) => engine.freeze(),
  };
  const names = Object.keys(STEPS);

  test.each(names.flatMap((first) => names.map((second) => [first, second])))(
    'stays removed after a put, %s, a removal, %s, a put and a removal',
    async (first, second) => {
      const directory = await emptyStore();
      const engine = await testEngine(directory);
      insert(engine);
      await STEPS[first](engine);
      engine.commit(changesOf({ k: null }));
      await STEPS[second](engine);
      insert(engine);
      expect(contentOf(engine)).toEqual({ k: '1' });
      engine.commit(changesOf({ k: null }));
      await engine.flush();
      await engine.close(shuttingDown());
      expect(contentOf(await testEngine(directory))).toEqual({});
    },
  );
});
