import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { status } from '@grpc/grpc-js';
import { describe, expect, test } from 'vitest';
import { TestServer } from '../support/server.js';
import { testDirectory } from '../support/storage.js';
import { COMMIT, Fixture, health, put } from './fixture.js';

const SHUTTING_DOWN = { reason: 'SHUTTING_DOWN', code: status.UNAVAILABLE };

test('SIGTERM answers all that ran, ends open streams, and exits 0', async () => {
  const fixture = await Fixture.forTest();
  const { client, server } = fixture;
  const [shared, owned] = [await fixture.newStore(), await fixture.newStore()];
  const watch = client.stream('WatchEvents').send({ store: shared });
  watch.call.end();
  const healthWatch = health(client, 'Watch');
  expect(await healthWatch.next()).toEqual({ status: 'SERVING' });
  const owner = await client.own({ claim: { store: owned } });
  await owner.run(put('k', 'committed'), COMMIT, put('k', 'open'));
  const pipeline = client.stream('Pipeline');
  const operations = Array(500).fill({ state: 'sum', add: { int64Value: 1 } });
  for (let count = 0; count < 100; count++) pipeline.send({ store: shared, operations });
  let answered = (await pipeline.next()).results.length;

  const stopping = server.stop('SIGTERM');
  const readAll = async () => {
    for (;;) answered += (await pipeline.next()).results.length;
  };
  await expect(readAll()).rejects.toMatchObject(SHUTTING_DOWN);
  await expect(owner.next()).rejects.toMatchObject(SHUTTING_DOWN);
  await expect(watch.next()).rejects.toMatchObject(SHUTTING_DOWN);
  expect(await healthWatch.next()).toEqual({ status: 'NOT_SERVING' });
  expect(await stopping).toBe(0);
  expect(existsSync(join(server.directory, 'sock'))).toBe(false);

  await fixture.resume();
  const [{ entry }] = await fixture.client.execute(shared, { state: 'sum', get: {} });
  expect(entry.int64Value).toBe(`${answered}`);
  expect(await fixture.read(owned, 'k')).toEqual(['committed']);
  expect(await server.stop('SIGINT')).toBe(0);
});

describe('beside a running server', () => {
  const fixture = Fixture.shared({ through: ['sh', '-c', 'umask 0 && exec "$@"', 'sh'] });

  test('a second one cannot take its directory or its socket', async () => {
    const { directory, address } = fixture.server;
    const store = await fixture.newStore();
    await expect(TestServer.start({ directory, listen: ['127.0.0.1:0'] })).rejects.toThrow(
      /Another server is using/,
    );
    await expect(TestServer.start({ listen: [address] })).rejects.toThrow(/another server listens there/);
    expect(await fixture.connect().execute(store, put('k', 'v'))).toEqual([{}]);
  });

  test("other users can read none of its files, whatever the shell's umask", async () => {
    await fixture.client.execute(await fixture.newStore(), put('k', 'v'));
    const { directory } = fixture.server;
    const names = readdirSync(directory, { recursive: true });
    expect(names.join()).toMatch(/sock.*journal/);
    expect(names.filter((name) => statSync(join(directory, name)).mode & 0o077)).toEqual([]);
  });

  test('its lock and its socket are free once it is killed', async () => {
    await fixture.server.stop('SIGKILL');
    expect(existsSync(join(fixture.server.directory, 'sock'))).toBe(true);
    await fixture.resume();
    expect(await health(fixture.client, 'Check').next()).toEqual({ status: 'SERVING' });
  });
});

test('a socket path that the kernel would cut stops the start', async () => {
  const directory = testDirectory();
  const listen = [`unix:${join(directory, 's'.repeat(107 - directory.length))}`];
  await expect(TestServer.start({ listen })).rejects.toThrow(/exited with 1.*at most 10\d bytes/s);
});
