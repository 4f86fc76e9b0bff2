import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { shuttingDown } from '../../src/base/errors.js';
import { Engine } from '../../src/storage/engine.js';
import { checkDataFile } from '../../src/storage/lmdb/data-file-check.js';
import { byForm, FORM_TIMEOUT, SEED } from '../support/form.js';
import { seededRandom } from '../support/seeded-random.js';
import {
  changesOf,
  contentOf,
  emptyStore,
  PART,
  testDirectory,
  testWriteBuffers,
} from '../support/storage.js';

const FLIPS = byForm(5000, 200_000);
const PAGE_BYTES = 4096;

/** A store as a kill leaves it: three levels of pages, big values, free pages with older values, and a journal. */
async function sample(random) {
  const directory = await emptyStore();
  const engine = await Engine.open(directory, testWriteBuffers());
  const someValue = (round) =>
    random(10) === 0 ? null : `${round}`.repeat(random(60) === 0 ? 5000 : random(40));
  const change = (round, count) =>
    changesOf(
      Object.fromEntries(
        Array.from({ length: count }, () => [`${random(300)}`.padEnd(250, '.'), someValue(round)]),
      ),
    );
  for (let round = 0; round < 6; round++) {
    engine.commit(change(round, round === 0 ? 500 : 8));
    await engine.flush();
  }
  for (let round = 6; round < 9; round++) {
    engine.commit(change(round, 2));
    await engine.durable();
  }
  const killed = testDirectory();
  cpSync(directory, killed, { recursive: true });
  const content = contentOf(engine);
  await engine.close(shuttingDown());
  const names = readdirSync(killed)
    .filter((name) => name !== 'lock.mdb')
    .sort();
  return { content, files: names.map((name) => ({ name, bytes: readFileSync(join(killed, name)) })) };
}

/** Most bytes are values or unused, so most flips aim at the headers, pointers and lengths. */
function chooseFlip(random, [data, journal]) {
  const pageAt = PAGE_BYTES * random(data.bytes.length / PAGE_BYTES);
  const nodeAt = pageAt + 24 + (data.bytes.readUInt16LE(pageAt + 24 + 2 * random(4)) % (PAGE_BYTES - 64));
  return [
    [journal, random(journal.bytes.length)],
    [data, PAGE_BYTES * random(2) + random(168)],
    [data, pageAt + random(48)],
    [data, nodeAt + random(8)],
    [data, nodeAt + random(40)],
    [data, random(data.bytes.length)],
  ][random(6)];
}

test(
  `after any of ${FLIPS} flipped bits a store is refused, or is right and stays so (seed ${SEED})`,
  FORM_TIMEOUT,
  async () => {
    const random = seededRandom(SEED);
    const { content, files } = await sample(random);
    const directory = testDirectory();
    const added = Object.fromEntries(
      Array.from({ length: 40 }, (_, key) => [`${7 * key}+`, 'n'.repeat(key * 150)]),
    );
    const [before, after] = [content, { ...content, ...added }].map((all) =>
      JSON.stringify(Object.entries(all).sort()),
    );
    const contentIn = (reader) => JSON.stringify(Object.entries(contentOf(reader)).sort());
    const tried = new Set();
    let refused = 0;
    for (let flip = 0; flip < FLIPS; flip++) {
      const [target, at] = chooseFlip(random, files);
      const bit = random(8);
      const what = `bit ${bit} of byte ${at} in ${target.name}`;
      // The headers have few bits, so the long form draws each of them many times.
      if (tried.has(what)) continue;
      tried.add(what);
      for (const name of readdirSync(directory)) rmSync(join(directory, name));
      target.bytes[at] ^= 1 << bit;
      for (const { name, bytes } of files) writeFileSync(join(directory, name), bytes);
      target.bytes[at] ^= 1 << bit;

      const engine = await Engine.open(directory, testWriteBuffers()).catch((error) => {
        expect(error, what).toMatchObject({ reason: 'CORRUPT_STORE' });
        refused++;
      });
      if (!engine) continue;
      expect(contentIn(engine) === before, what).toBe(true);
      engine.commit(changesOf(added));
      const view = await engine.pin();
      expect(contentIn(view) === after, what).toBe(true);
      const keys = Object.keys(content);
      expect(
        keys.filter((key) => view.get(PART + key)?.toString() !== content[key]),
        what,
      ).toEqual([]);
      await engine.close(shuttingDown());
      await expect(checkDataFile(directory), what).resolves.toBeUndefined();
    }
    expect(refused).toBeGreaterThan(tried.size / 4);
    expect(refused).toBeLessThan(tried.size);
  },
);
