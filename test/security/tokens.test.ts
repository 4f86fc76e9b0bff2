import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Metadata } from '@grpc/grpc-js';
import { service as health } from 'grpc-health-check';
import { pino } from 'pino';
import descriptor from 'protobufjs/ext/descriptor/index.js';
import { expect, onTestFinished, test } from 'vitest';
import { loadSecurity } from '../../src/server/admission/security.js';
import { Tokens } from '../../src/server/admission/tokens.js';
import { manifestIn } from '../checkpoints/support.js';
import { bytes, put, reasonOf, storeContents } from '../support/contents.js';
import { InProcessServer } from '../support/in-process.js';
import { RawClient } from '../support/raw-client.js';
import { testDirectory } from '../support/storage.js';

const [FULL, READER, OTHER] = ['full-0123456789abcdef', 'reader-0123456789abcdef', 'other-0123456789abcdef'];

const RPCS = descriptor.FileDescriptorSet.decode(readFileSync('dist/gen/ebbstore.binpb')).file.flatMap(
  ({ service }) => service.flatMap(({ method }) => method.map(({ name }) => name)),
);

const READS = [
  ...[
    'GetValue',
    'Lookup',
    'Scan',
    'WatchEvents',
    'Snapshot',
    'ListCheckpoints',
    'VerifyCheckpoint',
    'Verify',
  ],
  ...['DescribeServer', 'ListStores', 'DescribeStore', 'DescribeSkew', 'DescribeKey', 'ListTimers'],
];

/** Has the fields of every request, so that each RPC would do its work. */
const REQUEST = {
  store: 's',
  stores: ['s'],
  state: 'v',
  key: bytes('k'),
  states: [{ name: 'new', value: {} }],
  operations: [put('v', 'k', 'changed')],
  claim: { store: 's' },
  checkpoint: { store: 's', id: '1' },
  target: { store: 's', replace: true },
  sources: [{ store: 's' }],
};

async function guarded() {
  const file = join(testDirectory(), 'tokens');
  writeFileSync(file, `${FULL}\n${READER} read-only\n`);
  const security = await loadSecurity({ tokens: file });
  const server = await InProcessServer.start({ security, repository: testDirectory() });
  const clientWith = (authorization?: string) => {
    const metadata = new Metadata();
    if (authorization) metadata.set('authorization', authorization);
    const client = new RawClient(server.address, metadata);
    onTestFinished(() => client.close());
    return client;
  };
  const full = clientWith(`Bearer ${FULL}`);
  const states = [
    { name: 'v', value: {}, ttl: { ttlMs: 1000, updateType: 'UPDATE_TYPE_ON_READ_AND_WRITE' } },
  ];
  await full.call('Open', { store: 's', states });
  await full.execute('s', put('v', 'k', 'kept'), { setTimer: { timeMs: 1 } });
  await full.call('TakeCheckpoint', { store: 's' });
  const logs = [];
  const rewrite = (content: string) => {
    writeFileSync(file, content);
    return security.tokens.reload(pino({}, { write: (line) => logs.push(line) }));
  };
  return { server, full, clientWith, rewrite, logs, states };
}

/** The reason of the call's status, or of its first result. */
async function outcomeOf(client, rpc: string): Promise<string> {
  const reads = rpc === 'Lookup' && { operations: [{ state: 'v', key: bytes('k'), get: {} }] };
  const stream = client.stream(rpc).send({ ...REQUEST, ...reads });
  stream.call.end();
  try {
    return (await stream.next()).results?.[0].failure?.reason ?? 'served';
  } catch (error) {
    return error.reason;
  } finally {
    stream.call.cancel();
  }
}

test('every RPC refuses a token that is missing or wrong', async () => {
  const { clientWith } = await guarded();
  expect(RPCS.length).toBeGreaterThan(25);
  for (const header of [
    undefined,
    'Bearer',
    `Bearer ${OTHER}`,
    `Bearer ${FULL.slice(0, -1)}`,
    `Basic ${FULL}`,
    FULL,
  ]) {
    const client = clientWith(header);
    for (const rpc of RPCS)
      expect(await outcomeOf(client, rpc), `${rpc} with ${header}`).toBe('UNAUTHENTICATED');
  }
});

