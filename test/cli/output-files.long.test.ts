import { linkSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ebbstore } from '../support/command.js';
import { testDirectory } from '../support/storage.js';
import { commandLine } from './support.js';

async function folder() {
  const { client, env } = await commandLine();
  const cwd = testDirectory();
  const files = {
    'a.jsonl': '\ufeff{"name": "v", "kind": "value", "type": "state"}\n',
    'a.ebb': await client.snapshot('s'),
    'events.jsonl': '{"type":"click"}\n',
    'notes.txt': 'EBB',
    empty: '',
  };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(cwd, name), content);
  symlinkSync('a.jsonl', join(cwd, 'soft'));
  linkSync(join(cwd, 'a.jsonl'), join(cwd, 'hard'));
  return {
    run: (command: string) => ebbstore(command.split(' '), { env, cwd }),
    contents: () => readdirSync(cwd).map((name) => [name, readFileSync(join(cwd, name))]),
  };
}

test('no command writes over its input, or over a file of another type', async () => {
  const { run, contents } = await folder();
  const before = contents();
  for (const [command, cause] of [
    ['import a.jsonl a.jsonl', 'is the input'],
    ['import soft ./a.jsonl', 'is the input'],
    ['import a.jsonl hard', 'is the input'],
    ['export a.ebb --output a.ebb', 'is the input'],
    ['import a.jsonl notes.txt', 'is not a snapshot'],
    ['snapshot s soft', 'is not a snapshot'],
    ['export a.ebb --output events.jsonl', 'is not an export'],
  ]) {
    expect(await run(command), command).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
  }
  expect(contents()).toEqual(before);
});

test('an earlier file of the same type, or an empty one, is replaced', async () => {
  const { run } = await folder();
  for (const command of [
    'snapshot s empty',
    'import a.jsonl a.ebb',
    'export a.ebb --output a.jsonl',
    'export empty --output a.jsonl',
    'export a.ebb --output /dev/null',
  ]) {
    expect(await run(command), command).toMatchObject({ code: 0 });
  }
});

test('a name of standard output gets the snapshot, and no report after it', async () => {
  const { run } = await folder();
  const { stdout } = await run('snapshot s /dev/fd/1');
  expect(stdout).toMatch(/^EBBSNAP/);
  expect(stdout).not.toContain('Saved');
});
