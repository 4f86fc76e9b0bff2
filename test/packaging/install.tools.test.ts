import { existsSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { RawClient } from '../support/raw-client.js';
import { temporaryDirectory } from '../support/server.js';
import {
  copySources,
  jsonAt,
  lockedPackages,
  outsideEnvironment,
  ROOT,
  run,
  sourceFiles,
  startServer,
} from './support.js';

const scratch = temporaryDirectory();
// Packing builds, and a build in the checkout would take dist/ away from the other tests.
const clone = join(scratch, 'clone');
let sources: string[];

beforeAll(async () => {
  sources = await sourceFiles();
  copySources(sources, clone);
  const git = (...args: string[]) => run('git', args, { cwd: clone });
  await git('init');
  await git('add', '--force', '.');
  await git(
    '-c',
    'user.name=test',
    '-c',
    'user.email=test@example.com',
    'commit',
    '--no-gpg-sign',
    '-m',
    'All',
  );
});
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

async function pack(): Promise<string> {
  await run('cp', ['-a', join(ROOT, 'node_modules'), clone]);
  const name = await run('npm', ['pack', '--silent', '--pack-destination', scratch], { cwd: clone });
  return join(scratch, name.trim().split('\n').at(-1));
}

let tarball: Promise<string> | undefined;
const packed = () => (tarball ??= pack());

async function projectWith(name: string, ...installArguments: string[]): Promise<string> {
  const cwd = join(scratch, name);
  mkdirSync(cwd);
  writeFileSync(join(cwd, 'package.json'), '{}');
  await run('npm', ['install', '--no-audit', ...installArguments], { cwd });
  return cwd;
}

/** The versions of those packages of the lock file that the folder has, by their paths. */
function versionsIn(directory: string) {
  return Object.fromEntries(
    Object.keys(lockedPackages)
      .filter((path) => path.startsWith('node_modules/') && existsSync(join(directory, path)))
      .map((path) => [path, jsonAt(directory, path, 'package.json').version]),
  );
}

test.each([
  ['tarball', packed],
  ['git-url', async () => `git+file://${clone}`],
])(
  'installed from a %s, ebbstore serves, with the tested versions and no file that it does not need',
  async (name, source) => {
    // The project's own version fits our range, so npm would share it with us if it could.
    const cwd = await projectWith(name, await source(), 'long@5.3.1');

    const installed = join(cwd, 'node_modules/ebbstore');
    const bundled = Object.keys(versionsIn(ROOT)).filter((path) => lockedPackages[path].inBundle);
    expect(bundled).toEqual(expect.arrayContaining(['node_modules/long', 'node_modules/@smithy/core']));
    expect(versionsIn(installed)).toEqual(
      Object.fromEntries(bundled.map((path) => [path, lockedPackages[path].version])),
    );
    expect(versionsIn(cwd)).toEqual({ 'node_modules/long': '5.3.1' });

    const files = readdirSync(installed, { recursive: true }).filter(
      (file) => !file.startsWith('node_modules') && statSync(join(installed, file)).isFile(),
    );
    const needed = /^(dist\/|proto\/.*\.proto$|(package\.json|LICENSE|README\.md|CHANGELOG\.md)$)/;
    expect(files.filter((file) => !needed.test(file) || /\.test\.|\.(ts|map)$/.test(file))).toEqual([]);
    const assets = sources.filter((file) => /^src\/.*\/assets\//.test(file));
    expect(files).toEqual(
      expect.arrayContaining(['LICENSE', ...assets.map((file) => file.replace('src', 'dist'))]),
    );

    const command = join(cwd, 'node_modules/.bin/ebbstore');
    const server = await startServer([command, 'serve', '--listen', '127.0.0.1:0'], {
      cwd,
      env: outsideEnvironment(),
    });
    const client = new RawClient(server.addresses[0]);
    await client.call('Open', { store: 's', states: [{ name: 'v', value: {} }] });
    client.close();
    const ebbstore = (...args: string[]) => run(command, [...args, '--server', server.addresses[0]], { cwd });
    await ebbstore('put', 's', 'v', 'k', 'here');
    expect(await ebbstore('get', 's', 'v', 'k', '--raw')).toBe('here');
    // The help loads every command, and so every dependency of theirs.
    expect(await run(command, ['--help'])).toContain('rescale');
    expect(await server.stop()).toBe(0);
  },
  600_000,
);

test('a tarball that was packed on another processor gets the tested binaries for this one', async () => {
  const cpu = process.arch === 'x64' ? 'arm64' : 'x64';
  const cwd = await projectWith('other-processor', await packed(), `--cpu=${cpu}`, '--ignore-scripts');
  const lmdb = `node_modules/@lmdb/lmdb-${process.platform}-${cpu}`;
  expect(versionsIn(cwd)[lmdb]).toBe(lockedPackages['node_modules/lmdb'].version);
}, 600_000);