test('every RPC that writes refuses a read-only token, and reading with one renews nothing', async () => {
  const { server, full, clientWith, states } = await guarded();
  const reader = clientWith(`bearer ${READER}`);
  server.clock.advance(50);
  const before = await storeContents(full, 's');
  for (const rpc of RPCS)
    expect(await outcomeOf(reader, rpc), rpc).toBe(READS.includes(rpc) ? 'served' : 'PERMISSION_DENIED');

  expect(await reader.call('Open', { store: 's', states })).toMatchObject({ created: false });
  expect(await reasonOf(reader.call('Open', { store: 'new' }))).toBe('PERMISSION_DENIED');
  expect(`${(await reader.execute('s', { state: 'v', key: bytes('k'), get: {} }))[0].entry.value}`).toBe(
    'kept',
  );
  for (const action of [
    { pollEvents: {} },
    { setClock: {} },
    { eraseKey: {} },
    { advanceWatermark: { timeMs: 1 } },
  ]) {
    expect(await reasonOf(reader.execute('s', action))).toBe('PERMISSION_DENIED');
  }
  expect(await storeContents(full, 's')).toEqual(before);
});

test('a health check needs no token, and reflection does', async () => {
  const { channel } = (await guarded()).clientWith();
  const same = (message: Buffer) => message;
  const codeOf = (path: string) =>
    new Promise((resolve) =>
      channel.makeUnaryRequest(path, same, same, Buffer.alloc(0), (error) => resolve(error?.code ?? 0)),
    );
  expect(await codeOf(health.Check.path)).toBe(0);
  for (const version of ['v1', 'v1alpha'])
    expect(await codeOf(`/grpc.reflection.${version}.ServerReflection/ServerReflectionInfo`)).toBe(16);
});

test('a new file takes effect at once and ends the streams of a token that is gone; a bad one changes nothing', async () => {
  const { full, clientWith, rewrite, logs } = await guarded();
  const owner = await full.own({ claim: { store: 's' } });
  for (const bad of ['', `${OTHER} admin`, `${OTHER}\n${OTHER} read-only`]) await rewrite(bad);
  expect(await owner.run({ commit: {} })).toEqual([{}]);
  expect(await reasonOf(clientWith(`Bearer ${OTHER}`).call('ListStores'))).toBe('UNAUTHENTICATED');

  await rewrite(OTHER);
  expect(await reasonOf(owner.next())).toBe('UNAUTHENTICATED');
  expect(await reasonOf(full.call('ListStores'))).toBe('UNAUTHENTICATED');
  expect((await clientWith(`Bearer ${OTHER}`).call('ListStores')).stores).toEqual(['s']);
  expect(logs).toHaveLength(4);
  expect(logs.join('')).not.toContain('0123456789');
});

test('a file as editors save it gives the same tokens', () => {
  const tokens = new Tokens(
    bytes(`\ufeff# workers\r\n  ${FULL}==  \r\n\r\n${READER}\tread-only # dashboards`),
  );
  expect([`${FULL}==`, READER, '', '#'].map((token) => tokens.accessOf(token))).toEqual([
    'full',
    'read-only',
    undefined,
    undefined,
  ]);
});

test.each(['short', `${FULL} readonly`, `read-only ${FULL}`, `"${FULL}"`])(
  'the line %j is refused by its number',
  (line) => {
    expect(() => new Tokens(bytes(`${OTHER}\n${line}`))).toThrow(/^line 2 must be a token/);
  },
);

test('a read-only token verifies a checkpoint, and leaves retention as it is', async () => {
  const { server, full, clientWith } = await guarded();
  await clientWith(`Bearer ${READER}`).call('VerifyCheckpoint', REQUEST);
  expect(manifestIn(server.options.repository).provenId).toBeUndefined();
  await full.call('VerifyCheckpoint', REQUEST);
  expect(manifestIn(server.options.repository).provenId).toBe('1');
});
