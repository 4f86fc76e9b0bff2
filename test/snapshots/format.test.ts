import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ChunkReader, decodeBlocks, encodeBlocks } from '../../src/base/blocks.js';
import { readSnapshots } from '../../src/snapshot/format/file.js';
import { SNAPSHOT } from '../../src/snapshot/format/kind.js';
import { contentsOf, reasonOf, snapshotContents } from '../support/contents.js';
import { fuzzing } from '../support/form.js';
import { InProcessServer } from '../support/in-process.js';
import { Workload } from '../support/workload.js';

async function sample() {
  const { client } = await InProcessServer.start();
  const workload = new Workload('s', 3);
  await workload.open(client);
  for (let step = 0; step < 3; step++) await workload.step(client, 12);
  return { client, snapshot: await client.snapshot('s') };
}

test('a file reads the same however it is cut into chunks', async () => {
  const { snapshot } = await sample();
  const oneByteEach = Readable.from([...snapshot].map((byte) => Buffer.of(byte)));
  expect(await contentsOf(readSnapshots(oneByteEach))).toEqual(await snapshotContents(snapshot));
});

test('a cut or a changed bit at any byte is found', async () => {
  const { snapshot } = await sample();
  for (let at = 0; at < snapshot.length; at++) {
    const changed = Buffer.from(snapshot);
    changed[at] ^= 1 << (at % 8);
    expect(await reasonOf(snapshotContents(changed)), `bit at ${at}`).toMatch(
      /CORRUPT_SNAPSHOT|UNSUPPORTED_FORMAT/,
    );
    expect(await reasonOf(snapshotContents(snapshot.subarray(0, at))), `cut at ${at}`).toBe(
      'CORRUPT_SNAPSHOT',
    );
  }
});

test('wrong content under sound checksums is refused, or restores to a sound store', async () => {
  const { client, snapshot } = await sample();
  const blocks = [];
  for await (const block of decodeBlocks(
    SNAPSHOT,
    new ChunkReader(Readable.from([snapshot])[Symbol.asyncIterator]()),
  ))
    blocks.push(block);
  const edit = fc.record({
    block: fc.constantFrom(0, 1, 1, 1, 1, 2),
    at: fc.nat(100_000),
    byte: fc.nat(255),
  });
  const outcomes = new Set();
  await fc.assert(
    fc.asyncProperty(fc.array(edit, { minLength: 1, maxLength: 2 }), async (edits) => {
      const edited = blocks.map(({ type, content }) => ({ type, content: Buffer.from(content) }));
      for (const { block, at, byte } of edits)
        edited[block].content[at % edited[block].content.length] = byte;
      const file = await buffer(encodeBlocks(SNAPSHOT, Readable.from(edited)));
      const reason = await reasonOf(client.restore({ store: 't', replace: true }, file));
      outcomes.add(reason);
      if (reason === 'no failure') expect((await client.call('Verify', { store: 't' })).problems).toEqual([]);
      else expect(reason).toBe('CORRUPT_SNAPSHOT');
    }),
    fuzzing(120),
  );
  expect(outcomes.size).toBe(2);
});

test('a block that would unpack to far more than a block holds is refused', async () => {
  const bomb = await buffer(
    encodeBlocks(SNAPSHOT, Readable.from([{ type: 1, content: Buffer.alloc(64 << 20) }])),
  );
  expect(bomb.length).toBeLessThan(1 << 20);
  expect(await reasonOf(snapshotContents(bomb))).toBe('CORRUPT_SNAPSHOT');
});
