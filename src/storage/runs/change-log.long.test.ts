import { randomUUID } from 'node:crypto';
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { seededRandom } from '../../../test/support/seeded-random.js';
import {
  contentOf,
  emptyStore,
  PART,
  testDirectory,
  testWriteBuffers,
} from '../../../test/support/storage.js';
import { EbbError, shuttingDown } from '../../base/errors.js';
import { Slice } from '../../base/slices/slice.js';
import { Engine } from '../engine.js';
import { HashedKey } from '../hashed-key.js';
import { WriteBatch } from '../memtable/write-batch.js';
import { mergeRuns } from './merge.js';
import { readRunAt } from './run-file.js';
import { RunWorkers } from './run-workers.js';

class Subject {
  engine: Engine;
  isFull = false;
  readonly runWorkers = new RunWorkers({
    checkScratch: () => {
      if (this.isFull) throw new EbbError('DISK_FULL', 'full');
    },
  });

  static async start() {
    const subject = new Subject(await emptyStore());
    await subject.open();
    onTestFinished(() => subject.engine.close(shuttingDown()).then(() => subject.runWorkers.close()));
    return subject;
  }

  constructor(public directory: string) {}

  async open(keepsLog = true) {
    const runWorkers = keepsLog ? this.runWorkers : undefined;
    this.engine = await Engine.open(this.directory, testWriteBuffers(), { runWorkers });
  }

  async restart(keepsLog = true) {
    await this.engine.close(shuttingDown());
    await this.open(keepsLog);
  }

  write(changes: Record<string, string | null>) {
    const batch = new WriteBatch(this.engine);
    for (const [name, text] of Object.entries(changes)) {
      const key = HashedKey.of(PART + name);
      if (text === null) batch.delete(key);
      else batch.reserve(key, text.length, !batch.find(key)).setBytes(0, Slice.of(Buffer.from(text)));
    }
    this.engine.commit(batch);
  }

  async cut() {
    const cut = randomUUID();
    await this.engine.changes.cut(cut);
    return cut;
  }

  async delta() {
    const changes = {};
    const { path } = await this.engine.changes.delta();
    for await (const batch of mergeRuns([readRunAt(path)], false))
      for (const { key, value } of batch)
        changes[key.latin1().slice(PART.length)] = value?.toString() ?? null;
    return changes;
  }

  async since(cut: string) {
    if (!(await this.engine.changes.resumeFrom(cut))) return 'unknown';
    await this.cut();
    return this.delta();
  }

  get files() {
    return readdirSync(join(this.directory, 'changes'));
  }
}

test.each([1, 2, 3])(
  'a delta leads exactly from its cut to the next, whatever came between (seed %i)',
  async (seed) => {
    const random = seededRandom(seed);
    const subject = await Subject.start();
    const write = () =>
      subject.write(
        Object.fromEntries(
          Array.from({ length: 3 }, () => [random(30), random(2) ? null : `${random(1e6)}`]),
        ),
      );
    const disturb = async () => {
      for (let left = random(5); left > 0; left--) {
        write();
        const event = random(8);
        if (event < 2) await subject.engine.flush();
        if (event === 2) subject.engine.freeze();
        if (event === 3) await subject.restart();
      }
    };
    let last = { cut: await subject.cut(), content: {} };
    for (let round = 0; round < 25; round++) {
      await disturb();
      expect(await subject.engine.changes.resumeFrom(last.cut)).toBe(true);
      write();
      const [content, cutting] = [contentOf(subject.engine), subject.cut()];
      write();
      const cut = await cutting;
      const delta = await subject.delta();
      const applied = Object.entries({ ...last.content, ...delta }).filter(([, text]) => text !== null);
      expect(Object.fromEntries(applied)).toEqual(content);
      // The upload fails, or its answer is lost, or it succeeds.
      const outcome = random(4);
      if (outcome > 0) last = { cut, content };
      if (outcome > 1) await subject.engine.changes.resumeFrom(cut);
    }
  },
);

test('a key that came and went is left out, over flushes and restarts too', async () => {
  const subject = await Subject.start();
  subject.write({ old: '1' });
  await subject.engine.flush();
  const cut = await subject.cut();
  subject.write({ brief: '1', old: '2' });
  await subject.engine.flush();
  await subject.restart();
  subject.write({ brief: null, old: null, kept: '1' });
  expect(await subject.since(cut)).toEqual({ old: null, kept: '1' });
});

test('while no checkpoint is taken, the runs of many flushes stay few, and a checkpoint frees them', async () => {
  const subject = await Subject.start();
  const cut = await subject.cut();
  for (let index = 0; index < 30; index++) {
    subject.write({ same: `${index}` });
    await subject.engine.flush();
  }
  await expect.poll(() => subject.files.length).toBeLessThanOrEqual(9);
  await subject.engine.changes.resumeFrom(cut);
  const next = await subject.cut();
  expect(await subject.delta()).toEqual({ same: '29' });
  await subject.engine.changes.resumeFrom(next);
  expect(subject.files).toEqual(['spans.json']);
});

test('changes too large for one fold are folded in parts, on another thread', async () => {
  const subject = await Subject.start();
  const cut = await subject.cut();
  for (let index = 0; index < 40; index++) {
    subject.write({ [index % 36]: `${index} `.padEnd(1 << 20, 'x') });
    await subject.engine.durable();
  }
  const delta = await subject.since(cut);
  expect(Object.values(delta).map((text) => Number.parseInt(text, 10))).toEqual(
    Array.from({ length: 36 }, (_, key) => (key < 4 ? key + 36 : key)),
  );
});

test('a cut is unknown after a start that kept no log, or with a list that is stale or damaged', async () => {
  const subject = await Subject.start();
  const cut = await subject.cut();
  const [folder, copy] = [join(subject.directory, 'changes'), testDirectory()];
  cpSync(folder, copy, { recursive: true });
  await subject.restart(false);
  expect(subject.files).toEqual([]);
  subject.write({ unseen: '1' });
  await subject.engine.flush();
  cpSync(copy, folder, { recursive: true });
  await subject.restart();
  expect(await subject.since(cut)).toBe('unknown');

  const next = await subject.cut();
  const list = join(folder, 'spans.json');
  writeFileSync(list, readFileSync(list, 'utf8').replace('"offset":0', '"offset":9'));
  await subject.restart();
  expect(await subject.since(next)).toBe('unknown');
});

test('a run that was damaged on the disk is never handed out', async () => {
  const subject = await Subject.start();
  const cut = await subject.cut();
  subject.write({ key: 'value' });
  await subject.engine.flush();
  const path = join(
    subject.directory,
    'changes',
    subject.files.find((name) => name.endsWith('.run')),
  );
  writeFileSync(path, readFileSync(path).fill(7, 25, 26));
  expect(await subject.engine.changes.resumeFrom(cut)).toBe(true);
  await subject.cut();
  expect(await subject.engine.changes.delta()).toBeUndefined();
  expect(await subject.since(cut)).toBe('unknown');
});

test('a full disk fails a checkpoint and keeps the changes, but never holds up a flush', async () => {
  const subject = await Subject.start();
  const cut = await subject.cut();
  subject.write({ key: '1' });
  subject.isFull = true;
  await expect(subject.since(cut)).rejects.toMatchObject({ reason: 'DISK_FULL' });
  subject.isFull = false;
  expect(await subject.since(cut)).toEqual({ key: '1' });

  subject.write({ key: '2' });
  subject.isFull = true;
  await subject.engine.flush();
  expect(contentOf(subject.engine)).toEqual({ key: '2' });
  expect(await subject.since(cut)).toBe('unknown');
});
