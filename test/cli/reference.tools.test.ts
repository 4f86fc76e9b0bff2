// Runs the code blocks of docs/reference/command-line.md. One of them needs jq.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MODULES } from '../../src/cli/program.js';
import { take } from '../checkpoints/support.js';
import { InProcessServer } from '../support/in-process.js';
import { ManualClock } from '../support/manual-clock.js';
import { testDirectory } from '../support/storage.js';
import { inShell } from './support.js';

const PAGE = readFileSync('docs/reference/command-line.md', 'utf8');
const HOUR_MS = 3_600_000;
const COMMAND = /^\$ (.*\n)/gm;

const blocksOf = (language: string) =>
  [...PAGE.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 'gs'))].map(([, block]) => block);

test('the table has every command', () => {
  const names = MODULES.flatMap((module) => module.names);
  expect(names.filter((name) => !new RegExp(`^\\|[^|]*\`${name}[\` ]`, 'm').test(PAGE))).toEqual([]);
});

test('the examples run, and print what the page shows', async () => {
  const clock = new ManualClock(Date.parse('2026-03-01T08:00Z'));
  const server = await InProcessServer.start({ repository: testDirectory(), intervalMs: 2 ** 30 }, clock);
  const window = { type: 'WINDOW_TYPE_TUMBLING', sizeMs: 60_000 };
  const stores = {
    users: { name: 'profile', value: {}, codec: 'json' },
    models: { name: 'weights', value: {} },
    clicks: {
      name: 'perMinute',
      reducing: { reducer: 'REDUCER_SUM' },
      timeDomain: 'TIME_DOMAIN_EVENT',
      window,
    },
    'orders-0': { name: 'v', value: {} },
  };
  for (const [store, state] of Object.entries(stores))
    await server.client.call('Open', { store, states: [state] });
  await take(server.client, false, 'orders-0');
  clock.advance(HOUR_MS);
  const added = await inShell(
    server,
    'ebbstore counter add clicks perMinute u1 3 --event-time 1772355610000',
  );
  expect(added).toBe('Added 3.\n');

  for (const block of blocksOf('console')) {
    const commands = [...block.matchAll(COMMAND)].map(([, command]) => command);
    expect(await inShell(server, commands.join(''))).toBe(block.replace(COMMAND, ''));
  }
  const cwd = testDirectory();
  writeFileSync(join(cwd, 'weights.bin'), Buffer.of(0, 255, 10));
  expect(await inShell(server, blocksOf('sh').join(''), cwd)).toMatch(/Restored .* into orders-0.*\nu1\n$/);
  expect(readFileSync(join(cwd, 'copy.bin'))).toEqual(Buffer.of(0, 255, 10));
  expect(readdirSync(join(cwd, 'backup'))).toEqual(['orders-0.ebb']);
});
