import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { put, storeContents } from '../support/contents.js';
import { InProcessServer } from '../support/in-process.js';
import { cleanEnvironment, EBBSTORE } from '../support/server.js';
import { testDirectory } from '../support/storage.js';
import { commandLine } from './support.js';

/** Runs a command on a pseudo-terminal of util-linux's `script`, and types the answer at its prompt. */
async function onTerminal(env, command: string, answer = '') {
  const child = spawn('script', ['-qec', `'${process.execPath}' '${EBBSTORE}' ${command}`, '/dev/null'], {
    env: { ...cleanEnvironment(), ...env },
  });
  let screen = '';
  child.stdout.setEncoding('utf8').on('data', (text) => {
    screen += text;
    if (screen.endsWith('[y/N] ')) child.stdin.write(answer);
  });
  const [code] = await once(child, 'close');
  return { screen, code };
}

test('drop says what would be lost, and goes on only after a yes', async () => {
  const { client, env } = await commandLine();
  await client.execute('s', put('v', 'k', '1'));
  for (const answer of ['\n', 'no\n', '\u0004']) {
    expect(await onTerminal(env, 'drop s', answer)).toMatchObject({
      code: 1,
      screen: expect.stringMatching(/^Drop the store s, with its 1 entry\? .*Nothing was dropped/s),
    });
  }
  expect((await client.call('ListStores')).stores).toEqual(['s']);
  expect(await onTerminal(env, 'drop s', 'y\n')).toMatchObject({ code: 0 });
  expect((await client.call('ListStores')).stores).toEqual([]);
});

test.each([
  ['checkpoints prune --keep 1', 'Delete 1 checkpoint of 1 store?'],
  ['checkpoints purge s-0', 'Delete the whole history of s-0, which is 2 checkpoints?'],
  ['checkpoints delete s-0@3', 'Delete the savepoint s-0@3?'],
  ['checkpoints restore s-0 s-0@1 --replace', 'Replace the store s-0, with its 3 entries?'],
  [
    "checkpoints restore s-0 --at '2023-11-14 22:13:20Z' --replace",
    'Replace the store s-0, with its 3 entries, by s-0@3 of 2023-11-14 22:13:20Z?',
  ],
  ['checkpoints restore --all --replace', 's-0  s-0@3 of 2023-11-14 22:13:20Z\r\nReplace 1 store?'],
  ['restore s-0 FILE --replace', 'Replace the store s-0, with its 3 entries?'],
  ['key erase s-0 k1', 'Erase all that s-0 holds under the key k1?'],
  ['relabel s-0 v --codec new', 'Change the codec of v in s-0 from "old" to "new"'],
  ['rescale s --from 1 --to 2 --partitioner crc32', 'Replace 1 store, s-0, by 2?'],
])('%s asks on a terminal, unless it has --yes', async (template, question) => {
  const prepared = async () => {
    const { client, address } = await InProcessServer.start({ repository: testDirectory() });
    const store = 's-0';
    await client.call('Open', { store, states: [{ name: 'v', value: {}, codec: 'old' }] });
    const file = join(testDirectory(), 's.ebb');
    writeFileSync(file, await client.snapshot(store));
    for (const number of [1, 2, 3]) {
      await client.execute(store, put('v', `k${number}`, '1'));
      await client.call('TakeCheckpoint', { store, savepoint: number === 3 });
    }
    return {
      run: (more: string, answer?: string) =>
        onTerminal({ EBBSTORE_SERVER: address }, template.replace('FILE', file) + more, answer),
      held: async () => [
        await client.call('ListCheckpoints'),
        (await client.call('DescribeStore', { store })).states,
      ],
    };
  };
  const { run, held } = await prepared();
  const before = await held();
  expect(await run('', 'n\n')).toMatchObject({ code: 1, screen: expect.stringContaining(question) });
  expect(await held()).toEqual(before);
  expect(await run('', 'y\n')).toMatchObject({ code: 0 });
  expect(await held()).not.toEqual(before);
  expect(await (await prepared()).run(' --yes', 'n\n')).toMatchObject({ code: 0 });
});

test('a correction that loses something asks first, and a no changes nothing', async () => {
  const { client, env } = await commandLine();
  await client.execute('s', put('v', 'k', '1'), { setPosition: { source: 't', offset: 5 } });
  const before = await storeContents(client, 's');
  for (const [command, question] of [
    ['delete s v k', 'Delete all that v of s holds for the key "k"?'],
    ['counter set s n k 1', 'Set n of s for the key "k" to 1?'],
    ['timers delete s k 5 --time event', 'never fires?'],
    ['ttl s v 1s', 'from 10s to 1s?'],
    ['position s t 2', 'from 5 to 2? The records in between are applied again.'],
    ['watermark s now', 'Advance the watermark of s to 2023-11-14 22:13:20Z?'],
    ['release s', 'Let any client write to s?'],
  ])
    expect(await onTerminal(env, command, 'n\n')).toMatchObject({
      code: 1,
      screen: expect.stringContaining(question),
    });
  expect(await storeContents(client, 's')).toEqual(before);
});

test('a progress bar is mixed with neither data nor an error, and raw bytes are not shown', async () => {
  const { client, env } = await commandLine();
  await client.execute('s', put('v', 'k', '\u001b[2J'));
  const file = join(testDirectory(), 's.ebb');
  writeFileSync(file, await client.snapshot('s'));
  const { screen: exported } = await onTerminal(env, `export ${file}`);
  expect(exported).toContain('{"type":"end"}');
  expect(exported).not.toContain('\u001b');
  const { screen: refused } = await onTerminal(env, `restore s ${file}`);
  expect(refused).toContain('Restoring');
  expect(refused).toContain('\r\u001b[Kerror: ');
  expect(await onTerminal(env, 'get s v k --raw')).toMatchObject({ code: 2 });
});
