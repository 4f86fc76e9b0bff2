import { once } from 'node:events';
import { connect } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Fixture, put, STATES } from '../server/fixture.js';
import { ebbstore, ebbstoreJson } from '../support/command.js';
import { testDirectory } from '../support/storage.js';

const GIB_IN_KIB = 1024 * 1024;
const underLimit = (limit: string) => ['sh', '-c', `ulimit ${limit} && exec "$@"`, 'sh'];
const refusalFor = (flag: string) => ({
  reason: 'LIMIT_REACHED',
  details: expect.stringContaining(`(ulimit ${flag})`),
});
const errorsOf = ({ server }: Fixture) => server.logs.filter(({ level }) => level === 50);
const open = ({ client }: Fixture, store: string) => client.call('Open', { store, states: STATES });

/** Asks for far more stores than fit, all at once, and gives those that were created. */
async function fill(fixture: Fixture, flag: string): Promise<string[]> {
  const created: string[] = [];
  await Promise.all(
    Array.from({ length: 80 }, (_, index) =>
      open(fixture, `s${index}`).then(
        () => created.push(`s${index}`),
        (error) => expect(error).toMatchObject(refusalFor(flag)),
      ),
    ),
  );
  expect(created.length).toBeGreaterThan(1);
  await expect(open(fixture, 'more')).rejects.toMatchObject(refusalFor(flag));
  return created.sort();
}

/** Makes each store start journal files, reopen its data file and build another. */
async function expectHealthy(fixture: Fixture, stores: string[]): Promise<void> {
  await Promise.all(
    stores.map(async (store) => {
      await fixture.client.execute(store, put('k', 'before'));
      await fixture.client.call('Compact', { store });
      await fixture.client.execute(store, put('k', store));
      expect(await fixture.read(store, 'k')).toEqual([store]);
    }),
  );
  expect(errorsOf(fixture)).toEqual([]);
}

describe.runIf(process.platform === 'linux').each([
  ['-n', 160],
  ['-v', 100 * GIB_IN_KIB],
])('under ulimit %s', (flag, value) => {
  const through = underLimit(`${flag} ${value}`);

  test.each([false, true])('only new stores are refused (with a repository: %s)', async (hasRepository) => {
    const directory = testDirectory();
    const args = hasRepository ? ['--checkpoints', `file:${directory}/repository`] : [];
    const fixture = await Fixture.forTest({ through, args });
    const stores = await fill(fixture, flag);
    await expectHealthy(fixture, stores);

    const remote = ['--server', fixture.server.address];
    const file = join(directory, 'snapshot');
    await ebbstoreJson(['snapshot', stores[0], file, ...remote]);
    expect((await ebbstore(['restore', 'more', file, ...remote])).stderr).toContain(`(ulimit ${flag})`);
    await ebbstoreJson(['restore', stores[1], file, '--replace', ...remote]);
    expect(await fixture.read(stores[1], 'k')).toEqual([stores[0]]);

    await fixture.client.call('DropStore', { store: stores[0] });
    expect(await open(fixture, 'more')).toMatchObject({ created: true });
    expect(await fixture.server.stop()).toBe(0);
  });

  test('a start serves the stores that fit, and keeps the others whole', async () => {
    const fixture = await Fixture.forTest();
    const stores = Array.from({ length: 60 }, (_, index) => `s${index + 10}`);
    for (const store of stores) {
      await open(fixture, store);
      await fixture.client.execute(store, put('k', store));
    }
    await fixture.server.stop('SIGKILL');
    fixture.server.options.through = through;
    await fixture.resume();
    const refused = errorsOf(fixture).map(({ store }) => store);
    expect(refused).toEqual(stores.slice(-refused.length));
    await expect(fixture.read(refused[0] as string, 'k')).rejects.toMatchObject(refusalFor(flag));
    await expect(open(fixture, stores.at(-1))).rejects.toMatchObject(refusalFor(flag));
    fixture.server.logs.length = 0;
    await expectHealthy(fixture, stores.slice(0, -refused.length));

    await fixture.client.call('DropStore', { store: stores[0] });
    expect(await fixture.read(refused[0] as string, 'k')).toEqual([refused[0]]);
    await fixture.server.stop();
    fixture.server.options.through = [];
    await fixture.resume();
    expect(await fixture.read(stores.at(-1), 'k')).toEqual([stores.at(-1)]);
  });
});

test('connections cannot take the files that stores need', async () => {
  const fixture = await Fixture.forTest({ through: underLimit('-n 160') });
  const stores = [await fixture.newStore(), await fixture.newStore()];
  const path = fixture.server.address.replace('unix:', '');
  const sockets = Array.from({ length: 200 }, () => connect(path).on('error', () => {}));
  const disconnect = () => {
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(disconnect);
  await once(sockets.at(-1).resume(), 'close');

  await expectHealthy(fixture, stores);
  await expect(open(fixture, 'more')).rejects.toMatchObject(refusalFor('-n'));
  expect(
    fixture.server.logs.filter(({ msg }) => /^Refused a connection.*ulimit -n/.test(`${msg}`)),
  ).toHaveLength(1);

  disconnect();
  await expect.poll(() => open(fixture, 'more'), { timeout: 20_000 }).toMatchObject({ created: true });
  await fixture.connect().call('ListStores');
});

test.runIf(process.platform === 'linux')('a server without address space for one store says so', async () => {
  const fixture = await Fixture.forTest({ through: underLimit(`-v ${16 * GIB_IN_KIB}`) });
  await expect(open(fixture, 'first')).rejects.toMatchObject(refusalFor('-v'));
  expect(await fixture.server.stop()).toBe(0);
});
