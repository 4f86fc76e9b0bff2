// The pages on importing, on changing a format and on configuration. They share one example store, `users`.
import { createReadStream, existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { bytes, type Client, connect, json, reducingState, rolling, valueState } from '@ebbstore/client';
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { TestServer } from '../support/server.js';
import { usePrograms } from './programs.js';
import { runShell } from './run-shell.js';
import { replaced, snippet } from './snippets.js';

const IMPORT = 'docs/guides/import-and-export.md';
const FORMAT = 'docs/guides/changing-a-format.md';
const MIGRATE = 'Export, transform and import';

const programs = usePrograms();
let server: TestServer;
let client: Client;

const shell = (script: string): Promise<string> => runShell(script, server);
const save = (name: string, text: string): void => writeFileSync(join(server.directory, name), text);
const profiles = async (codec = bytes()) =>
  (await client.open('users', { profile: valueState(codec, { ttl: '30d' }) })).profile;
const storedProfile = async (): Promise<string> => Buffer.from(await (await profiles()).get('u1')).toString();
const V2 = { ...bytes(), name: 'profile-v2' };

beforeAll(async () => {
  server = await programs.server('ts');
  client = connect(server.address);
  save('seed.jsonl', snippet(IMPORT, 'Bootstrap a store', 'jsonl'));
  await shell(snippet(IMPORT, 'Bootstrap a store', 'sh'));
});
afterAll(() => client.close());

describe('import and export', () => {
  test('the bootstrapped store has its entries and its position', async () => {
    const users = await client.open('users', { logins: reducingState('sum') });
    expect(await users.logins.get('u1')).toBe(41);
    expect(await users.positions()).toEqual(new Map([['signups', 1200n]]));
    expect(await storedProfile()).toBe('{"city":"Oslo"}');
  });

  test('a snapshot is inspected, exported and imported', async () => {
    const commands = snippet(IMPORT, 'Inspect, export and import', 'sh');
    expect(await shell(`cp seed.ebb users.ebb\n${commands}`)).toMatch(/recent +list.* 2 /);
  });

  test('a history of events fills a rolling aggregate', async () => {
    save('history.jsonl', snippet(IMPORT, 'Filling windows', 'jsonl'));
    await shell('ebbstore import history.jsonl history.ebb; ebbstore restore history history.ebb');
    const logins = rolling(reducingState('sum'), { last: '7d', every: '1d', time: 'event' });
    const history = await client.open('history', { logins });
    expect(await history.logins.get('u1', { eventTimeMs: 1772442000000 })).toBe(2);
  });
});

describe('changing a format', () => {
  beforeEach(async () => {
    await client.restore('users', createReadStream(join(server.directory, 'seed.ebb')), { replace: true });
  });

  /** Adds a section's program, and returns a function that checks its output against its comments. */
  function example(heading: string, more = ''): () => Promise<void> {
    const code = `${snippet(FORMAT, heading, 'ts')}${more}`;
    const start = snippet(FORMAT, "Changing a value's format", 'ts');
    const program = programs.add('ts', `${start}${code}\nawait client.close();`);
    return async () =>
      expect((await program.run()).trim().split('\n')).toEqual(code.match(/(?<=; \/\/ ).*/g));
  }

  test('a compatible change reads old values', example('A compatible change'));

  const runVersioned = example(
    'Versioned values',
    `const oslo = { address: { city: 'Oslo' } };
    console.log(await users.profile.expect('u1', oslo).catch((error) => error.reason)); // EXPECTATION_FAILED
    await users.profile.put('u1', oslo);
    console.log(JSON.stringify(await users.profile.get('u1'))); // {"address":{"city":"Oslo"}}`,
  );
  test('a versioned codec reads both versions, and writes the new one', async () => {
    await runVersioned();
    expect(JSON.parse(await storedProfile())).toEqual({ address: { city: 'Oslo' }, version: 2 });
  });

  const runNewState = example('A new state');
  test('a new state takes over from the old one, which is then dropped', async () => {
    await runNewState();
    expect(await (await profiles()).get('u1')).toBeUndefined();
    await shell(snippet(FORMAT, 'A new state', 'sh'));
    const { states } = await client.admin.describeStore('users');
    expect(states.map(({ state }) => state.name).sort()).toEqual(['logins', 'profileFields', 'recent']);
  });

  test('relabelling keeps the bytes, and shuts out a connected client with the old codec', async () => {
    const old = await profiles(json());
    await shell(snippet(FORMAT, 'Relabel', 'sh'));
    await expect(old.get('u1')).rejects.toMatchObject({ reason: 'DESCRIPTOR_MISMATCH' });
    expect(await (await profiles(V2)).get('u1')).toEqual(Buffer.from('{"city":"Oslo"}'));
  });

  test('a migration converts the values, and keeps their deadlines', async () => {
    const old = await profiles(json());
    const { expiresAtMs } = await old.getEntry('u1');
    save('migrate.mjs', snippet(FORMAT, MIGRATE, 'js'));
    await shell(snippet(FORMAT, MIGRATE, 'sh'));
    const value = Buffer.from('{"address":{"city":"Oslo"}}');
    expect(await (await profiles(V2)).getEntry('u1')).toMatchObject({ value, expiresAtMs });
    await expect(old.get('u1')).rejects.toMatchObject({ reason: 'DESCRIPTOR_MISMATCH' });
  });

  test('a filter that fails part-way leaves the store as it was', async () => {
    const output = join(server.directory, 'new.ebb');
    rmSync(output, { force: true });
    save(
      'migrate.mjs',
      replaced(snippet(FORMAT, MIGRATE, 'js'), 'JSON.parse(line.value)', 'process.exit(1)'),
    );
    await expect(shell(snippet(FORMAT, MIGRATE, 'sh'))).rejects.toThrow('The export is cut short');
    expect(existsSync(output)).toBe(false);
    expect(await storedProfile()).toBe('{"city":"Oslo"}');
  });
});

test('the configuration file declares its store, whose checkpoint can be inspected', async () => {
  const repository = `file:${join(server.directory, 'repository')}`;
  const local = (code: string): string => replaced(code, 's3://bucket/ebbstore', repository);
  save('config.yaml', local(snippet('docs/reference/configuration.md', 'Declaring stores', 'yaml')));
  // The test server's own --data and --listen override the file's.
  const configured = await TestServer.start({ args: ['--config', join(server.directory, 'config.yaml')] });
  onTestFinished(() => configured.dispose());
  const admin = connect(configured.address);
  onTestFinished(() => admin.close());

  const { id } = await admin.checkpoints.take('logins');
  const inspect = local(snippet(IMPORT, 'Inspect, export and import', 'sh', 1));
  const summary = await shell(replaced(inspect, 'users@12', `logins@${id}`));
  for (const state of ['lastCity', 'failures', 'visits', 'byCountry']) expect(summary).toContain(state);
});
