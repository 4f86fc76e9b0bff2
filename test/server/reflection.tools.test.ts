// The real grpcurl and ghz, which know the contract only through reflection.
import { execFile } from 'node:child_process';
import { rmSync } from 'node:fs';
import { promisify } from 'node:util';
import { afterAll, describe, expect, test } from 'vitest';
import { METHODS } from '../support/raw-client.js';
import { cleanEnvironment, temporaryDirectory } from '../support/server.js';
import { Fixture } from './fixture.js';

const directory = temporaryDirectory();
afterAll(() => rmSync(directory, { recursive: true }));
const fixture = Fixture.shared({ directory, listen: ['127.0.0.1:0', `unix:${directory}/sock`] });

const STATE = 'ebbstore.v1.StateService';
const base64 = (text) => Buffer.from(text).toString('base64');
const env = { ...cleanEnvironment(), NO_PROXY: '*' };
const run = async (program, args) =>
  (await promisify(execFile)(program, args, { cwd: directory, env })).stdout;

describe.each([
  ['TCP', 0],
  ['a Unix socket', 1],
])('on %s', (_name, index) => {
  const address = () => fixture.server.addresses[index].replace('unix:', 'unix://');
  const grpcurl = (...args) => run('grpcurl', ['-plaintext', address(), ...args]);
  const call = async (rpc, request) =>
    JSON.parse(await run('grpcurl', ['-plaintext', '-d', JSON.stringify(request), address(), rpc]));
  const ghz = async (rpc, request) => {
    const args = [
      '--insecure',
      '-n',
      '50',
      '-c',
      '5',
      '-O',
      'json',
      '--call',
      rpc,
      '-d',
      JSON.stringify(request),
    ];
    return JSON.parse(await run('ghz', [...args, address()])).statusCodeDistribution;
  };

  test('grpcurl lists and describes every RPC', async () => {
    expect((await grpcurl('list')).split('\n')).toEqual(
      expect.arrayContaining([STATE, 'grpc.health.v1.Health']),
    );
    const described = await grpcurl('describe');
    for (const rpc of Object.keys(METHODS)) expect(described).toContain(`rpc ${rpc} (`);
    expect(await grpcurl('describe', 'ebbstore.v1.Operation')).toContain('optional int64 event_time_ms = 4');
    expect(await grpcurl('describe', 'ebbstore.v1.Failure')).toContain('map<string, string> metadata = 4');
  });

  test('grpcurl calls unary and streaming RPCs, and health', async () => {
    const store = `curled-${index}`;
    const at = { state: 'city', key: base64('ada') };
    const states = [{ name: 'city', value: {}, ttl: { ttl_ms: 3_600_000 } }];
    expect(await call(`${STATE}/Open`, { store, states })).toEqual({ created: true });
    await call(`${STATE}/PutValue`, { store, ...at, value: base64('London') });
    const { results } = await call(`${STATE}/Pipeline`, { store, operations: [{ ...at, get: {} }] });
    expect(results).toMatchObject([{ entry: { value: base64('London') } }]);
    expect(await call('grpc.health.v1.Health/Check', {})).toEqual({ status: 'SERVING' });
  });

  test("grpcurl shows an error's code and reason", async () => {
    const { stderr } = await call(`${STATE}/GetValue`, { store: 'missing' }).catch((error) => error);
    expect(stderr).toMatch(/NotFound.*"reason": "STORE_NOT_FOUND"/s);
  });

  test('ghz loads unary and streaming RPCs, and every call counts', async () => {
    const store = await fixture.newStore();
    const key = '{{.RequestNumber | toString | b64enc}}';
    expect(await ghz(`${STATE}.PutValue`, { store, state: 'value', key, value: base64('v') })).toEqual({
      OK: 50,
    });
    expect(await fixture.read(store, '0', '49')).toEqual(['v', 'v']);
    const operations = [{ state: 'sum', add: { int64_value: 1 } }];
    expect(await ghz(`${STATE}.Pipeline`, [{ store, operations }])).toEqual({ OK: 50 });
    expect((await fixture.client.execute(store, { state: 'sum', get: {} }))[0].entry.int64Value).toBe('50');
  });
});
