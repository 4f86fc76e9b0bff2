import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { serverWithStore } from '../checkpoints/support.js';
import { ebbstore } from '../support/command.js';
import { put } from '../support/contents.js';
import { EBBSTORE } from '../support/server.js';
import { testDirectory } from '../support/storage.js';

test('a long call outlasts the timeout while the server is there, and ends once it falls silent', async () => {
  const server = await serverWithStore();
  const path = join(testDirectory(), 'relay');
  let isSilent = false;
  const relay = createServer((near) => {
    const far = connect(server.address.replace('unix:', ''));
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      from.on('data', (chunk) => isSilent || to.write(chunk));
      from.on('error', () => {}).on('close', () => to.destroy());
    }
  }).listen(path);
  onTestFinished(() => void relay.close());
  const take = async (whileUploading: () => Promise<void>) => {
    await server.client.execute('s', put('v', 'k', 'changed'));
    server.repository.intercept = async (call, _name, when) => {
      if (call === 'upload' && when === 'before') await whileUploading();
    };
    return ebbstore(['checkpoints', 'take', 's', `--server=unix:${path}`, '--timeout=3s']);
  };

  expect(await take(() => delay(7000))).toMatchObject({ code: 0 });
  expect(
    await take(async () => {
      isSilent = true;
    }),
  ).toMatchObject({ code: 4, stderr: expect.stringContaining('No answer') });
});

test.each(['SIGINT', 'SIGTERM'])('an import that gets %s leaves no file behind', async (signal) => {
  const cwd = testDirectory();
  const child = spawn(process.execPath, [EBBSTORE, 'import', '-', 'a.ebb'], { cwd });
  onTestFinished(() => void child.kill('SIGKILL'));
  // More than a pipe holds, so that the import is under way once it is taken.
  await new Promise((taken) => child.stdin.write(`${' '.repeat(1 << 20)}\n`, taken));
  expect(readdirSync(cwd)).toHaveLength(1);
  child.kill(signal);
  expect(await once(child, 'exit')).toEqual([null, signal]);
  expect(readdirSync(cwd)).toEqual([]);
});
