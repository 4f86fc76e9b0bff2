// A damaged store or checkpoint is replaced unasked only if an owner can replay all that this takes back.
import { readdirSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { connect, createWorker, defineJob, string, valueState } from '@ebbstore/client';
import { describe, expect, onTestFinished, test } from 'vitest';
import { commandsFor } from '../cli/support.js';
import { put, valueAt } from '../support/contents.js';
import { InProcessServer } from '../support/in-process.js';
import { testDirectory } from '../support/storage.js';
import { asideIn, damageStore, fileOf, flipBit } from './damage.js';
import { checkpointContents, idsOf, manifestIn, outage, peerOf, STATES, take } from './support.js';

const ERROR = 50;
const states = [...STATES, { name: 'spare', value: {} }];
const claimOf = (server) => server.client.own({ claim: { store: 's', states: STATES } });
const read = (server) => valueAt(server.client, 's', 'v', 'k');
const failureOf = (call) =>
  call.then(
    () => expect.unreachable(),
    (error) => error,
  );
const errorsOf = (server) => server.logs.filter(({ level }) => level === ERROR).map(({ msg }) => msg);
const dropSpare = (server) => server.client.call('DropState', { store: 's', state: 'spare' });
const restore = (server, id) =>
  server.client.call('RestoreCheckpoint', {
    target: { store: 's', replace: true },
    sources: [{ store: 's', id }],
  });

function commit(owner, offset: number, hasPosition = true) {
  const position = hasPosition ? [{ setPosition: { source: 'in', offset } }] : [];
  return owner.run(put('v', 'k', `value-${offset}`), ...position, { commit: {} });
}

/** Collects the names of the files that the server downloads from now on. */
function downloadsOf(server): string[] {
  const names = [];
  server.repository.intercept = async (call, name, when) => {
    if (call === 'download' && when === 'before') names.push(basename(name));
  };
  return names;
}

/** A server whose store has an owner, and one checkpoint for each of the commits 1 to `count`. */
async function owned(count: number, hasPosition = true) {
  const retention = { keep: 9, maxAgeMs: undefined };
  const server = await InProcessServer.start({ repository: testDirectory(), retention });
  const owner = await server.client.own({ claim: { store: 's', states } });
  for (let offset = 1; offset <= count; offset++) {
    await commit(owner, offset, hasPosition);
    await take(server.client);
  }
  return { server, owner, root: server.options.repository };
}

/** Stops the server with no last checkpoint, and starts it on a damaged store. */
async function crashAndDamage(server) {
  if (server.repository) server.repository.intercept = outage;
  await server.stop();
  damageStore(server, 'value-');
  await server.start();
}

describe('a claim on a damaged store', () => {
  test('restores the newest checkpoint, and sets the copy aside, again and again', async () => {
    const { server, owner } = await owned(2);
    await commit(owner, 3);
    for (const round of [1, 2]) {
      await crashAndDamage(server);
      expect((await failureOf(read(server))).details).toContain('A claim by its worker repairs the store');
      const next = await claimOf(server);
      expect(next.claim.positions).toMatchObject([{ source: 'in', offset: '2' }]);
      expect(Number(next.claim.epoch)).toBeGreaterThan(Number(owner.claim.epoch));
      expect(await read(server)).toBe('value-2');
      expect(asideIn(server)).toHaveLength(round);
      await commit(next, 3);
    }
    expect(errorsOf(server)).toContainEqual(expect.stringContaining('Replaced a damaged store'));
  });

  test.each([
    [
      'an owner with no positions',
      async () => {
        const { server, owner } = await owned(1, false);
        await commit(owner, 2, false);
        return server;
      },
    ],
    [
      'an owner whose first position came after the checkpoint',
      async () => {
        const { server, owner } = await owned(1, false);
        await commit(owner, 2);
        return server;
      },
    ],
    [
      "an administrator's change after the checkpoint",
      async () => {
        const { server, owner } = await owned(1);
        await owner.finish();
        await dropSpare(server);
        await commit(await claimOf(server), 2);
        return server;
      },
    ],
    [
      'a change on a server that ran without its repository',
      async () => {
        const { server } = await owned(1);
        const { options } = server;
        await server.restart({});
        await dropSpare(server);
        server.options = options;
        return server;
      },
    ],
    [
      'a change whose checkpoint was deleted',
      async () => {
        const { server, owner } = await owned(1);
        await owner.finish();
        await dropSpare(server);
        await server.client.call('DeleteCheckpoint', { checkpoint: await take(server.client) });
        return server;
      },
    ],
    [
      'writes with no owner',
      async () => {
        const server = await InProcessServer.start({ repository: testDirectory() });
        await server.client.call('Open', { store: 's', states });
        await server.client.execute('s', put('v', 'k', 'value-1'));
        await take(server.client);
        await server.client.execute('s', put('v', 'k', 'value-2'));
        return server;
      },
    ],
  ])('is refused after %s, and names the restore, which keeps the copy', async (_what, prepare) => {
    const server = await prepare();
    await crashAndDamage(server);
    for (const { reason, details } of [await failureOf(claimOf(server)), await failureOf(read(server))]) {
      expect(reason).toBe('CORRUPT_STORE');
      expect(details).toMatch(
        /loses the writes since 2023-11-14 22:13:\d\dZ.*: ebbstore checkpoints restore s s@1 --replace$/,
      );
      expect(details).not.toContain('repairs');
    }
    expect(asideIn(server)).toEqual([]);
    await restore(server, '1');
    expect(await read(server)).toBe('value-1');
    expect(asideIn(server)).toHaveLength(1);
  });

  test.each(['s', '-s'])('names a command that works as it is printed (%s)', async (store) => {
    const server = await InProcessServer.start({ repository: testDirectory() });
    await server.client.call('Open', { store, states });
    await server.client.execute(store, put('v', 'k', 'value-1'));
    await take(server.client, false, store);
    await crashAndDamage(server);
    const { details } = await failureOf(server.client.own({ claim: { store } }));
    expect(await commandsFor(server).run(...details.split('run: ebbstore ')[1].split(' '))).toMatchObject({
      code: 0,
    });
    expect(await valueAt(server.client, store, 'v', 'k')).toBe('value-1');
  });

  test("repairs it once an administrator's change is in a checkpoint, over restarts too", async () => {
    const { server, owner } = await owned(1);
    await owner.finish();
    await dropSpare(server);
    await server.restart();
    await server.restart();
    await crashAndDamage(server);
    await claimOf(server);
    expect((await server.client.call('DescribeStore', { store: 's' })).states).toHaveLength(1);
  });

  test('is refused if the note of what can be replayed is damaged too', async () => {
    const { server } = await owned(1);
    const stores = join(server.dataDirectory, 'stores');
    flipBit(join(stores, readdirSync(stores)[0], 'replayable'), -2);
    await crashAndDamage(server);
    expect((await failureOf(claimOf(server))).reason).toBe('CORRUPT_STORE');
  });

  test.each([
    ['no checkpoint yet', () => ({ repository: testDirectory() }), 'has no checkpoint'],
    ['no repository', () => ({}), 'keeps no checkpoints'],
  ])('is refused with %s, and says what is left to do', async (_what, options, cause) => {
    const server = await InProcessServer.start(options());
    await commit(await claimOf(server), 1);
    await crashAndDamage(server);
    const { reason, details } = await failureOf(claimOf(server));
    expect(reason).toBe('CORRUPT_STORE');
    expect(details).toContain(cause);
    expect(details).toMatch(/Drop it to start empty.*ebbstore restore s FILE --replace$/);
  });

  test.each([false, true])('that is superseded goes by what only it holds (%s)', async (hasOwnChange) => {
    const { server, owner } = await owned(1);
    await owner.finish();
    if (hasOwnChange) await dropSpare(server);
    server.repository.intercept = outage;
    const other = await peerOf(server);
    const next = await claimOf(other);
    await commit(next, 2);
    await next.finish();
    await crashAndDamage(server);
    if (hasOwnChange) {
      expect((await failureOf(claimOf(server))).details).toContain('just drop this copy');
      await server.client.call('DropStore', { store: 's' });
    }
    await claimOf(server);
    expect(await read(server)).toBe('value-2');
  });
});

test.each(['its own read', 'a Verify'])(
  'a running worker comes back by itself when %s finds damage',
  async (finder) => {
    const server = await InProcessServer.start({ repository: testDirectory() });
    const client = connect(server.address);
    onTestFinished(() => client.close());
    const job = defineJob({ v: valueState(string()) })
      .input('in', {
        decode: ({ value }) => value,
        key: ([key]) => key,
        async onRecord(record, { state }) {
          state.v.put(`${(await state.v.get()) ?? 'value-'}${record[1]}`);
        },
      })
      .onRejected(() => expect.unreachable());
    const log = ['k1', 'j2', 'k3'];
    const starts = [];
    const run = (end: number, atEnd = async () => {}) => {
      async function* records({ position = 0n }) {
        starts.push(position);
        for (let offset = Number(position); offset < end; offset++) {
          if (offset === 2) await atEnd();
          yield [{ offset, value: log[offset] }];
        }
      }
      return createWorker(client, job, { store: 's', sources: { in: { read: records } } }).run();
    };
    await run(1);
    await server.restart();
    await run(3, async () => {
      if (asideIn(server).length > 0) return;
      // The job commits on the server's clock. No checkpoint gets this commit, so the worker must replay it.
      const committed = () => {
        server.clock.advance(100);
        return valueAt(server.client, 's', 'v', 'j');
      };
      await expect.poll(committed, { timeout: 10_000 }).toBe('value-2');
      damageStore(server, 'value-1');
      if (finder === 'a Verify') await failureOf(server.client.call('Verify', { store: 's' }));
    });
    expect([await read(server), await valueAt(server.client, 's', 'v', 'j')]).toEqual([
      'value-13',
      'value-2',
    ]);
    expect(starts).toEqual([0n, 1n, 1n]);
    expect(asideIn(server)).toHaveLength(1);
  },
);

describe('a damaged checkpoint', () => {
  test.each([
    ['is changed at its end', (path) => flipBit(path)],
    ['is changed in its version', (path) => flipBit(path, 8)],
    ['is missing', (path) => rmSync(path)],
  ])('whose file %s gives way to the last one without that file', async (_how, harm) => {
    const { server, root } = await owned(4);
    const bad = fileOf(root, '3');
    harm(bad);
    const other = await peerOf(server);
    const downloads = downloadsOf(other);
    const owner = await claimOf(other);
    expect(owner.claim.positions).toMatchObject([{ offset: '2' }]);
    expect(await read(other)).toBe('value-2');
    expect(errorsOf(other)).toEqual([expect.stringContaining('Fell back')]);
    // Its start may be read for the schema, before the whole of it shows the damage.
    expect(downloads.filter((name) => name === basename(bad)).length).toBeLessThanOrEqual(2);

    // The former holder's copy is ahead, but builds on the damaged file.
    const back = await claimOf(server);
    expect(back.claim.positions).toMatchObject([{ offset: '2' }]);
    await commit(back, 5);
    const { id, uploadedBytes, totalBytes } = await take(server.client);
    expect(Number(uploadedBytes)).toBeLessThan(Number(totalBytes));
    expect(await checkpointContents(root, id)).toContainEqual(expect.objectContaining({ value: 'value-5' }));
    expect(manifestIn(root).checkpoints.filter(({ isSavepoint }) => isSavepoint)).toEqual([]);
  });

  test('with two bad files costs no second try of either', async () => {
    const { server, root } = await owned(4);
    const bad = ['2', '4'].map((id) => fileOf(root, id));
    for (const path of bad) rmSync(path);
    const other = await peerOf(server);
    const downloads = downloadsOf(other);
    expect((await claimOf(other)).claim.positions).toMatchObject([{ offset: '1' }]);
    for (const path of bad) expect(downloads.filter((name) => name === basename(path))).toHaveLength(1);
  });

  test('of a damaged store gives way too, to a savepoint if need be, and the store goes on over a restart', async () => {
    const { server, owner, root } = await owned(1);
    await commit(owner, 2);
    await take(server.client, true);
    await commit(owner, 3);
    await take(server.client);
    flipBit(fileOf(root, '1'));
    await crashAndDamage(server);
    await commit(await claimOf(server), 4);
    await server.restart();
    expect((await claimOf(await peerOf(server))).claim.positions).toMatchObject([{ offset: '4' }]);
  });

  test.each([
    ["an administrator's change", dropSpare, ''],
    ['a restore', (server) => restore(server, '1'), ', from before a drop or a restore,'],
  ])('does not give way across %s, and names the restore', async (_what, change, remark) => {
    const { server, owner, root } = await owned(1);
    await owner.finish();
    await change(server);
    const next = await claimOf(server);
    await commit(next, 2);
    await next.finish();
    flipBit(fileOf(root, '2'));
    const other = await peerOf(server);
    for (const call of [() => claimOf(other), () => restore(other, '')]) {
      const { reason, details } = await failureOf(call());
      expect(reason).toBe('CORRUPT_SNAPSHOT');
      expect(details).toContain(`Restoring checkpoint 1${remark} loses the writes since 2023`);
      expect(details).toMatch(/ebbstore checkpoints restore s s@1 --replace$/);
    }
    await restore(other, '1');
    expect(await read(other)).toBe('value-1');
  });

  test('with none before it names what is left, and stays listed', async () => {
    const { server, root } = await owned(2);
    rmSync(fileOf(root, '1'));
    const { details } = await failureOf(claimOf(await peerOf(server)));
    expect(details).toMatch(/No earlier checkpoint is sound.*ebbstore restore s FILE --replace$/);
    expect(await idsOf(server.client)).toEqual(['1', '2']);
    expect(manifestIn(root).holder).toBeDefined();
  });
});
