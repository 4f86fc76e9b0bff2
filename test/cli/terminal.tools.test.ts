import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { put } from '../support/contents.js';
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
