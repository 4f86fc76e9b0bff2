import { spawnSync } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { put, valueAt } from '../support/contents.js';
import { RawClient } from '../support/raw-client.js';
import { testDirectory } from '../support/storage.js';
import { build, commandOf, imageEnvironment, instruction, isInContext } from './dockerfile.js';
import { copySources, outsideEnvironment, run, sourceFiles, startServer, under } from './support.js';

const major = /^node:(\d+)/.exec(instruction('FROM').text)[1];
const ask = (command: string, expression: string, options = {}) =>
  spawnSync(command, ['-p', expression], { encoding: 'utf8', ...options }).stdout?.trim();
/** The image's own version if PATH has it under a name such as `node24`. The test's name says which ran. */
const node = ask(`node${major}`, 'process.execPath') || process.execPath;

test(`the Dockerfile's steps build a server that runs, on Node ${ask(node, 'process.version')}`, async () => {
  const scratch = testDirectory();
  chmodSync(scratch, 0o755);
  const context = join(scratch, 'context');
  copySources((await sourceFiles()).filter(isInContext), context);
  const outside = outsideEnvironment();
  const PATH = `${dirname(node)}:${outside.PATH}`;
  const root = await build(context, scratch, { ...outside, PATH });

  const modules = join(root, 'opt/ebbstore/node_modules');
  expect(readdirSync(modules).filter((name) => /^(typescript|vitest|tsx|@lmdb)$/.test(name))).toEqual([]);
  expect(readFileSync(join(modules, 'lmdb/build/lmdb.target.mk'), 'utf8')).toMatch(
    /^CFLAGS_Release := [^:]*-O3/m,
  );

  const [uid, gid] = instruction('USER').text.split(':').map(Number);
  expect(uid).toBeGreaterThan(0);
  // It takes root to become that user, and a Node that the user can reach.
  const user = process.getuid() === 0 && ask(node, '1', { uid, gid, cwd: root }) ? { uid, gid } : {};
  const env = { ...imageEnvironment(root), PATH: `${root}/usr/local/bin:${PATH}` };
  const options = { ...user, env, cwd: root };
  expect(Number(env.UV_THREADPOOL_SIZE)).toBeGreaterThanOrEqual(8);
  expect(env.NODE_OPTIONS).toBe('--v8-pool-size=1');
  const serve = [...commandOf('ENTRYPOINT'), ...commandOf('CMD')];
  const [probe, ...probeArguments] = commandOf('HEALTHCHECK');

  const server = await startServer(serve, options);
  expect(server.addresses).toEqual([`unix:${root}/run/ebbstore/ebbstore.sock`]);
  expect(readFileSync(`/proc/${server.pid}/maps`, 'utf8')).toContain('lmdb/build/Release/lmdb.node');
  await run(probe, probeArguments, options);
  const writer = new RawClient(server.addresses[0]);
  await writer.call('Open', { store: 's', states: [{ name: 'v', value: {} }] });
  await writer.execute('s', put('v', 'k', 'kept'));
  writer.close();
  expect(await server.stop(instruction('STOPSIGNAL').text)).toBe(0);
  await expect(run(probe, probeArguments, options)).rejects.toMatchObject({ code: 4 });

  const stores = join(under(root, instruction('VOLUME').text), 'stores');
  expect(readdirSync(stores).map((name) => statSync(join(stores, name)).uid)).toEqual([
    user.uid ?? process.getuid(),
  ]);
  const reader = new RawClient((await startServer(serve, options)).addresses[0]);
  expect(await valueAt(reader, 's', 'v', 'k')).toBe('kept');
  reader.close();
}, 900_000);
