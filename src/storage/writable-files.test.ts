import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import {
  changesOf,
  contentOf,
  PART,
  testDirectory,
  testEngine,
  testWriteBuffers,
} from '../../test/support/storage.js';

async function manyEngines() {
  const writeBuffers = testWriteBuffers();
  const engines = [];
  while (engines.length < 8) engines.push(await testEngine(undefined, writeBuffers));
  return engines;
}

const flushWith = (engine, changes) => {
  engine.commit(changesOf(changes));
  return engine.flush();
};

async function writableOf(engines) {
  await Promise.all(engines.map((engine) => engine.flush()));
  return engines.flatMap(({ file }, index) => (file.access === 'durable' ? index : []));
}

test('only the stores that wrote last are open for writing, and all can be read at every moment', async () => {
  const engines = await manyEngines();
  for (const engine of engines) await flushWith(engine, { a: 'first' });
  let isOver = false;
  const reading = (async () => {
    for (; !isOver; await setImmediate()) {
      for (const engine of engines) expect(await contentOf(engine).a).toBe('first');
    }
  })();
  for (const engine of engines.toReversed()) await flushWith(engine, { b: 'second' });
  expect(await writableOf(engines)).toEqual([0, 1, 2, 3]);
  await engines[7].compact(`${testDirectory()}/copy`, () => {});
  expect(await writableOf(engines)).toEqual([0, 1, 2, 7]);
  isOver = true;
  await reading;
  for (const engine of engines) expect(contentOf(engine)).toEqual({ a: 'first', b: 'second' });
});

test('a view keeps its file open, through flushes, until it is released', async () => {
  const engines = await manyEngines();
  const [pinned, ...others] = engines;
  const view = await pinned.pin();
  for (const round of ['1', '2']) {
    await flushWith(pinned, { a: round });
    for (const engine of others) await flushWith(engine, { a: round });
  }
  expect(view.get(`${PART}a`)).toBeUndefined();
  expect(await writableOf(engines)).toEqual([0, 4, 5, 6, 7]);
  view.release();
  await expect.poll(() => writableOf(engines)).toEqual([4, 5, 6, 7]);
  expect(contentOf(pinned)).toEqual({ a: '2' });
});
