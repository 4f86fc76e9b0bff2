import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { useServer } from './fixture.js';
import { firstExample, linkModules, runProgram } from './manual.js';

const it = useServer();
const runHere = (code) => runProgram(code, it.server.directory, it.server.address);

beforeAll(() => linkModules(it.server.directory));

test("the README's example runs, and ends by itself even without close", async () => {
  const example = firstExample(new URL('../README.md', import.meta.url));
  expect(await runHere(example)).toBe('Oslo 1\n');
  expect(await runHere(example.replace('await client.close();', ''))).toBe('Oslo 2\n');
});

test('the transactional sink of the docs stores each output once, though a confirmation is lost', async () => {
  const example = firstExample(new URL('../../../docs/guides/exactly-once.md', import.meta.url));
  await runHere(`${example}
    import { arraySource, connect, createWorker, defineJob } from '@ebbstore/client';
    const job = defineJob({})
      .input('in', { decode: ({ value }) => value, key: () => 'k', onRecord: (value, { emit }) => emit(value) })
      .onRejected(() => {});
    const open = (store) => {
      const { marker, publish } = sink.open(store);
      const unconfirmed = (...given) => Promise.reject(new SinkUnavailableError(publish(...given)));
      return { marker, publish: unconfirmed };
    };
    const options = { store: 'own', sources: { in: arraySource(['a', 'b', 'c']) }, commitRecords: 1 };
    await createWorker(connect(process.env.EBBSTORE_ADDRESS), job, { ...options, sink: { ...sink, open } }).run();
  `);
  expect(JSON.parse(readFileSync(join(it.server.directory, 'own.json'), 'utf8')).rows).toEqual([
    'a',
    'b',
    'c',
  ]);
});
