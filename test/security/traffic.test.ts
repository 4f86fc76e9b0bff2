import { connect, constants } from 'node:http2';
import { connect as connectSocket } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { LIMITS } from '../../src/base/limits.js';
import { MAX_WIDE_STREAMS, STREAM_WINDOW_BYTES } from '../../src/server/admission/flow-control.js';
import { bytes, put, reasonOf, valueAt } from '../support/contents.js';
import { InProcessServer } from '../support/in-process.js';
import { METHODS } from '../support/raw-client.js';

const MIB = 1 << 20;
const GET_BIG = { state: 'v', key: bytes('big'), get: {} };

/** With limits so low that a few calls reach them. */
async function cramped(limits) {
  const usual = { ...LIMITS };
  Object.assign(LIMITS, limits);
  onTestFinished(() => void Object.assign(LIMITS, usual));
  const server = await InProcessServer.start();
  await server.client.call('Open', { store: 's', states: [{ name: 'v', value: {} }] });
  await server.client.execute('s', put('v', 'big', 'x'.repeat(MIB)), put('v', 'small', 'x'));
  const { traffic } = server.server.admission;
  await vi.waitFor(() => expect(traffic.calls).toBe(0));

  // Bare HTTP/2, to send half a request or to read nothing.
  const session = connect('http://localhost', {
    createConnection: () => connectSocket(server.address.slice('unix:'.length)),
  });
  onTestFinished(() => session.destroy());
  const stalled = (rpc: string, request, sentShare = 1) => {
    const message = METHODS[rpc].requestSerialize({ store: 's', ...request });
    const frame = Buffer.concat([Buffer.alloc(5), message]);
    frame.writeUInt32BE(message.length, 1);
    const stream = session.request({
      ':method': 'POST',
      ':path': METHODS[rpc].path,
      'content-type': 'application/grpc',
    });
    stream.on('error', () => {}).write(frame.subarray(0, frame.length * sentShare));
    return rpc === 'Execute' && sentShare === 1 ? stream.end() : stream;
  };
  return { client: server.client, traffic, stalled, session };
}

test('beyond the limit on open calls, a call is refused until another ends', async () => {
  const { client, traffic } = await cramped({ calls: 3 });
  const streams = [1, 2, 3].map(() => client.stream('Pipeline').send({ store: 's' }));
  await vi.waitFor(() => expect(traffic.calls).toBe(3));
  expect(await reasonOf(client.call('ListStores'))).toBe('LIMIT_REACHED');
  await streams[0].finish();
  await vi.waitFor(() => client.call('ListStores'));
});

test("a stream's window is wide only while the server has few streams", async () => {
  const { stalled, session } = await cramped({});
  stalled('Pipeline', {});
  await vi.waitFor(() => expect(session.remoteSettings.initialWindowSize).toBe(STREAM_WINDOW_BYTES));
  for (let count = 0; count < MAX_WIDE_STREAMS; count++) stalled('Pipeline', {});
  await vi.waitFor(() => expect(session.remoteSettings.initialWindowSize).toBe(65_535));
});

test('while unread responses fill the budget, large calls are refused unrun, and small ones are served', async () => {
  const { client, traffic, stalled, session } = await cramped({ bytesInFlight: 4 * MIB });
  for (let count = 0; count < 12; count++) stalled('Execute', { operations: [GET_BIG] });
  await vi.waitFor(() => expect(traffic.isTight).toBe(true), 10_000);

  expect(await reasonOf(client.execute('s', put('v', 'small', 'changed'), GET_BIG))).toBe('LIMIT_REACHED');
  expect(await reasonOf(valueAt(client, 's', 'v', 'big'))).toBe('LIMIT_REACHED');
  expect(await reasonOf(client.execute('s', put('v', 'small', 'y'.repeat(MIB))))).toBe('LIMIT_REACHED');
  expect(await valueAt(client, 's', 'v', 'small')).toBe('x');
  expect(traffic.sizeBytes).toBeLessThan(6 * MIB);

  session.destroy();
  await vi.waitFor(() => expect(traffic).toMatchObject({ calls: 0, sizeBytes: 0 }), 10_000);
  expect(await valueAt(client, 's', 'v', 'big')).toHaveLength(MIB);
});

test.each([
  ['never read', { operations: Array(50).fill(GET_BIG) }, 1],
  ['stop half-way through a request', { operations: [put('v', 'k', 'x'.repeat(2 * MIB))] }, 0.5],
])('of streams that %s, the oldest are cut, and others are served', async (_how, request, sentShare) => {
  const { client, traffic, stalled } = await cramped({ bytesInFlight: 4 * MIB });
  const streams = Array.from({ length: 14 }, () => stalled('Pipeline', request, sentShare));
  await vi.waitFor(
    () => expect(streams.map(({ rstCode }) => rstCode)).toContain(constants.NGHTTP2_ENHANCE_YOUR_CALM),
    10_000,
  );
  expect(traffic.sizeBytes).toBeLessThanOrEqual(8 * MIB);
  const [{ entry }] = await client
    .stream('Pipeline')
    .send({ store: 's', operations: [GET_BIG] })
    .take(1);
  expect(entry.value).toHaveLength(MIB);
});
